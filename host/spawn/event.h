/* Opens a perf event the way commands are counted, for the spawner and for the host's probe. */
#ifndef BENCH_EVENT_H
#define BENCH_EVENT_H

#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The event stays off in this process. Children inherit it and turn it on when they exec, and a
 * read gives the sum over all of them. Counting user space only needs no privilege, and leaves
 * out interrupts that have nothing to do with the command. */
static inline int open_event(uint32_t type, uint64_t config) {
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = type,
        .config = config,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .disabled = 1,
        .inherit = 1,
        .enable_on_exec = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    return (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

#endif
