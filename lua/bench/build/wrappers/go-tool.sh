#!/bin/sh
# Runs each of Go's tools for `go build -toolexec`, and notes each link.
case ${1##*/}:$2 in
    link:-V*) exec "$@" ;;
    link:*) ;;
    *) exec "$@" ;;
esac
# shellcheck source=lua/bench/build/wrappers/record.sh
. "${0%/*}/../record.sh"
record "$@"
# The packages are in a temporary folder or in Go's cache, so the list of them must name copies.
place=0 before=
for word; do
    place=$((place + 1))
    if [ "$before" = -importcfg ]; then
        rm -f "$links/$id/$place"
        count=0
        while IFS= read -r line; do
            case $line in
                "packagefile "*)
                    count=$((count + 1))
                    keep "${line#*=}" "$links/$id/package-$count"
                    line=${line%%=*}=$links/$id/package-$count
                    ;;
            esac
            printf '%s\n' "$line"
        done <"$word" >"$links/$id/$place"
    fi
    before=$word
done
linker=$1
shift
exec "$linker" -B "0x$id" "$@"
