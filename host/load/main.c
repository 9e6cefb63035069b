/* bench-load REQUESTS OUTPUT RATE SECONDS CONNECTIONS TIMEOUT KEEP_ALIVE
 *
 * In REQUESTS, each request is its method, its URL, its headers, an empty text, and "-" or "+" with
 * its body. Each text has its length before it, as four bytes, and a NUL after it. */
#include "load.h"

#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { ARGUMENTS = 8 };

static _Noreturn void fail(const char *what) {
    (void)fprintf(stderr, "bench-load: %s: %s\n", what, errno ? strerror(errno) : "not valid");
    _exit(1);
}

static char *read_text(FILE *file, size_t *size) {
    uint32_t length = 0;
    if (fread(&length, sizeof length, 1, file) != 1)
        return NULL;
    char *text = calloc((size_t)length + 1, 1);
    if (!text || fread(text, 1, (size_t)length + 1, file) != (size_t)length + 1 || text[length])
        fail("the requests");
    *size = length;
    return text;
}

static void read_requests(const char *path, struct plan *plan) {
    FILE *file = fopen(path, "rbe");
    size_t size = 0, capacity = 0;
    for (char *method; file && (method = read_text(file, &size));) {
        struct request request = {.method = method, .url = read_text(file, &size)};
        char *text = NULL;
        for (; (text = read_text(file, &size)) && size > 0; free(text)) {
            request.headers = curl_slist_append(request.headers, text);
            if (!request.headers)
                fail("the headers");
        }
        free(text);
        text = read_text(file, &size);
        if (plan->request_count == capacity) {
            capacity = 2 * capacity + 16;
            plan->requests = reallocarray(plan->requests, capacity, sizeof request);
        }
        if (!request.url || !text || !plan->requests)
            fail(path);
        request.body = *text == '+' ? text + 1 : NULL;
        request.body_size = size - 1;
        plan->requests[plan->request_count++] =
            request; // NOLINT(clang-analyzer-unix.Malloc): kept to the end
    }
    if (!file || plan->request_count == 0 || fclose(file) != 0)
        fail(path);
}

int main(int argc, char **argv) {
    if (argc != ARGUMENTS) {
        (void)fputs("bench-load is started by bench, not by hand\n", stderr);
        return 1;
    }
    struct plan plan = {
        .rate = strtod(argv[3], NULL),
        .duration = strtod(argv[4], NULL),
        .connections = strtoul(argv[5], NULL, 10),
        .timeout = strtod(argv[6], NULL),
        .keeps_alive = argv[7][0] == '1',
    };
    struct outcome outcome = {0};
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max; /* each connection is one */
        setrlimit(RLIMIT_NOFILE, &files);
    }
    read_requests(argv[1], &plan);
    if (signal(SIGPIPE, SIG_IGN) == SIG_ERR || plan.connections == 0 || !send_all(&plan, &outcome))
        fail("cannot send");
    FILE *out = fopen(argv[2], "we");
    if (!out)
        fail(argv[2]);
    (void)fprintf(out, "answered %zu\nfailed %zu\nlate %zu\nelapsed %.9f\nidle %.9f\n",
                  outcome.answered, outcome.failed, outcome.late, outcome.elapsed, outcome.idle);
    latencies_write(out);
    (void)fprintf(out, "problem %s\n", outcome.first_problem);
    if (fclose(out) != 0)
        fail(argv[2]);
    _exit(
        0); /* Not exit: all memory is in use to the end, and a leak checker has nothing to find. */
}
