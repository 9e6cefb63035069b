/* What the host and the spawner say to each other over a socket.
 *
 * A request is a uint32_t length, then that many bytes of NUL-terminated strings: a key, its
 * value, the next key. It is answered by one struct report when its command has ended. Until
 * then, a few lengths with nothing after them are orders. STOP ends the command. PEEK asks for a
 * report of what it has used so far. PAUSE stops it if that is safe, and is answered by a report
 * that says whether it was. RESUME lets it go on. */
#ifndef BENCH_PROTOCOL_H
#define BENCH_PROTOCOL_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { STOP = 0, PEEK = 1, PAUSE = 2, RESUME = 3 };
enum { HOST_SOCKET = 3, MAX_EVENTS = 18, MAX_SYNC = 8, MAX_CPUS = 512 };

/* What each event and each CPU has. An event's are in the order in which the kernel gives them. */
enum { EVENT_COUNT, EVENT_ENABLED_NS, EVENT_RUNNING_NS, EVENT_PARTS };
enum { CPU_BUSY_TICKS, CPU_ALL_TICKS, CPU_PARTS };

/* Counters that only ever grow, so that any stretch of time costs "after minus before". */
enum counter {
    WALL_NS,
    USER_NS,
    SYSTEM_NS,
    MINOR_FAULTS,
    MAJOR_FAULTS,
    VOLUNTARY_SWITCHES,
    INVOLUNTARY_SWITCHES,
    READ_BYTES,
    WRITE_BYTES,
    READ_CALLS,
    WRITE_CALLS,
    DISK_READ_BYTES,
    DISK_WRITE_BYTES,
    CANCELLED_WRITE_BYTES,
    IDLE_NS,     /* while no thread could run */
    PARALLEL_NS, /* while several could */
    DEVICE_READS,
    DEVICE_WRITES,
    DEVICE_READ_BYTES,
    DEVICE_WRITE_BYTES,
    DEVICE_BUSY_MS,
    NETWORK_RECEIVED_BYTES,
    NETWORK_SENT_BYTES,
    FIRST_EVENT,
    FIRST_CPU = FIRST_EVENT + EVENT_PARTS * MAX_EVENTS,
    COUNTERS = FIRST_CPU + CPU_PARTS * MAX_CPUS,
};

/* NaN stands for a counter that could not be read, and survives every sum. */
struct counts {
    double of[COUNTERS];
};

enum outcome { EXITED, SIGNALLED, TIMED_OUT, STOPPED, NOT_STARTED, NOT_COUNTED, RUNNING };

struct report {
    enum outcome outcome;
    int code; /* the exit code, the signal, or the errno of the failed step */
    char failed_step[32];
    int output_errno;
    bool output_cut[2];
    double output_bytes; /* that went through the pipe of its standard output */
    bool paused;
    bool spawner_ends;
    int regions; /* marked regions that were closed */
    int unpaired_marks;
    int leftovers;     /* processes that outlived the command */
    double elapsed_ns; /* of the whole command, whatever it marked */
    double peak_rss;
    double peak_memory;
    struct counts counts;
};

/* Below zero if the kernel has no Landlock. */
static inline long landlock_version(void) {
    enum { ASK_FOR_VERSION = 1 };
    return syscall(SYS_landlock_create_ruleset, NULL, 0, ASK_FOR_VERSION);
}

static inline bool send_all(int fd, const void *data, size_t size) {
    for (const char *at = data; size > 0;) {
        ssize_t sent = send(fd, at, size, MSG_NOSIGNAL);
        if (sent < 0 && errno == EINTR)
            continue;
        if (sent <= 0)
            return false;
        at += sent;
        size -= (size_t)sent;
    }
    return true;
}

static inline bool receive_all(int fd, void *data, size_t size) {
    for (char *at = data; size > 0;) {
        ssize_t got = recv(fd, at, size, 0);
        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0)
            return false;
        at += got;
        size -= (size_t)got;
    }
    return true;
}

#endif
