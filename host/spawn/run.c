/* Starts one command, watches it, and ends whatever it leaves behind. */
#include "spawn.h"

#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const double MEMORY_INTERVAL_NS = 10e6;
static const double KILL_PATIENCE_NS = 10e9;
static const double CPU_TICKS_NS = 100e6; /* shorter runs span too few of /proc/stat's ticks */

struct run {
    const struct request *request;
    int signals;
    pid_t child;
    int status;
    bool child_ended, any_left;
    bool stop, quit; /* end the command; end this process too */
    double ended_ns;
};

static bool failed_to(struct report *report, const char *step) {
    report->outcome = NOT_STARTED;
    report->code = errno;
    (void)snprintf(report->failed_step, sizeof report->failed_step, "%s", step);
    return false;
}

/* Searches the command's own PATH, before the clock starts. */
static const char *find_program(const struct request *request) {
    static char path[PATH_MAX];
    const char *name = request->argv[0], *folders = "/usr/local/bin:/usr/bin:/bin";
    if (strchr(name, '/'))
        return name;
    for (size_t i = 0; i < request->env_count; i++) {
        if (!strncmp(request->env[i], "PATH=", 5))
            folders = request->env[i] + 5;
    }
    for (;;) {
        int length = (int)strcspn(folders, ":");
        int size =
            snprintf(path, sizeof path, "%.*s%s%s", length, folders, length ? "/" : "", name);
        struct stat file;
        if (size < (int)sizeof path && stat(path, &file) == 0 && S_ISREG(file.st_mode) &&
            access(path, X_OK) == 0)
            return path;
        if (!folders[length])
            break;
        folders += length + 1;
    }
    errno = ENOENT;
    return NULL;
}

/* vfork copies no page tables, and everything else is prepared. Returns the child or -1. */
static pid_t launch(const struct request *request, const char *program, double *started_ns) {
    static volatile int child_errno;
    static sigset_t none;
    static cpu_set_t cpus;
    child_errno = 0;
    sigemptyset(&none);
    CPU_ZERO(&cpus);
    if (request->cpu >= 0 && request->cpu < CPU_SETSIZE)
        CPU_SET((size_t)request->cpu, &cpus);

    *started_ns = now_ns();
    // NOLINTBEGIN(clang-analyzer-*fork): these are plain system calls, safe after vfork on Linux
    pid_t child = vfork();
    if (child == 0) {
        setpgid(0, 0); /* so that a script's `kill 0` spares the spawner */
        sigprocmask(SIG_SETMASK, &none, NULL);
        if (request->cpu < 0 || sched_setaffinity(0, sizeof cpus, &cpus) == 0)
            execve(program, request->argv, request->env);
        child_errno = errno;
        _exit(127);
    }
    // NOLINTEND(clang-analyzer-*fork)
    if (child > 0 && child_errno) {
        waitpid(child, NULL, 0);
        errno = child_errno;
        return -1;
    }
    return child;
}

static void take_signals(struct run *run, double woke_ns) {
    struct signalfd_siginfo signals[4];
    ssize_t size = read(run->signals, signals, sizeof signals);
    for (ssize_t i = 0; i < size / (ssize_t)sizeof signals[0]; i++) {
        if (signals[i].ssi_signo != SIGCHLD)
            run->stop = run->quit = true;
    }
    bool had_ended = run->child_ended;
    run->any_left = usage_reap(run->child, &run->child_ended, &run->status);
    if (run->child_ended && !had_ended)
        run->ended_ns = woke_ns;
}

/* The counts are totals so far; the peak is that since the last look. */
static bool send_usage_so_far(void) {
    static struct report report = {.outcome = RUNNING, .peak_rss = NAN};
    usage_of_reaped(&report.counts);
    usage_add_living(&report.counts);
    memory_sample(true);
    report.peak_memory = memory_peak(0, 0, false);
    memory_begin();
    return send_all(HOST_SOCKET, &report, sizeof report);
}

static bool try_to_pause(void) {
    static struct report report = {.outcome = RUNNING};
    pause_begin();
    report.paused = pause_holds();
    return send_all(HOST_SOCKET, &report, sizeof report);
}

