/* Calls a Lua function in a copy of the host, so that the host can go on meanwhile. No database may
 * be open: SQLite's locks do not survive a fork. */
#include "host.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void run_child(lua_State *L, pid_t parent, int niceness, int fd) {
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
        _exit(1);
    if (niceness > 0)
        (void)setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + niceness);
    lua_settop(L, 1);
    size_t size = 0;
    const char *answer = lua_pcall(L, 0, 1, 0) == LUA_OK ? lua_tolstring(L, -1, &size) : NULL;
    while (answer && size > 0) {
        ssize_t written = write(fd, answer, size);
        if (written < 0)
            _exit(1);
        answer += written;
        size -= (size_t)written;
    }
    _exit(answer ? 0 : 1);
}

/* start(work, niceness): the child's id, and a descriptor that is readable once it has finished. */
static int start(lua_State *L) {
    luaL_checktype(L, 1, LUA_TFUNCTION);
    int niceness = (int)luaL_optinteger(L, 2, 0), ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return luaL_fileresult(L, 0, "pipe");
    pid_t parent = getpid(), child = fork();
    if (child == 0)
        run_child(L, parent, niceness, ends[1]);
    int error = errno;
    close(ends[1]);
    if (child < 0) {
        close(ends[0]);
        return push_failure(L, strerror(error));
    }
    lua_pushinteger(L, child);
    lua_pushinteger(L, ends[0]);
    return 2;
}

/* finish(id, descriptor, kill): the string that the work returned, or nil if it did not. */
static int finish(lua_State *L) {
    enum { PIECE = 1 << 16 };
    pid_t child = (pid_t)luaL_checkinteger(L, 1);
    int fd = (int)luaL_checkinteger(L, 2), status;
    luaL_argcheck(L, child > 0, 1, "is no process id");
    if (lua_toboolean(L, 3))
        (void)kill(child, SIGKILL);
    luaL_Buffer answer;
    luaL_buffinit(L, &answer);
    ssize_t count;
    while ((count = read(fd, luaL_prepbuffsize(&answer, PIECE), PIECE)) > 0)
        luaL_addsize(&answer, (size_t)count);
    close(fd);
    luaL_pushresult(&answer);
    if (waitpid(child, &status, 0) < 0 || status != 0 || count < 0)
        luaL_pushfail(L);
    return 1;
}

int open_fork(lua_State *L) {
    static const luaL_Reg functions[] = {{"start", start}, {"finish", finish}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
