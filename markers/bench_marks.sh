# shellcheck shell=sh
# Marks the commands that bench should count. Copy this file into your project.
#
#     . ./bench_marks.sh
#     bench_start
#     work
#     bench_stop
#
# Call them any number of times. Outside bench they do nothing. Both leave $? as it was.

bench_send_mark() {
    if [ -n "${BENCH_MARKS:-}" ] && [ -n "${BENCH_MARKS_REPLY:-}" ]; then
        echo "$1" >"$BENCH_MARKS"
        read -r _ <"$BENCH_MARKS_REPLY"
    fi
    return "$2"
}

bench_start() {
    bench_send_mark start "$?"
}

bench_stop() {
    bench_send_mark stop "$?"
}
