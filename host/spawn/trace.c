/* Writes what the tree has used so far, a line for each sample, so that a trace costs this
 * process no memory. */
#include "spawn.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static int file = -1;
static const struct counts *origin;

void trace_begin(const struct request *request, const struct counts *before) {
    origin = before;
    if (request->trace)
        file = open(request->trace, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
}

void trace_sample(void) {
    static struct counts counts;
    const double *now = counts.of, *then = origin->of;
    double elapsed = now_ns() - then[WALL_NS];
    usage_of_reaped(&counts);
    usage_add_living(&counts);
    dprintf(file,
            "elapsed_ns=%.0f cpu_ns=%.0f memory=%.0f read_bytes=%.0f write_bytes=%.0f "
            "disk_read_bytes=%.0f disk_write_bytes=%.0f\n",
            elapsed, now[USER_NS] + now[SYSTEM_NS], memory_sample(marks_counting()),
            now[READ_BYTES] - then[READ_BYTES], now[WRITE_BYTES] - then[WRITE_BYTES],
            now[DISK_READ_BYTES] - then[DISK_READ_BYTES],
            now[DISK_WRITE_BYTES] - then[DISK_WRITE_BYTES]);
}

void trace_end(void) {
    if (file >= 0)
        close(file);
    file = -1;
}
