/* http_server PORT: answers each connection in a thread of its own. Its faults are chosen when it
 * is compiled. Every request is noted in the file that $NOTES names, if that is set. */
#include <fcntl.h>
#include <math.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifndef STALL_EVERY /* one request in so many takes 30 ms */
#define STALL_EVERY 0
#endif
#ifndef FAIL_EVERY /* one in so many gets status 500 */
#define FAIL_EVERY 0
#endif
#ifndef DROP_EVERY /* one in so many gets no answer, and its connection is closed */
#define DROP_EVERY 0
#endif
#ifndef DIE_AT /* it ends at this request */
#define DIE_AT 0
#endif
#ifndef FREEZE /* seconds at the start of each second, in which it answers nothing */
#define FREEZE 0
#endif
#ifndef DELAY /* microseconds for each request */
#define DELAY 0
#endif
#ifndef WORK /* steps for each request */
#define WORK 0
#endif
#ifndef HELD /* mebibytes */
#define HELD 0
#endif

static atomic_long requests;
static volatile unsigned long sink;
static char *volatile held;
static int notes = -1;

static int is_nth(long number, long every) {
    return every > 0 && number % every == 0;
}

__attribute__((noinline)) void render(long steps) {
    unsigned long value = sink;
    for (long i = 0; i < steps; i++)
        value = (value ^ value >> 3) * 31 + (unsigned long)i;
    sink = value;
}

static void wait_as_told(long number) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    double frozen = fmax(FREEZE - (double)now.tv_nsec / 1e9, 0) * 1e6;
    useconds_t pause = (useconds_t)frozen + DELAY + (is_nth(number, STALL_EVERY) ? 30000 : 0);
    if (pause > 0)
        usleep(pause);
}

static void *serve(void *given) {
    int client = *(int *)given;
    char request[8192], answer[128];
    free(given);
    for (ssize_t size; (size = read(client, request, sizeof request)) > 0;) {
        long number = ++requests;
        if (number == DIE_AT) {
            (void)fputs("out of disk\n", stderr);
            _exit(7);
        }
        if (notes >= 0 && write(notes, request, (size_t)size) < 0)
            break;
        render(WORK);
        wait_as_told(number);
        if (is_nth(number, DROP_EVERY))
            break;
        int length = snprintf(answer, sizeof answer,
                              "HTTP/1.1 %d -\r\nLocation: /elsewhere\r\nContent-Length: 0\r\n\r\n",
                              is_nth(number, FAIL_EVERY) ? 500 : 302);
        if (send(client, answer, (size_t)length, MSG_NOSIGNAL) < 0)
            break;
    }
    close(client);
    return NULL;
}

int main(int argc, char **argv) {
    int listener = socket(AF_INET, SOCK_STREAM, 0), yes = 1;
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    address.sin_port = htons(argc > 1 ? (uint16_t)strtol(argv[1], NULL, 10) : 0);
    const char *path = getenv("NOTES");
    if (path) {
        notes = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
        dprintf(notes, "started on %s\n", argv[1]);
    }
    held = malloc(((size_t)HELD << 20) + 1);
    memset(held, 1, ((size_t)HELD << 20) + 1);
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(listener, 1024) < 0)
        return 1;
    for (;;) {
        pthread_t thread;
        int *client = malloc(sizeof *client);
        *client = accept(listener, NULL, NULL);
        if (pthread_create(&thread, NULL, serve, client) == 0)
            pthread_detach(thread);
        else
            free(client);
    }
}
