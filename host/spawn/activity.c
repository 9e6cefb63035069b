/* What the tree's threads are doing. A thread that waits for a core counts as running, so a busy
 * machine does not change the answer. */
#include "spawn.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void add_threads(struct activity *activity, pid_t pid) {
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/task", (int)pid);
    DIR *tasks = opendir(path);
    for (const struct dirent *entry; tasks && (entry = readdir(tasks));) {
        long thread = strtol(entry->d_name, NULL, 10);
        (void)snprintf(path, sizeof path, "task/%ld/stat", thread);
        const char *stat = thread > 0 ? read_proc(pid, path) : NULL;
        const char *after_name = stat ? strrchr(stat, ')') : NULL;
        activity->running += after_name && after_name[2] == 'R';
        activity->on_disk += after_name && after_name[2] == 'D';
    }
    if (tasks)
        closedir(tasks);
}

struct activity activity_now(void) {
    struct activity activity = {0};
    struct pids pids = tree_list();
    for (size_t i = 0; i < pids.count; i++)
        add_threads(&activity, pids.at[i]);
    return activity;
}

/* The time in one state. A single look may fall on a mere handover, so it takes two in a row. */
struct spell {
    int looks;
    double total_ns;
};

static struct spell idle, parallel;
static double looked_ns, interval_ns;

void activity_begin(const struct request *request) {
    idle = parallel = (struct spell){0};
    interval_ns = request->activity_interval_ns;
}

static void extend(struct spell *spell, bool holds, double since_ns) {
    spell->looks = holds ? spell->looks + 1 : 0;
    if (spell->looks >= 2)
        spell->total_ns += since_ns + (spell->looks == 2 ? interval_ns : 0);
}

void activity_sample(void) {
    int running = activity_now().running;
    double now = now_ns();
    extend(&idle, running == 0, now - looked_ns);
    extend(&parallel, running > 1, now - looked_ns);
    looked_ns = now;
}

void activity_read(struct counts *counts) {
    counts->of[IDLE_NS] = idle.total_ns;
    counts->of[PARALLEL_NS] = parallel.total_ns;
}
