/* Starts Lua with the primitives and hands the command line to bench.cli. */
#include "host.h"

#include <fcntl.h>
#include <limits.h>
#include <lualib.h>
#include <stdio.h>
#include <unistd.h>

enum { EXIT_CANNOT_GO_ON = 4, HEAP_HEADROOM = 16 << 20 };

/* bench.host.NAME from libexec/bench/NAME.so. */
static int load_module(lua_State *L) {
    const char *name = luaL_gsub(L, luaL_checkstring(L, 1), "bench.host.", "");
    lua_getglobal(L, "package");
    lua_getfield(L, -1, "loadlib");
    lua_pushfstring(L, "%s/libexec/bench/%s.so", host_prefix(), name);
    lua_pushliteral(L, "open_module");
    lua_call(L, 2, 2);
    if (lua_isnil(L, -2))
        return lua_error(L);
    lua_pop(L, 1);
    lua_call(L, 0, 1);
    return 1;
}

static const luaL_Reg primitives[] = {
    {"bench.host.http", load_module},
    {"bench.host.server", load_module},
    {"bench.host.counters", open_counters},
    {"bench.host.db", open_db},
    {"bench.host.fork", open_fork},
    {"bench.host.fs", open_fs},
    {"bench.host.git", open_git},
    {"bench.host.json", open_json},
    {"bench.host.process", open_process},
    {"bench.host.stats", open_stats},
    {"bench.host.system", open_system},
    {"bench.host.text", open_text},
    {NULL, NULL},
};

/* No path is compiled in, so an installation can be moved. */
const char *host_prefix(void) {
    static char prefix[PATH_MAX];
    if (!prefix[0] && readlink("/proc/self/exe", prefix, sizeof prefix - 1) > 0) {
        for (int level = 0; level < 2 && strrchr(prefix, '/'); level++)
            *strrchr(prefix, '/') = '\0';
    }
    return prefix;
}

/* A searcher, not an entry of package.path, which cannot hold a folder with ";" or "?". */
static int search_installed(lua_State *L) {
    const char *name = luaL_gsub(L, luaL_checkstring(L, 1), ".", "/");
    static const char *const endings[] = {".lua", "/init.lua"};
    for (size_t i = 0; i < sizeof endings / sizeof endings[0]; i++) {
        const char *path =
            lua_pushfstring(L, "%s/share/bench/lua/%s%s", host_prefix(), name, endings[i]);
        if (access(path, R_OK) < 0)
            continue;
        if (luaL_loadfilex(L, path, "t") != LUA_OK)
            return lua_error(L);
        lua_insert(L, -2);
        return 2;
    }
    lua_pushfstring(L, "no file '%s/share/bench/lua/%s.lua'", host_prefix(), name);
    return 1;
}

static void set_up_modules(lua_State *L) {
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    luaL_setfuncs(L, primitives, 0);
    lua_getglobal(L, "package");
    lua_getfield(L, -1, "searchers");
    /* Second, after the preloaded modules: a recipe called bench.lua must not hide bench. */
    for (lua_Integer i = luaL_len(L, -1); i >= 2; i--) {
        lua_geti(L, -1, i);
        lua_seti(L, -2, i + 1);
    }
    lua_pushcfunction(L, search_installed);
    lua_seti(L, -2, 2);
    lua_pop(L, 3);
}

static int start(lua_State *L) {
    char **arguments = lua_touserdata(L, 1);
    /* $LUA_PATH is meant for the user's own Lua, which may be the project being measured. */
    lua_pushboolean(L, 1);
    lua_setfield(L, LUA_REGISTRYINDEX, "LUA_NOENV");
    luaL_openlibs(L);
    /* Never touched, so it takes no memory. It puts off the collector while the heap is small. */
    lua_newuserdatauv(L, HEAP_HEADROOM, 0);
    lua_gc(L, LUA_GCCOLLECT);
    set_up_modules(L);
    lua_getglobal(L, "require");
    lua_pushliteral(L, "bench.cli");
    lua_call(L, 1, 1);
    lua_getfield(L, -1, "main");
    lua_newtable(L);
    for (int i = 1; arguments[0] && arguments[i]; i++) {
        lua_pushstring(L, arguments[i]);
        lua_seti(L, -2, i);
    }
    lua_call(L, 1, 1);
    return 1;
}

int main(int argc, char **argv) {
    (void)argc;
    /* With a standard stream closed, the database could take its number and be written over. */
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            return EXIT_CANNOT_GO_ON;
    }
    lua_State *L = luaL_newstate();
    if (!L)
        return EXIT_CANNOT_GO_ON;
    lua_pushcfunction(L, start);
    lua_pushlightuserdata(L, argv);
    int status = EXIT_CANNOT_GO_ON;
    if (lua_pcall(L, 1, 1, 0) == LUA_OK)
        status = (int)lua_tointeger(L, -1);
    else
        (void)fprintf(stderr, "bench: %s\n", luaL_tolstring(L, -1, NULL));
    host_release_signals();
    lua_close(L);
    return status;
}
