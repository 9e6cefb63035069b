#!/bin/sh
# Stands in for a C compiler. Each function gets a section of its own, so that a linker can move it,
# and links go through linker.sh.
tools=${0%/*}
read -r real <"$0.real"
# A launcher such as ccache looks for the compiler in $PATH, and must not find this file again.
case $PATH in
    *"$tools:"*) PATH=${PATH%%"$tools:"*}${PATH#*"$tools:"} ;;
esac
exec "$real" "-B$tools/../linkers/" -ffunction-sections -fdata-sections "$@"
