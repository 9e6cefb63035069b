# shellcheck shell=sh
# Notes a link in a folder of its own: where it ran, its arguments, and the inputs that may not last.
# The folder's name is the build id to give the program, which stays with every copy of it.
links=${0%/*}/..

keep() {
    ln -L "$1" "$2" 2>/dev/null || cp -p "$1" "$2"
}

record() {
    id=62656e6368$(od -An -N11 -tx1 /dev/urandom | tr -d ' \n')
    mkdir "$links/$id" || exit
    pwd >"$links/$id/cwd"
    printf '%s\0' "$@" >"$links/$id/command"
    place=0
    for word; do
        place=$((place + 1))
        case $word in
            @*) file=${word#@} ;;
            -*=*) file=${word#*=} ;;
            *) file=$word ;;
        esac
        case $file in
            *.so | *.so.*) continue ;;
            "${links%/.git/*}"/* | "${TMPDIR:-/tmp}"* | "${GOTMPDIR:-/tmp}"* | [!/]*) ;;
            *) continue ;;
        esac
        if [ -f "$file" ]; then
            keep "$file" "$links/$id/$place"
        fi
    done
}
