/* A workload with known costs. Its arguments are pairs of an action and an amount. */
#include "bench_marks.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { PAGE = 4096 };

static void touch_pages(volatile char *memory, size_t size, int writable) {
    if (memory == MAP_FAILED)
        abort();
    for (size_t at = 0; at < size; at += PAGE) {
        if (writable)
            memory[at] = 1;
        else
            (void)memory[at];
    }
}

static void hold(size_t size) {
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, size, MADV_NOHUGEPAGE);
    touch_pages(memory, size, 1);
}

static void map(const char *path) {
    struct stat file;
    int fd = open(path, O_RDONLY);
    if (fd < 0 || fstat(fd, &file) < 0)
        abort();
    size_t size = (size_t)file.st_size;
    touch_pages(mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0), size, 0);
}

static void write_pages(long count) {
    static char page[PAGE];
    int fd = open("/dev/null", O_WRONLY);
    for (long i = 0; i < count; i++) {
        if (write(fd, page, sizeof page) < 0)
            abort();
    }
}

/* A chain in which each step needs the one before, so its speed hardly depends on alignment. */
static void count(double millions) {
    volatile unsigned long kept;
    unsigned long value = 1;
    for (long i = (long)(millions * 1e6); i > 0; i--)
        value = value * value + 12345;
    kept = value;
    (void)kept;
}

static void act(const char *action, const char *word) {
    long amount = strtol(word, NULL, 10);
    if (!strcmp(action, "hold")) /* MiB */
        hold((size_t)amount << 20);
    else if (!strcmp(action, "map"))
        map(word);
    else if (!strcmp(action, "touch"))
        close(open(word, O_WRONLY | O_CREAT, 0666));
    else if (!strcmp(action, "write")) /* pages */
        write_pages(amount);
    else if (!strcmp(action, "sleep")) /* ms */
        usleep((useconds_t)amount * 1000);
    else if (!strcmp(action, "count")) /* millions of steps */
        count(strtod(word, NULL));
    else if (!strcmp(action, "undumpable"))
        prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
    else if (!strcmp(action, "start"))
        bench_start();
    else if (!strcmp(action, "stop"))
        bench_stop();
    for (clock_t end = clock() + amount * 1000; !strcmp(action, "spin") && clock() < end;)
        count(0.01); /* ms of CPU time */
    while (!strcmp(action, "fork") && amount-- > 0 && fork() > 0)
        continue; /* the children go on with the actions that follow */
}

static void *act_on(void *words) {
    for (char **word = words; word[0] && word[1]; word += 2) {
        pthread_t thread;
        /* Another thread goes on, and this one ends. */
        if (!strcmp(word[0], "thread") && pthread_create(&thread, NULL, act_on, word + 2) == 0)
            pthread_exit(NULL);
        act(word[0], word[1]);
    }
    while (wait(NULL) > 0)
        continue;
    return NULL;
}

int main(int argc, char **argv) {
    act_on(argv + (argc > 0));
    return 0;
}
