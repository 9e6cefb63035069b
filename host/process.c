/* Spawners, each of which runs one command at a time. See spawn/protocol.h. */
#include "host.h"
#include "spawn/protocol.h"

#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <sys/wait.h>
#include <unistd.h>

#define SPAWNER "bench.spawner"

struct spawner {
    int socket;
    pid_t pid;
};

static struct spawner *check_spawner(lua_State *L, int index) {
    struct spawner *spawner = luaL_checkudata(L, index, SPAWNER);
    luaL_argcheck(L, spawner->socket >= 0, index, "the spawner is closed");
    return spawner;
}

/* In a session of its own, a terminal's Ctrl-C reaches only the host, which ends things in order,
 * and a command that asks the terminal for a password fails instead of hanging. */
static int start_spawner(const char *path, char *const *argv, int socket, pid_t *pid) {
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, socket, HOST_SOCKET);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    char *no_variables[] = {NULL}; /* a command can read its spawner's */
    int error = posix_spawn(pid, path, &files, &attributes, argv, no_variables);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

/* spawner(rules): see spawn/confine.c for those. With none, its commands can do all that bench can.
 */
static int new_spawner(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    size_t count = lua_rawlen(L, 1);
    char **argv = lua_newuserdatauv(L, (count + 2) * sizeof *argv, 0);
    argv[0] = "bench-spawn";
    for (size_t i = 1; i <= count; i++) {
        luaL_argcheck(L, lua_rawgeti(L, 1, (lua_Integer)i) == LUA_TSTRING, 1, "holds no string");
        argv[i] = (char *)lua_tostring(L, -1); /* the table keeps it alive */
        lua_pop(L, 1);
    }
    argv[count + 1] = NULL;
    const char *path = lua_pushfstring(L, "%s/libexec/bench/bench-spawn", host_prefix());
    struct spawner *spawner = lua_newuserdatauv(L, sizeof *spawner, 0);
    spawner->socket = -1;
    luaL_setmetatable(L, SPAWNER);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return luaL_fileresult(L, 0, "socketpair");
    int error = start_spawner(path, argv, ends[1], &spawner->pid);
    close(ends[1]);
    if (error) {
        close(ends[0]);
        errno = error;
        return luaL_fileresult(L, 0, path);
    }
    spawner->socket = ends[0];
    return 1;
}

