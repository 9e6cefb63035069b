/* Stops the tree between its turns. This process's clock stands still meanwhile, so that a run's
 * time, its regions and its timeout are those of its turns. */
#include "spawn.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bool paused;

bool pause_holds(void) {
    return paused;
}

/* A sleep or a write to the disk would go on during the stop, and seem shorter than it is. So a
 * tree that is waiting is not stopped. Nor is one that could stay stopped, were this process
 * killed. */
void pause_begin(void) {
    struct activity activity = activity_now();
    if (paused || activity.running == 0 || activity.on_disk > 0 || !tree_tie_all())
        return;
    tree_signal_tied(SIGSTOP);
    clock_stop();
    paused = true;
}

/* For a command that reads a clock of its own. The number never gets shorter. */
static void add_to_file(const char *path, double stopped_ns) {
    char text[32] = "";
    int file = path ? open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC) : -1;
    if (file < 0)
        return;
    if (pread(file, text, sizeof text - 1, 0) >= 0)
        dprintf(file, "%.0f\n", strtod(text, NULL) + stopped_ns);
    close(file);
}

void pause_end(const struct request *request) {
    if (!paused)
        return;
    add_to_file(request->stopped_file, clock_go_on());
    tree_signal_tied(SIGCONT);
    paused = false;
}
