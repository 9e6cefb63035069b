#!/bin/sh
# Stands in for a linker, and notes each link of a program or a shared library.
read -r real <"$0.real"
has_output=
for word; do
    case $word in
        -r | --relocatable) exec "$real" "$@" ;;
        -o | @*) has_output=1 ;;
    esac
done
[ "$has_output" ] || exec "$real" "$@"
# shellcheck source=lua/bench/build/wrappers/record.sh
. "${0%/*}/../record.sh"
record ld.lld "$@"
# What gcc's link-time optimisation makes is kept too.
for word; do
    shift
    case $word in
        -plugin-opt=*/lto-wrapper)
            export BENCH_LTO_WRAPPER="${word#*=}" BENCH_LTO_OBJECTS="$links/$id/optimised"
            word=-plugin-opt=$links/lto-wrapper
            ;;
    esac
    set -- "$@" "$word"
done
exec "$real" "$@" "--build-id=0x$id"
