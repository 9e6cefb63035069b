#!/bin/sh
# Stands in for gcc's lto-wrapper, which prints the names of the objects that it has optimised, and keeps those.
printed=$("$BENCH_LTO_WRAPPER" "$@") || exit
mkdir -p "$BENCH_LTO_OBJECTS" || exit
count=10000
while IFS= read -r line; do
    count=$((count + 1))
    if [ -f "$line" ]; then
        cp "$line" "$BENCH_LTO_OBJECTS/$count.o" || exit
    fi
done <<END
$printed
END
printf '%s\n' "$printed"
