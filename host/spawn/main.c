/* Serves the host's requests until the host goes away. */
#include "spawn.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Signals that the host ignores (nohup, a shell's &) would stay ignored in every command. */
static int take_signals(void) {
    /* Not through glibc, whose posix_spawn ignores two signals that its signal() refuses. */
    static const unsigned long default_action[8];
    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, default_action, NULL, NSIG / 8);
    sigset_t taken;
    sigemptyset(&taken);
    sigaddset(&taken, SIGCHLD);
    sigaddset(&taken, SIGTERM);
    sigaddset(&taken, SIGINT);
    sigaddset(&taken, SIGHUP);
    int signals = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
    if (signals < 0)
        return -1;
    /* A file size limit must fail a write to the log, not end the spawner. */
    sigaddset(&taken, SIGXFSZ);
    sigprocmask(SIG_SETMASK, &taken, NULL);
    return signals;
}

/* No command's peak RSS reads lower than the most that this process has ever held. So once a long
 * command line or a large tree has raised that, a new spawner takes over. */
static bool has_grown(void) {
    static const double ALLOWANCE_KIB = 512; /* more than the buffers that every run may touch */
    static double at_start;
    static long faults;
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    if (usage.ru_minflt == faults)
        return false;
    faults = usage.ru_minflt;
    /* Not ru_maxrss, which starts at the host's. */
    double most = field_after(read_proc(getpid(), "status"), "VmHWM:");
    if (at_start == 0)
        at_start = most;
    return most > at_start + ALLOWANCE_KIB;
}

/* Without any of these, a command could be miscounted or outlive bench. */
static struct setup set_up(char *const *rules) {
    if (*rules && !confine(rules))
        return (struct setup){.failed_step = "landlock", .error = errno};
    /* Orphans come to this process, so even a daemon is counted and ended. */
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
        return (struct setup){.failed_step = "prctl", .error = errno};
    int signals = take_signals();
    if (signals < 0)
        return (struct setup){.failed_step = "signalfd", .error = errno};
    if (!tree_begin())
        return (struct setup){.failed_step = "pipe2", .error = errno};
    return (struct setup){.signals = signals};
}

static bool serve(uint32_t size, const struct setup *setup) {
    static struct report report;
    struct request request;
    char *text = malloc(size);
    bool go_on =
        text && receive_all(HOST_SOCKET, text, size) && request_parse(&request, text, size);
    if (go_on) {
        go_on = run_command(&request, setup, &report) && !has_grown();
        report.spawner_ends = !go_on;
        go_on = send_all(HOST_SOCKET, &report, sizeof report) && go_on;
        request_free(&request);
    }
    free(text);
    return go_on;
}

int main(int argc, char **argv) {
    if (argc < 1 || fcntl(HOST_SOCKET, F_SETFD, FD_CLOEXEC) < 0) {
        (void)fputs("bench-spawn is started by bench, not by hand\n", stderr);
        return 2;
    }
    closefrom(HOST_SOCKET + 1);
    struct setup setup = set_up(argv + 1);
    has_grown(); /* notes the size at the start */

    uint32_t size;
    while (receive_all(HOST_SOCKET, &size, sizeof size)) {
        /* An order here came after its command had ended. */
        if (size > RESUME && !serve(size, &setup))
            break;
    }
    return 0;
}