/* If the host has died, the command goes too. */
static void obey_host(struct run *run) {
    uint32_t order;
    if (!receive_all(HOST_SOCKET, &order, sizeof order))
        order = STOP;
    if (order == RESUME)
        pause_end(run->request);
    else if (order == PAUSE)
        run->stop = !try_to_pause();
    else
        run->stop = order != PEEK || !send_usage_so_far();
    run->stop = run->stop || run->quit;
}

/* Sleeps until something happens or the time comes, and deals with what happened. */
static void wait_until(struct run *run, double until_ns) {
    enum { SIGNALS, HOST, MARKS, OUTPUT, ERRORS, ALL };
    struct pollfd watched[ALL] = {
        [SIGNALS] = {run->signals, POLLIN, 0}, [HOST] = {run->stop ? -1 : HOST_SOCKET, POLLIN, 0},
        [MARKS] = {marks_fd(), POLLIN, 0},     [OUTPUT] = {output_fd(0), POLLIN, 0},
        [ERRORS] = {output_fd(1), POLLIN, 0},
    };
    long left = (long)fmin(fmax(until_ns - now_ns(), 0), 1e9 - 1);
    if (ppoll(watched, ALL, &(struct timespec){0, left}, NULL) <= 0)
        return;
    if (watched[SIGNALS].revents)
        take_signals(run, now_ns());
    if (watched[HOST].revents)
        obey_host(run);
    if (watched[MARKS].revents)
        marks_serve();
    for (int i = 0; i < 2; i++) {
        if (watched[OUTPUT + i].revents)
            output_drain(i);
    }
}

static enum outcome supervise(struct run *run, double started_ns) {
    const struct request *request = run->request;
    double deadline = request->timeout_ns > 0 ? started_ns + request->timeout_ns : INFINITY;
    double memory_due = request->counters ? started_ns + MEMORY_INTERVAL_NS : INFINITY;
    double trace_due = request->trace ? started_ns + request->trace_interval_ns : INFINITY;
    double activity_due =
        request->activity_interval_ns > 0 ? started_ns + request->activity_interval_ns : INFINITY;
    for (;;) {
        double due = fmin(fmin(deadline, activity_due), fmin(memory_due, trace_due));
        wait_until(run, pause_holds() ? INFINITY : due);
        if (run->child_ended)
            return WIFEXITED(run->status) ? EXITED : SIGNALLED;
        if (run->stop)
            return STOPPED;
        double now = now_ns();
        if (now >= deadline)
            return TIMED_OUT;
        if (now >= activity_due) {
            activity_sample();
            activity_due = now_ns() + request->activity_interval_ns;
        }
        if (now >= trace_due) {
            trace_sample();
            trace_due = fmax(trace_due + request->trace_interval_ns, now_ns() + 1e6);
        } else if (now >= memory_due) {
            memory_tick(marks_counting());
            memory_due = now_ns() + MEMORY_INTERVAL_NS;
        }
    }
}

/* Asks, then insists. Returns how many processes there were. */
static int end_tree(struct run *run) {
    if (run->request->counters)
        memory_sample(marks_counting());
    size_t count = tree_signal(SIGTERM);
    tree_signal(SIGCONT);
    double until = now_ns() + run->request->grace_ns;
    while (run->any_left && now_ns() < until)
        wait_until(run, until);
    /* Again and again, since the tree may be forking. Not for ever: a process of another user,
     * or one stuck on a dead mount, cannot be killed. */
    until = now_ns() + KILL_PATIENCE_NS;
    while (run->any_left && now_ns() < until) {
        if (!run->child_ended)
            kill(-run->child, SIGKILL);
        tree_signal(SIGKILL);
        wait_until(run, now_ns() + 10e6);
    }
    /* What could not be ended would be counted in the next command. */
    run->quit = run->quit || run->any_left;
    return (int)count;
}

/* The command has run, but its counts would be wrong. */
static void failed_to_count(struct report *report, const char *step) {
    failed_to(report, step);
    report->outcome = NOT_COUNTED;
}

