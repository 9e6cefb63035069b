/* Reads the kernel's small text files. Each read overwrites the text of the one before. */
#include "spawn.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static double stopped_at_ns = NAN, left_out_ns;

static double monotonic_ns(void) {
    /* Counted from the first call, so that a double holds every nanosecond. */
    static time_t origin = -1;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    if (origin < 0)
        origin = now.tv_sec;
    return (double)(now.tv_sec - origin) * 1e9 + (double)now.tv_nsec;
}

/* The command's time, which leaves out its pauses. */
double now_ns(void) {
    return (isnan(stopped_at_ns) ? monotonic_ns() : stopped_at_ns) - left_out_ns;
}

void clock_stop(void) {
    stopped_at_ns = monotonic_ns();
}

/* Returns for how long it stood still. */
double clock_go_on(void) {
    double length = monotonic_ns() - stopped_at_ns;
    left_out_ns += length;
    stopped_at_ns = NAN;
    return length;
}

/* Reads an open file from its start, in one call. */
const char *read_again(int fd) {
    static char text[65536];
    ssize_t size = pread(fd, text, sizeof text - 1, 0);
    if (size <= 0)
        return NULL;
    text[size] = '\0';
    return text;
}

const char *read_proc(pid_t pid, const char *name) {
    char path[96];
    (void)snprintf(path, sizeof path, "/proc/%d/%s", (int)pid, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    const char *text = read_again(fd);
    close(fd);
    return text;
}

/* The number after a label, or NaN. */
double field_after(const char *text, const char *label) {
    const char *at = text ? strstr(text, label) : NULL;
    return at ? (double)strtoull(at + strlen(label), NULL, 10) : NAN;
}

/* Reads up to `most` whole numbers that follow each other, and returns how many there were. */
int read_numbers(const char *text, double *numbers, int most) {
    int count = 0;
    while (text && count < most) {
        char *end;
        numbers[count] = (double)strtoll(text, &end, 10);
        if (end == text)
            break;
        text = end;
        count++;
    }
    return count;
}
