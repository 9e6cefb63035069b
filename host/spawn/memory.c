/* The memory of the whole tree at once, by sampling.
 *
 * wait4 knows only the largest single process, and a cgroup's peak includes the page cache. The
 * sum of proportional set sizes, without file pages, counts each shared page once. */
#include "spawn.h"

#include <dirent.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const double SAMPLING_SHARE = 0.03; /* of one core, for a tree that does not grow */
static const double GROWTH = 1.01;

static int samples;
static double sampled_at_ns, sample_cost_ns, resident_at_sample, resident_at_tick;
static double peak, most_not_anonymous;
static double high_at_start, high_in_regions;
static bool huge_pages;

void memory_begin(void) {
    samples = 0;
    peak = most_not_anonymous = sample_cost_ns = resident_at_sample = resident_at_tick = 0;
    high_in_regions = 0;
    huge_pages = false;
}

static double bytes_of(const char *rollup, const char *label) {
    return 1024 * field_after(rollup, label);
}

static double pages_of(pid_t pid) {
    double sizes[2];
    return read_numbers(read_proc(pid, "statm"), sizes, 2) == 2 ? sizes[1] : 0;
}

/* Once a process's main thread has ended, only its other threads show its memory. Returns its
 * resident pages, and puts such a thread's id in place of its own. */
static double follow_threads(pid_t *pid) {
    double pages = pages_of(*pid);
    if (pages > 0)
        return pages;
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/task", (int)*pid);
    DIR *tasks = opendir(path);
    for (const struct dirent *entry; tasks && pages == 0 && (entry = readdir(tasks));) {
        pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        pages = thread > 0 ? pages_of(thread) : 0;
        *pid = pages > 0 ? thread : *pid;
    }
    if (tasks)
        closedir(tasks);
    return pages;
}

/* Returns false if the process has ended. */
static bool add_process(pid_t pid, double *total) {
    const char *text = read_proc(pid, "smaps_rollup");
    double not_anonymous;
    if (text) {
        *total += bytes_of(text, "Pss_Anon:") + bytes_of(text, "Pss_Shmem:");
        not_anonymous = bytes_of(text, "Rss:") - bytes_of(text, "Anonymous:");
        huge_pages = huge_pages || bytes_of(text, "AnonHugePages:") > 0;
    } else {
        /* A process that is not dumpable hides its shares, so pages that it shares count in full.
         */
        text = read_proc(pid, "status");
        if (isnan(bytes_of(text, "RssAnon:")))
            return false;
        *total += bytes_of(text, "RssAnon:") + bytes_of(text, "RssShmem:");
        not_anonymous = bytes_of(text, "VmRSS:") - bytes_of(text, "RssAnon:");
    }
    most_not_anonymous = fmax(most_not_anonymous, not_anonymous);
    return true;
}

/* Returns the tree's memory now, or NaN. `counted` is false outside marked regions. */
double memory_sample(bool counted) {
    struct pids pids = tree_list();
    double total = 0;
    size_t counted_pids = 0;
    for (size_t i = 0; i < pids.count; i++) {
        if (follow_threads(&pids.at[i]) > 0 && add_process(pids.at[i], &total))
            pids.at[counted_pids++] = pids.at[i];
    }
    if (counted_pids == 0 || isnan(total))
        return NAN;
    /* A process that ends in the middle of a sample hands its share of common pages to those
     * read after it, which would count these pages twice. */
    for (size_t i = 0; total > peak && i + 1 < counted_pids; i++) {
        const char *sizes = read_proc(pids.at[i], "statm");
        if (!sizes || sizes[0] == '0')
            return NAN;
    }
    if (counted) {
        samples++;
        peak = fmax(peak, total);
    }
    return total;
}

/* Cheap to read, and counts shared pages many times. */
static double resident_pages(void) {
    struct pids pids = tree_list();
    double total = 0;
    for (size_t i = 0; i < pids.count; i++)
        total += follow_threads(&pids.at[i]);
    return total;
}

/* A sample walks every page table, which takes milliseconds for a large tree. So samples are
 * spaced by their cost, but come early when the tree has grown and then stands still. */
void memory_tick(bool counted) {
    double resident = resident_pages(), began = now_ns(), since = began - sampled_at_ns;
    bool settled_higher =
        resident > resident_at_sample * GROWTH && resident <= resident_at_tick * GROWTH;
    resident_at_tick = resident;
    if (since * SAMPLING_SHARE < sample_cost_ns && !(settled_higher && since > sample_cost_ns)) {
        samples += counted && samples > 0;
        return;
    }
    if (!isnan(memory_sample(counted)))
        resident_at_sample = resident;
    sampled_at_ns = now_ns();
    sample_cost_ns = sampled_at_ns - began;
}

static double highest_water_mark(void) {
    struct pids pids = tree_list();
    double highest = 0;
    for (size_t i = 0; i < pids.count; i++) {
        if (follow_threads(&pids.at[i]) > 0)
            highest = fmax(highest, bytes_of(read_proc(pids.at[i], "status"), "VmHWM:"));
    }
    return highest;
}

void memory_region_begin(void) {
    high_at_start = highest_water_mark();
}

/* A high-water mark that has risen was reached within the region. */
void memory_region_end(void) {
    double high = highest_water_mark();
    if (high > high_at_start)
        high_in_regions = high;
}

/* A program often peaks just before it ends, between two samples. The kernel's own high-water
 * mark catches that, but includes mapped files. It is believed only when there were enough page
 * faults to account for it: anonymous memory takes one for each page, files far fewer. */
double memory_peak(double peak_rss, double faults, bool whole_run) {
    if (samples < (whole_run ? 2 : 1))
        return NAN;
    double largest_process = (whole_run ? peak_rss : high_in_regions) - most_not_anonymous;
    bool accounted_for = huge_pages || faults * (double)sysconf(_SC_PAGESIZE) >= largest_process;
    return accounted_for ? fmax(peak, largest_process) : peak;
}