static bool flush(const struct request *request) {
    bool flushed = true;
    for (int i = 0; flushed && i < request->sync_count; i++) {
        int fd = open(request->sync[i], O_RDONLY | O_CLOEXEC);
        /* The command may have removed a folder of its own. */
        flushed = fd < 0 ? errno == ENOENT : syncfs(fd) == 0;
        if (fd >= 0)
            close(fd);
    }
    return flushed;
}

static void count(const struct run *run, const struct counts *before, struct report *report) {
    static struct counts after, unflushed;
    const struct request *request = run->request;
    report->elapsed_ns = run->ended_ns - before->of[WALL_NS];
    usage_of_reaped(&after);
    after.of[WALL_NS] = run->ended_ns;
    events_read(&after);
    machine_read(&after, report->elapsed_ns >= CPU_TICKS_NS);
    bool marked = marks_end(report, &after);
    if (!marked)
        counts_add_difference(&report->counts, &after, before);
    if (request->sync_count > 0 && report->outcome == EXITED) {
        unflushed = after;
        double began = now_ns();
        if (!flush(request))
            failed_to_count(report, "sync");
        after.of[WALL_NS] += now_ns() - began;
        machine_read(&after, true);
        counts_add_difference(&report->counts, &after, &unflushed);
    }
    report->peak_rss = usage_peak_rss();
    report->peak_memory = memory_peak(report->peak_rss, after.of[MINOR_FAULTS], !marked);
}

static bool await_input(struct run *run) {
    const struct request *request = run->request;
    double deadline = request->timeout_ns > 0 ? now_ns() + request->timeout_ns : INFINITY;
    while (request->input && output_awaits_input()) {
        wait_until(run, now_ns() + 1e6);
        if (run->stop || now_ns() >= deadline) {
            errno = run->stop ? EINTR : ETIME;
            return false;
        }
    }
    return true;
}

static bool start(struct run *run, struct request *request, struct counts *before,
                  struct report *report) {
    if (!output_begin(request))
        return failed_to(report, errno == EMFILE || errno == ENFILE ? "pipe2" : "stdin");
    if (!await_input(run))
        return failed_to(report, "writer");
    if (request->cwd && chdir(request->cwd) < 0)
        return failed_to(report, "cwd");
    const char *program = find_program(request);
    if (!program)
        return failed_to(report, "exec");
    if (!marks_begin(request))
        return failed_to(report, "pipe2");
    if (!flush(request)) /* what others wrote is not this command's cost */
        return failed_to(report, "sync");
    usage_begin(request);
    activity_begin(request);
    memory_begin();
    machine_begin(request);
    events_begin(request);
    trace_begin(request, before);
    usage_of_reaped(before);
    events_read(before);
    machine_read(before, true);
    run->child = launch(request, program, &before->of[WALL_NS]);
    if (run->child < 0)
        return failed_to(report, "exec");
    tree_tie(run->child);
    return true;
}

/* Returns false when this process should end. */
bool run_command(struct request *request, const struct setup *setup, struct report *report) {
    static struct counts before;
    struct run run = {.request = request, .signals = setup->signals, .any_left = true};
    memset(report, 0, sizeof *report);
    if (setup->failed_step) {
        errno = setup->error;
        return failed_to(report, setup->failed_step);
    }
    bool started = start(&run, request, &before, report);
    if (started) {
        report->outcome = supervise(&run, before.of[WALL_NS]);
        pause_end(request);
        bool ended_by_itself = run.child_ended;
        if (!ended_by_itself)
            run.ended_ns = now_ns();
        if (run.any_left)
            report->leftovers = end_tree(&run) - !ended_by_itself;
        report->code = WIFEXITED(run.status) ? WEXITSTATUS(run.status) : WTERMSIG(run.status);
        count(&run, &before, report);
        errno = tree_error();
        if (errno && request->counters && report->outcome == EXITED)
            failed_to_count(report, "proc");
    }
    /* Only now: while this process holds the pipes open, their closing cannot wake it early. */
    output_release();
    output_end(report);
    trace_end();
    events_end();
    machine_end();
    return chdir("/") == 0 && !run.quit;
}
