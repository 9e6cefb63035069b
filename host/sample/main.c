/* bench-sample OUTPUT PERIOD_NS COMMAND...
 *
 * Each line of the output is a sample: the time in seconds since 1970, its number of periods, then
 * its frames from the innermost outwards, each after a tab. The exit status is the command's. */
#include "sample.h"

#include <errno.h>
#include <fcntl.h>
#include <libelf.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FAILED = 125, NOT_RUN = 127 };

void *allocate(void *old, size_t size) {
    void *memory = realloc(old, size);
    if (!memory) {
        (void)fputs("bench-sample: out of memory\n", stderr);
        exit(FAILED);
    }
    return memory;
}

static int fail(const char *what) {
    (void)fprintf(stderr, "bench-sample: %s: %s\n", what, strerror(errno));
    return FAILED;
}

int main(int argc, char **argv) {
    int gate[2], status = 0;
    if (argc < 4) {
        (void)fputs("bench-sample is started by bench, not by hand\n", stderr);
        return FAILED;
    }
    pid_t child = pipe2(gate, O_CLOEXEC) < 0 ? -1 : fork();
    if (child < 0)
        return fail("cannot start the command");
    if (child == 0) {
        char go;
        close(gate[1]);
        if (read(gate[0], &go, 1) != 1)
            _exit(FAILED);
        execvp(argv[3], argv + 3);
        fail(argv[3]);
        _exit(NOT_RUN);
    }
    /* A service is ended by a signal to all its processes. The samples are written after that. */
    (void)signal(SIGTERM, SIG_IGN);
    if (!record_begin(child, strtoull(argv[2], NULL, 10)) || write(gate[1], "", 1) != 1)
        return fail("perf_event_open");
    size_t count;
    struct record *records = record_until_exit(child, &status, &count);
    FILE *out = fopen(argv[1], "we");
    if (!out)
        return fail(argv[1]);
    elf_version(EV_CURRENT);
    unsetenv("DEBUGINFOD_URLS"); /* nothing is fetched behind the user's back */
    for (size_t i = 0; i < count; i++) {
        if (records[i].header->type == PERF_RECORD_SAMPLE)
            stacks_write((const struct sample *)records[i].header, out);
        else
            stacks_follow(records[i].header);
    }
    if (fclose(out) != 0)
        return fail(argv[1]);
    /* Not exit: all memory is in use to the end, and a leak checker has nothing to find. */
    _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}
