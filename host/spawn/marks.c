/* Lets a command mark the regions that count.
 *
 * It writes "start\n" or "stop\n" to $BENCH_MARKS and waits for one byte on $BENCH_MARKS_REPLY,
 * so the counters are read while it stands still. "stop NANOSECONDS\n" gives the region's length
 * by the command's own clock, which leaves out the time that the messages take. Both paths name
 * pipes of this process: they survive a harness that closes descriptors, and leave no files. */
#include "spawn.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int requests[2] = {-1, -1}, replies[2] = {-1, -1};
static struct counts total, at_start;
static double membership_at_start, memory_due_ns;
static int depth, regions, unpaired;
static bool enabled, used;
static const char *times_path;

/* By the clock that profilers can stamp their samples with. */
static void note_time(void) {
    struct timespec now;
    int file = times_path ? open(times_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666) : -1;
    if (file >= 0) {
        clock_gettime(CLOCK_REALTIME, &now);
        dprintf(file, "%lld.%09ld\n", (long long)now.tv_sec, now.tv_nsec);
        close(file);
    }
}

static void empty(int fd) {
    char stale[256];
    while (read(fd, stale, sizeof stale) > 0)
        continue;
}

bool marks_begin(struct request *request) {
    static char variables[2][64];
    if (used) {
        empty(requests[0]);
        empty(replies[0]);
        memset(&total, 0, sizeof total);
    }
    depth = regions = unpaired = 0;
    memory_due_ns = 0;
    used = false;
    enabled = request->marks;
    times_path = request->regions;
    if (!enabled)
        return true;
    if (replies[0] < 0) {
        if ((requests[0] < 0 && pipe2(requests, O_CLOEXEC | O_NONBLOCK) < 0) ||
            pipe2(replies, O_CLOEXEC | O_NONBLOCK) < 0)
            return false;
        (void)snprintf(variables[0], sizeof variables[0], "BENCH_MARKS=/proc/%d/fd/%d",
                       (int)getpid(), requests[1]);
        (void)snprintf(variables[1], sizeof variables[1], "BENCH_MARKS_REPLY=/proc/%d/fd/%d",
                       (int)getpid(), replies[0]);
    }
    request->env[request->env_count++] = variables[0];
    request->env[request->env_count++] = variables[1];
    return true;
}

int marks_fd(void) {
    return enabled ? requests[0] : -1;
}

/* Until its first mark a command counts as a whole. */
bool marks_counting(void) {
    return !used || depth > 0;
}

static double read_all(struct counts *counts) {
    events_read(counts);
    machine_read(counts, true);
    usage_of_reaped(counts);
    return usage_add_living(counts);
}

static void start_region(void) {
    if (!used)
        memory_begin();
    used = true;
    if (depth++ > 0)
        return;
    memory_region_begin();
    membership_at_start = read_all(&at_start);
    note_time();
    at_start.of[WALL_NS] = now_ns();
}

/* The kernel reports the context switches of living threads only. */
static void forget_switches(void) {
    total.of[VOLUNTARY_SWITCHES] = total.of[INVOLUNTARY_SWITCHES] = NAN;
}

static void stop_region(double own_length_ns) {
    static struct counts at_stop;
    double now = now_ns();
    if (depth == 0) {
        used = true;
        unpaired++;
        return;
    }
    if (--depth > 0)
        return;
    note_time();
    if (read_all(&at_stop) != membership_at_start)
        forget_switches();
    double length = now - at_start.of[WALL_NS];
    if (own_length_ns > 0 && own_length_ns < length)
        length = own_length_ns;
    at_stop.of[WALL_NS] = at_start.of[WALL_NS] + length;
    counts_add_difference(&total, &at_stop, &at_start);
    regions++;
    memory_region_end();
    /* A region often ends at its peak. With many short ones, sample only half of the time. */
    double began = now_ns();
    if (began >= memory_due_ns) {
        memory_sample(true);
        memory_due_ns = 2 * now_ns() - began;
    }
}

void marks_serve(void) {
    char text[1024];
    ssize_t size = read(requests[0], text, sizeof text - 1);
    text[size > 0 ? size : 0] = '\0';
    char *rest = NULL;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        if (!strcmp(line, "start")) {
            start_region();
        } else if (!strncmp(line, "stop", 4)) {
            stop_region(strtod(line + 4, NULL));
        } else {
            used = true;
            unpaired++;
        }
        if (write(replies[1], "\n", 1) < 0)
            unpaired++;
    }
}

/* Gives the report the regions' counts, if the command marked any. A region left open ends with
 * the command. */
bool marks_end(struct report *report, const struct counts *at_exit) {
    if (depth > 0) {
        counts_add_difference(&total, at_exit, &at_start);
        forget_switches();
        regions++;
    }
    report->regions = regions;
    report->unpaired_marks = unpaired;
    if (regions > 0)
        report->counts = total;
    return regions > 0;
}
