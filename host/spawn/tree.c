/* Finds and signals this process's descendants.
 *
 * Many kernels are built without /proc/PID/task/TID/children, so this lists /proc. No process
 * enters or leaves the tree of a subreaper, so each is looked into only once. */
#include "spawn.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum kinship { UNKNOWN, OURS, FOREIGN };

/* The inode tells a process from a later one with the same id. */
struct seen {
    ino_t inode;
    pid_t pid;
    enum kinship kinship;
};

static struct seen *earlier, *current;
static pid_t *ours;
static size_t earlier_count, capacity;

static enum kinship kinship_of(pid_t pid) {
    pid_t self = getpid();
    for (int depth = 0; depth < 100000; depth++) {
        const char *stat = read_proc(pid, "stat");
        const char *after_name = stat ? strrchr(stat, ')') : NULL;
        if (!after_name)
            return UNKNOWN;
        pid = (pid_t)strtol(after_name + strlen(") S"), NULL, 10);
        if (pid == self)
            return OURS;
        if (pid <= 1)
            return FOREIGN;
    }
    return UNKNOWN;
}

static void *resized(void *memory, size_t size) {
    void *larger = realloc(memory, size);
    if (!larger)
        abort();
    return larger;
}

static void grow(void) {
    capacity = capacity ? 2 * capacity : 256;
    earlier = resized(earlier, capacity * sizeof *earlier);
    current = resized(current, capacity * sizeof *current);
    ours = resized(ours, capacity * sizeof *ours);
}

static int listing_error;

/* Why a list since the last call may have lacked some processes, or 0. */
int tree_error(void) {
    int error = listing_error;
    listing_error = 0;
    return error;
}

/* The list is valid until the next call. */
struct pids tree_list(void) {
    size_t count = 0, our_count = 0, old = 0;
    static DIR *proc;
    if (!proc && !(proc = opendir("/proc"))) {
        listing_error = errno;
        return (struct pids){NULL, 0};
    }
    rewinddir(proc);
    for (const struct dirent *entry; errno = 0, (entry = readdir(proc));) {
        struct seen seen = {entry->d_ino, (pid_t)strtol(entry->d_name, NULL, 10), UNKNOWN};
        if (seen.pid <= 0)
            continue;
        /* /proc lists processes in ascending order. */
        while (old < earlier_count && earlier[old].pid < seen.pid)
            old++;
        if (old < earlier_count && earlier[old].pid == seen.pid && earlier[old].inode == seen.inode)
            seen.kinship = earlier[old].kinship;
        if (seen.kinship == UNKNOWN)
            seen.kinship = kinship_of(seen.pid);
        if (count == capacity)
            grow();
        current[count++] = seen;
        if (seen.kinship == OURS)
            ours[our_count++] = seen.pid;
    }
    if (errno)
        listing_error = errno;
    struct seen *spare = earlier;
    earlier = current;
    current = spare;
    earlier_count = count;
    return (struct pids){ours, our_count};
}

enum { MOST_TIES = 64 };

/* When one end of a pipe closes, the other end's owner gets a signal; either may close first. So
 * the kernel kills a tied process group should this process be killed. */
static struct tie {
    int ends[2];
    pid_t group;
} ties[MOST_TIES];
static int open_ties, used_ties;

static bool open_tie(void) {
    int *ends = ties[open_ties].ends;
    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;
    for (int i = 0; i < 2; i++) {
        if (fcntl(ends[i], F_SETSIG, SIGKILL) < 0 || fcntl(ends[i], F_SETFL, O_ASYNC) < 0)
            return false;
    }
    open_ties++;
    return true;
}

bool tree_begin(void) {
    return open_tie();
}

/* The group may have ended already. */
static bool add_tie(pid_t group) {
    for (int i = 0; i < used_ties; i++) {
        if (ties[i].group == group)
            return true;
    }
    if (used_ties == open_ties && (open_ties == MOST_TIES || !open_tie()))
        return false;
    for (int i = 0; i < 2; i++)
        (void)fcntl(ties[used_ties].ends[i], F_SETOWN, -group);
    ties[used_ties++].group = group;
    return true;
}

/* Ties a new command's own group. */
void tree_tie(pid_t group) {
    used_ties = 0;
    add_tie(group);
}

/* Ties the groups that its descendants are in now, too. False if they are too many. */
bool tree_tie_all(void) {
    struct pids pids = tree_list();
    used_ties = 1;
    for (size_t i = 0; i < pids.count; i++) {
        pid_t group = getpgid(pids.at[i]);
        if (group == getpgrp() || (group > 0 && !add_tie(group)))
            return false;
    }
    return true;
}

/* Unlike a list of processes, a group misses no child that is being forked. */
void tree_signal_tied(int signal_number) {
    for (int i = 0; i < used_ties; i++)
        kill(-ties[i].group, signal_number);
}

/* Returns how many descendants took the signal. */
size_t tree_signal(int signal_number) {
    struct pids pids = tree_list();
    size_t reached = 0;
    for (size_t i = 0; i < pids.count; i++)
        reached += kill(pids.at[i], signal_number) == 0;
    return reached;
}