/* Returns once the spawner has ended its command's tree. */
static int spawner_close(lua_State *L) {
    struct spawner *spawner = luaL_checkudata(L, 1, SPAWNER);
    if (spawner->socket >= 0) {
        close(spawner->socket);
        while (waitpid(spawner->pid, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    spawner->socket = -1;
    return 0;
}

static int spawner_send(lua_State *L) {
    const struct spawner *spawner = check_spawner(L, 1);
    size_t size;
    const char *message = luaL_checklstring(L, 2, &size);
    return luaL_fileresult(L, send_all(spawner->socket, message, size), "the spawner");
}

static void set_count(lua_State *L, const char *key, double value) {
    if (isfinite(value))
        set_integer(L, key, llround(value));
}

/* Sets `key` to a table from each slot's number, counted from `base`, to its counts by name. */
static void set_slots(lua_State *L, const char *key, const double *counts, int slots,
                      const char *const *names, int width, int base) {
    lua_newtable(L);
    for (int slot = 0; slot < slots; slot++, counts += width) {
        if (isnan(counts[0]))
            continue;
        lua_createtable(L, 0, width);
        for (int i = 0; i < width; i++)
            set_count(L, names[i], counts[i]);
        lua_seti(L, -2, slot + base);
    }
    lua_setfield(L, -2, key);
}

static void push_counts(lua_State *L, const struct report *report) {
    static const char *const names[FIRST_EVENT] = {
        [WALL_NS] = "wall_ns",
        [USER_NS] = "user_ns",
        [SYSTEM_NS] = "system_ns",
        [MINOR_FAULTS] = "minor_faults",
        [MAJOR_FAULTS] = "major_faults",
        [VOLUNTARY_SWITCHES] = "voluntary_switches",
        [INVOLUNTARY_SWITCHES] = "involuntary_switches",
        [READ_BYTES] = "read_bytes",
        [WRITE_BYTES] = "write_bytes",
        [READ_CALLS] = "read_calls",
        [WRITE_CALLS] = "write_calls",
        [DISK_READ_BYTES] = "disk_read_bytes",
        [DISK_WRITE_BYTES] = "disk_write_bytes",
        [CANCELLED_WRITE_BYTES] = "cancelled_write_bytes",
        [IDLE_NS] = "idle_ns",
        [PARALLEL_NS] = "parallel_ns",
        [DEVICE_READS] = "device_reads",
        [DEVICE_WRITES] = "device_writes",
        [DEVICE_READ_BYTES] = "device_read_bytes",
        [DEVICE_WRITE_BYTES] = "device_write_bytes",
        [DEVICE_BUSY_MS] = "device_busy_ms",
        [NETWORK_RECEIVED_BYTES] = "network_received_bytes",
        [NETWORK_SENT_BYTES] = "network_sent_bytes",
    };
    static const char *const event_parts[EVENT_PARTS] = {[EVENT_COUNT] = "count",
                                                         [EVENT_ENABLED_NS] = "enabled_ns",
                                                         [EVENT_RUNNING_NS] = "running_ns"};
    static const char *const cpu_parts[CPU_PARTS] = {
        [CPU_BUSY_TICKS] = "busy", [CPU_ALL_TICKS] = "all"};
    lua_createtable(L, 0, FIRST_EVENT + 5);
    for (int i = 0; i < FIRST_EVENT; i++)
        set_count(L, names[i], report->counts.of[i]);
    set_count(L, "elapsed_ns", report->elapsed_ns);
    set_count(L, "peak_rss", report->peak_rss);
    set_count(L, "peak_memory", report->peak_memory);
    set_slots(L, "events", &report->counts.of[FIRST_EVENT], MAX_EVENTS, event_parts, EVENT_PARTS,
              1);
    set_slots(L, "cpus", &report->counts.of[FIRST_CPU], MAX_CPUS, cpu_parts, CPU_PARTS, 0);
}

static int spawner_receive(lua_State *L) {
    static const char *const outcomes[] = {
        [EXITED] = "exited",   [SIGNALLED] = "signalled",   [TIMED_OUT] = "timeout",
        [STOPPED] = "stopped", [NOT_STARTED] = "unstarted", [NOT_COUNTED] = "uncounted",
        [RUNNING] = "running",
    };
    static struct report report;
    if (!receive_all(check_spawner(L, 1)->socket, &report, sizeof report))
        return push_failure(L, "the spawner was killed");
    lua_createtable(L, 0, 12);
    set_string(L, "outcome", outcomes[report.outcome]);
    set_boolean(L, "spawner_ends", report.spawner_ends);
    if (report.outcome == NOT_STARTED || report.outcome == NOT_COUNTED) {
        set_string(L, "failed_step", report.failed_step);
        set_string(L, "cause", strerror(report.code));
        return 1;
    }
    if (report.outcome == EXITED)
        set_integer(L, "code", report.code);
    if (report.outcome == SIGNALLED) {
        set_integer(L, "signal", report.code);
        set_string(L, "cause", strsignal(report.code));
    }
    if (report.output_errno)
        set_string(L, "output_error", strerror(report.output_errno));
    set_boolean(L, "stdout_cut", report.output_cut[0]);
    set_boolean(L, "stderr_cut", report.output_cut[1]);
    set_count(L, "stdout_bytes", report.output_bytes);
    set_boolean(L, "paused", report.paused);
    set_integer(L, "regions", report.regions);
    set_integer(L, "unpaired_marks", report.unpaired_marks);
    set_integer(L, "leftovers", report.leftovers);
    push_counts(L, &report);
    lua_setfield(L, -2, "counts");
    return 1;
}

/* ready(list, seconds?): the index of a spawner that has a report, or of an open file that can be
 * read. Nothing when the time is up or the host was interrupted. */
static int ready(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    double seconds = fmin(fmax(luaL_optnumber(L, 2, 1e9), 0), 1e9);
    size_t count = lua_rawlen(L, 1);
    struct pollfd *watched = lua_newuserdatauv(L, count * sizeof *watched, 0);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, 1, (lua_Integer)i + 1);
        const luaL_Stream *file = luaL_testudata(L, -1, LUA_FILEHANDLE);
        int fd = file && file->closef ? fileno(file->f) : check_spawner(L, -1)->socket;
        watched[i] = (struct pollfd){fd, POLLIN, 0};
        lua_pop(L, 1);
    }
    /* Blocked around the check, so that a signal cannot slip in between it and the sleep. */
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    struct timespec limit = {(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)};
    int found = host_interruption() ? 0 : ppoll(watched, count, &limit, &before);
    sigprocmask(SIG_SETMASK, &before, NULL);
    for (size_t i = 0; found > 0 && i < count; i++) {
        if (watched[i].revents) {
            lua_pushinteger(L, (lua_Integer)i + 1);
            return 1;
        }
    }
    return 0;
}

static int push_landlock_version(lua_State *L) {
    lua_pushinteger(L, landlock_version());
    return 1;
}

int open_process(lua_State *L) {
    static const luaL_Reg methods[] = {{"send", spawner_send},
                                       {"receive", spawner_receive},
                                       {"close", spawner_close},
                                       {"__gc", spawner_close},
                                       {NULL, NULL}};
    static const luaL_Reg functions[] = {{"spawner", new_spawner},
                                         {"ready", ready},
                                         {"landlock_version", push_landlock_version},
                                         {NULL, NULL}};
    define_class(L, SPAWNER, methods);
    luaL_newlib(L, functions);
    set_integer(L, "max_events", MAX_EVENTS);
    set_integer(L, "max_sync", MAX_SYNC);
    return 1;
}
