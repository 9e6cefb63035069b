/* What the process tree has used so far: its reaped processes, and its living ones. */
#include "spawn.h"

#include <dirent.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double reaped[INVOLUNTARY_SWITCHES + 1];
static double peak_rss;
static bool with_io;

void usage_begin(const struct request *request) {
    memset(reaped, 0, sizeof reaped);
    peak_rss = 0;
    with_io = request->counters;
}

static double nanoseconds(struct timeval time) {
    return (double)time.tv_sec * 1e9 + (double)time.tv_usec * 1e3;
}

/* Reaps what has ended and says whether any process is left. Each process is read from its own
 * wait4: totals over all children would carry one run's peak into the next. */
bool usage_reap(pid_t child, bool *child_ended, int *status) {
    for (;;) {
        struct rusage usage;
        int its_status;
        pid_t pid = wait4(-1, &its_status, WNOHANG | __WALL, &usage);
        if (pid <= 0)
            return pid == 0;
        if (pid == child && !*child_ended) {
            *child_ended = true;
            *status = its_status;
        }
        reaped[USER_NS] += nanoseconds(usage.ru_utime);
        reaped[SYSTEM_NS] += nanoseconds(usage.ru_stime);
        reaped[MINOR_FAULTS] += (double)usage.ru_minflt;
        reaped[MAJOR_FAULTS] += (double)usage.ru_majflt;
        reaped[VOLUNTARY_SWITCHES] += (double)usage.ru_nvcsw;
        reaped[INVOLUNTARY_SWITCHES] += (double)usage.ru_nivcsw;
        peak_rss = fmax(peak_rss, (double)usage.ru_maxrss * 1024);
    }
}

double usage_peak_rss(void) {
    return peak_rss;
}

static void add_io(struct counts *counts, const char *text, double sign) {
    static const struct {
        enum counter counter;
        const char *label;
    } fields[] = {
        {READ_BYTES, "rchar:"},
        {WRITE_BYTES, "wchar:"},
        {READ_CALLS, "syscr:"},
        {WRITE_CALLS, "syscw:"},
        {DISK_READ_BYTES, "read_bytes:"},
        {DISK_WRITE_BYTES, "\nwrite_bytes:"},
        {CANCELLED_WRITE_BYTES, "cancelled_write_bytes:"},
    };
    for (size_t i = 0; i < sizeof fields / sizeof fields[0]; i++)
        counts->of[fields[i].counter] += sign * field_after(text, fields[i].label);
}

/* A process's I/O counters include its reaped children's; its thread's do not. The difference is
 * the children's, and reading it needs no rights over them. */
static void add_reaped_io(struct counts *counts) {
    static int process = -1, thread = -1;
    if (process < 0)
        process = open("/proc/self/io", O_RDONLY | O_CLOEXEC);
    if (thread < 0)
        thread = open("/proc/thread-self/io", O_RDONLY | O_CLOEXEC);
    const char *text = with_io ? read_again(process) : NULL;
    add_io(counts, text, 1);
    if (!text)
        return;
    /* The thread's counters, read second, already include the read above. */
    counts->of[READ_BYTES] += (double)strlen(text);
    counts->of[READ_CALLS] += 1;
    add_io(counts, read_again(thread), -1);
}

void usage_of_reaped(struct counts *counts) {
    memset(counts, 0, DEVICE_READS * sizeof counts->of[0]);
    memcpy(counts, reaped, sizeof reaped);
    add_reaped_io(counts);
    activity_read(counts);
}

/* Returns the sum of the threads' ids. */
static double add_switches(struct counts *counts, pid_t pid) {
    char path[64];
    double ids = 0;
    (void)snprintf(path, sizeof path, "/proc/%d/task", (int)pid);
    DIR *tasks = opendir(path);
    for (const struct dirent *entry; tasks && (errno = 0, entry = readdir(tasks));) {
        pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        const char *status = thread > 0 ? read_proc(thread, "status") : NULL;
        if (!status)
            continue;
        counts->of[VOLUNTARY_SWITCHES] += field_after(status, "\nvoluntary_ctxt_switches:");
        counts->of[INVOLUNTARY_SWITCHES] += field_after(status, "nonvoluntary_ctxt_switches:");
        ids += thread;
    }
    /* A process that has just ended is no mistake. Otherwise the sum is not known. */
    if (errno && errno != ENOENT && errno != ESRCH)
        counts->of[VOLUNTARY_SWITCHES] = counts->of[INVOLUNTARY_SWITCHES] = NAN;
    if (tasks)
        closedir(tasks);
    return ids;
}

static double add_process(struct counts *counts, pid_t pid) {
    enum {
        MINOR = 6,
        CHILD_MINOR,
        MAJOR,
        CHILD_MAJOR,
        USER,
        SYSTEM,
        CHILD_USER,
        CHILD_SYSTEM,
        ALL
    };
    double field[ALL];
    const char *stat = read_proc(pid, "stat");
    const char *after_name = stat ? strrchr(stat, ')') : NULL;
    if (!after_name || read_numbers(after_name + strlen(") S"), field, ALL) < ALL)
        return 0;
    bool zombie = after_name[2] == 'Z';
    double tick_ns = 1e9 / (double)sysconf(_SC_CLK_TCK);
    double own = (field[USER] + field[SYSTEM]) * tick_ns;
    double system = field[SYSTEM] * tick_ns;
    /* Ticks are 10 ms long. The process's clock gives the exact sum; the ticks only split it. */
    clockid_t clock;
    struct timespec time;
    if (clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &time) == 0)
        own = (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
    counts->of[USER_NS] += own - system + field[CHILD_USER] * tick_ns;
    counts->of[SYSTEM_NS] += system + field[CHILD_SYSTEM] * tick_ns;
    counts->of[MINOR_FAULTS] += field[MINOR] + field[CHILD_MINOR];
    counts->of[MAJOR_FAULTS] += field[MAJOR] + field[CHILD_MAJOR];
    const char *io = read_proc(pid, "io");
    if (io || !zombie)
        add_io(counts, io, 1);
    return add_switches(counts, pid) + field[CHILD_MINOR];
}

/* Returns a number that changes when a thread or process comes or goes. */
double usage_add_living(struct counts *counts) {
    struct pids pids = tree_list();
    double membership = 0;
    for (size_t i = 0; i < pids.count; i++)
        membership += add_process(counts, pids.at[i]);
    return membership;
}

void counts_add_difference(struct counts *total, const struct counts *after,
                           const struct counts *before) {
    for (int i = 0; i < COUNTERS; i++)
        total->of[i] += after->of[i] - before->of[i];
}
