/* Marks the code that bench should count, in C or C++. Copy this file into your project.
 *
 *     bench_start();
 *     work();
 *     bench_stop();
 *
 * Call them any number of times, from one thread at a time. Outside bench they do nothing. */
#ifndef BENCH_MARKS_H
#define BENCH_MARKS_H

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Strict ISO C hides the monotonic clock. Then 0 is sent, and bench uses its own clock. */
static inline long long bench_clock_ns(void) {
#ifdef CLOCK_MONOTONIC
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (long long)now.tv_sec * 1000000000 + now.tv_nsec;
#else
    return 0;
#endif
}

/* Waits until bench has read its counters. */
static inline void bench_send_mark(const char *message) {
    const char *marks_path = getenv("BENCH_MARKS"), *replies_path = getenv("BENCH_MARKS_REPLY");
    if (!marks_path || !replies_path)
        return;
    int saved_errno = errno;
    int marks = open(marks_path, O_WRONLY), replies = open(replies_path, O_RDONLY);
    if (marks >= 0 && replies >= 0 && write(marks, message, strlen(message)) > 0) {
        char reply;
        while (read(replies, &reply, 1) < 0 && errno == EINTR)
            continue;
    }
    if (marks >= 0)
        close(marks);
    if (replies >= 0)
        close(replies);
    errno = saved_errno;
}

/* Of this source file: a region that starts in another one is timed by bench's clock. */
static inline long long *bench_region_began(void) {
    static long long began;
    return &began;
}

static inline void bench_start(void) {
    bench_send_mark("start\n");
    *bench_region_began() = bench_clock_ns();
}

static inline void bench_stop(void) {
    long long began = *bench_region_began(), length = began ? bench_clock_ns() - began : 0;
    char message[40];
    *bench_region_began() = 0;
    (void)snprintf(message, sizeof message, "stop %lld\n", length);
    bench_send_mark(message);
}

#endif
