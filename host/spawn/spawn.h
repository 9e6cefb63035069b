/* The spawner starts commands and measures them, one at a time.
 *
 * It is a program of its own because a child's peak RSS starts at its parent's, and merely
 * linking the host's libraries takes ten times the memory of a small command. Keep it small. */
#ifndef BENCH_SPAWN_H
#define BENCH_SPAWN_H

#include "protocol.h"

#include <stdint.h>
#include <sys/types.h>

/* request.c */
struct request {
    char **argv;
    char **env;
    size_t env_count; /* env has room for the marks' two variables after these */
    const char *cwd;
    const char *input;
    const char *output[2]; /* NULL discards the stream */
    const char *device;    /* a block device's stat file */
    const char *trace;
    const char *regions;      /* a file for the times at which marked regions start and stop */
    const char *stopped_file; /* its number grows by the nanoseconds of each pause */
    const char *sync[MAX_SYNC];
    int sync_count;
    const char *events[MAX_EVENTS]; /* "TYPE:CONFIG" */
    int event_count;
    double timeout_ns;
    double grace_ns;
    double trace_interval_ns;
    double activity_interval_ns;
    size_t output_limit;
    int cpu;
    bool counters;
    bool marks;
};
bool request_parse(struct request *request, char *text, size_t size);
void request_free(struct request *request);

/* run.c */
struct setup {
    int signals;
    const char *failed_step; /* if this process could not be made ready, no command is run */
    int error;
};
bool run_command(struct request *request, const struct setup *setup, struct report *report);

/* confine.c */
bool confine(char *const *rules);

/* procfs.c */
double now_ns(void);
void clock_stop(void);
double clock_go_on(void);
const char *read_again(int fd);
const char *read_proc(pid_t pid, const char *name);
double field_after(const char *text, const char *label);
int read_numbers(const char *text, double *numbers, int most);

/* tree.c */
struct pids {
    pid_t *at;
    size_t count;
};
struct pids tree_list(void);
int tree_error(void);
bool tree_begin(void);
void tree_tie(pid_t group);
bool tree_tie_all(void);
void tree_signal_tied(int signal_number);
size_t tree_signal(int signal_number);

/* activity.c */
struct activity {
    int running, on_disk; /* threads */
};
struct activity activity_now(void);
void activity_begin(const struct request *request);
void activity_sample(void);
void activity_read(struct counts *counts);

/* pause.c */
void pause_begin(void);
bool pause_holds(void);
void pause_end(const struct request *request);

/* usage.c */
void usage_begin(const struct request *request);
bool usage_reap(pid_t child, bool *child_ended, int *status);
double usage_peak_rss(void);
void usage_of_reaped(struct counts *counts);
double usage_add_living(struct counts *counts);
void counts_add_difference(struct counts *total, const struct counts *after,
                           const struct counts *before);

/* machine.c */
void machine_begin(const struct request *request);
void machine_read(struct counts *counts, bool with_cpus);
void machine_end(void);

/* events.c */
void events_begin(const struct request *request);
void events_read(struct counts *counts);
void events_end(void);

/* memory.c */
void memory_begin(void);
void memory_region_begin(void);
void memory_region_end(void);
double memory_sample(bool counted);
void memory_tick(bool counted);
double memory_peak(double peak_rss, double faults, bool whole_run);

/* output.c */
bool output_begin(const struct request *request);
bool output_awaits_input(void);
void output_release(void);
int output_fd(int stream);
void output_drain(int stream);
void output_end(struct report *report);

/* marks.c */
bool marks_begin(struct request *request);
int marks_fd(void);
void marks_serve(void);
bool marks_counting(void);
bool marks_end(struct report *report, const struct counts *at_exit);

/* trace.c */
void trace_begin(const struct request *request, const struct counts *before);
void trace_sample(void);
void trace_end(void);

#endif
