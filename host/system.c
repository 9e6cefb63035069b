/* The host's own process: clock, environment, signals, terminal and loopback ports. */
#include "host.h"

#include <arpa/inet.h>
#include <errno.h>
#include <math.h>
#include <pwd.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

static volatile sig_atomic_t interruption;

int host_interruption(void) {
    return interruption;
}

#define WATCHER "bench.watcher"
enum { WATCH_INTERVAL = 10000 }; /* instructions */

static lua_State *volatile running;

static void call_watcher(lua_State *L, lua_Debug *unused) {
    (void)unused;
    lua_getfield(L, LUA_REGISTRYINDEX, WATCHER);
    lua_call(L, 0, 0);
}

/* A hook slows Lua down, so there is none until a signal comes. Lua allows this call in a handler.
 */
static void watch_if_interrupted(void) {
    if (interruption && running)
        lua_sethook(running, call_watcher, LUA_MASKCOUNT, WATCH_INTERVAL);
}

static void note_signal(int number) {
    interruption = number;
    watch_if_interrupted();
}

void host_release_signals(void) {
    running = NULL;
}

/* set_running(thread): the coroutine that a signal is to reach. */
static int set_running(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTHREAD);
    lua_settop(L, 1);
    if (running) /* else no signal is caught */
        running = lua_tothread(L, 1);
    lua_setfield(L, LUA_REGISTRYINDEX, "bench.running"); /* keeps it from the collector */
    watch_if_interrupted();
    return 0;
}

/* catch_signals(watcher): the first signal is noted, and from then on Lua code calls the watcher
 * again and again. A second one ends the host, and its spawners then end their commands. */
static int catch_signals(lua_State *L) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    luaL_checktype(L, 1, LUA_TFUNCTION);
    lua_settop(L, 1);
    lua_setfield(L, LUA_REGISTRYINDEX, WATCHER);
    lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
    running = lua_tothread(L, -1);
    for (size_t i = 0; i < sizeof numbers / sizeof numbers[0]; i++) {
        struct sigaction action;
        sigaction(numbers[i], NULL, &action);
        if (numbers[i] == SIGHUP && action.sa_handler == SIG_IGN)
            continue; /* nohup */
        action = (struct sigaction){.sa_handler = note_signal,
                                    .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
        sigaction(numbers[i], &action, NULL);
    }
    /* A closed pipe or a file size limit must not end the host before results are stored. */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    return 0;
}

static int interrupted(lua_State *L) {
    if (interruption)
        lua_pushinteger(L, interruption);
    else
        lua_pushnil(L);
    return 1;
}

static int set_interrupted(lua_State *L) {
    interruption = (sig_atomic_t)luaL_optinteger(L, 1, 0);
    return 0;
}

static int now(lua_State *L) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    lua_pushnumber(L, (double)time.tv_sec + (double)time.tv_nsec / 1e9);
    return 1;
}

/* utc_day(year, month, day): the seconds at its start. A day past its month's end runs on. */
static int utc_day(lua_State *L) {
    struct tm day = {.tm_year = (int)(luaL_checkinteger(L, 1) % 100000) - 1900,
                     .tm_mon = (int)(luaL_checkinteger(L, 2) % 100) - 1,
                     .tm_mday = (int)(luaL_checkinteger(L, 3) % 100)};
    lua_pushinteger(L, timegm(&day));
    return 1;
}

static int sleep_for(lua_State *L) {
    double seconds = fmin(fmax(luaL_checknumber(L, 1), 0), 1e9);
    nanosleep(&(struct timespec){(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)}, NULL);
    return 0;
}

static int environment(lua_State *L) {
    lua_newtable(L);
    for (char **variable = environ; *variable; variable++) {
        const char *equals = strchr(*variable, '=');
        if (!equals || equals == *variable)
            continue;
        lua_pushlstring(L, *variable, (size_t)(equals - *variable));
        lua_pushstring(L, equals + 1);
        lua_rawset(L, -3);
    }
    return 1;
}

static int set_variable(lua_State *L) {
    const char *name = check_text(L, 1);
    int failed = lua_toboolean(L, 2) ? setenv(name, check_text(L, 2), 1) : unsetenv(name);
    return luaL_fileresult(L, !failed, name);
}

static int home(lua_State *L) {
    const struct passwd *user = getpwuid(geteuid());
    lua_pushstring(L, user ? user->pw_dir : NULL);
    return 1;
}

/* terminal_width(fd): nil unless the descriptor is a terminal, 0 if it does not say. */
static int terminal_width(lua_State *L) {
    struct winsize size;
    if (ioctl((int)luaL_checkinteger(L, 1), TIOCGWINSZ, &size) == 0)
        lua_pushinteger(L, size.ws_col);
    else
        lua_pushnil(L);
    return 1;
}

static int random_bytes(lua_State *L) {
    char bytes[256];
    lua_Integer count = luaL_checkinteger(L, 1);
    luaL_argcheck(L, count >= 0 && count <= (lua_Integer)sizeof bytes, 1, "must be 0 to 256");
    if (getrandom(bytes, (size_t)count, 0) != count)
        return luaL_error(L, "no random bytes: %s", strerror(errno));
    lua_pushlstring(L, bytes, (size_t)count);
    return 1;
}

static int usable_cpus(lua_State *L) {
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus) < 0)
        return luaL_fileresult(L, 0, "sched_getaffinity");
    lua_newtable(L);
    for (int cpu = 0, count = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET((size_t)cpu, &cpus)) {
            lua_pushinteger(L, cpu);
            lua_seti(L, -2, ++count);
        }
    }
    return 1;
}

static int kernel(lua_State *L) {
    struct utsname names;
    uname(&names);
    lua_pushstring(L, names.sysname);
    lua_pushstring(L, names.release);
    lua_pushstring(L, names.machine);
    return 3;
}

static struct sockaddr_in loopback(lua_Integer port) {
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)port),
                                .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

static int free_port(lua_State *L) {
    struct sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool found = fd >= 0 && bind(fd, (struct sockaddr *)&address, size) == 0 &&
                 getsockname(fd, (struct sockaddr *)&address, &size) == 0;
    int results = found ? 1 : luaL_fileresult(L, 0, "no free port");
    if (fd >= 0)
        close(fd);
    if (found)
        lua_pushinteger(L, ntohs(address.sin_port));
    return results;
}

static int port_is_open(lua_State *L) {
    struct sockaddr_in address = loopback(luaL_checkinteger(L, 1));
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool connected = fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0;
    if (fd >= 0)
        close(fd);
    lua_pushboolean(L, connected);
    return 1;
}

int open_system(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"catch_signals", catch_signals},
        {"set_running", set_running},
        {"interrupted", interrupted},
        {"set_interrupted", set_interrupted},
        {"now", now},
        {"utc_day", utc_day},
        {"sleep", sleep_for},
        {"environment", environment},
        {"setenv", set_variable},
        {"home", home},
        {"terminal_width", terminal_width},
        {"random_bytes", random_bytes},
        {"cpus", usable_cpus},
        {"kernel", kernel},
        {"free_port", free_port},
        {"port_is_open", port_is_open},
        {NULL, NULL},
    };
    luaL_newlib(L, functions);
    set_string(L, "prefix", host_prefix());
    set_string(L, "version", BENCH_VERSION);
    set_integer(L, "pid", getpid());
    set_integer(L, "uid", geteuid());
    return 1;
}
