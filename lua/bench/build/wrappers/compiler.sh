#!/bin/sh
# Stands in for a C compiler. Each function gets a section of its own, so that a linker can move it,
# and links go through linker.sh.
tools=${0%/*}
read -r real <"$0.real"
read -r flag <"$0.flag"
# A launcher such as ccache looks for the compiler in $PATH, and must not find this file again.
case $PATH in
    *"$tools:"*) PATH=${PATH%%"$tools:"*}${PATH#*"$tools:"} ;;
esac
exec "$real" ${flag:+"$flag"} "-B$tools/../linkers/" -ffunction-sections -fdata-sections "$@"
