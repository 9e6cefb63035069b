/* The host's primitives. Each is a Lua module named bench.host.NAME; the modules in lua/bench/
 * are their public faces. A binding raises an error for a caller's mistake, and returns nil and a
 * message when the system refuses. */
#ifndef BENCH_HOST_H
#define BENCH_HOST_H

#include <lauxlib.h>
#include <lua.h>
#include <stdbool.h>
#include <string.h>

int open_counters(lua_State *L);
int open_db(lua_State *L);
int open_fork(lua_State *L);
int open_fs(lua_State *L);
int open_git(lua_State *L);
int open_json(lua_State *L);
int open_process(lua_State *L);
int open_stats(lua_State *L);
int open_system(lua_State *L);
int open_text(lua_State *L);

/* What each library in modules/ exports. */
int open_module(lua_State *L);

int drive_disk(lua_State *L);
int json_decode(lua_State *L);
int json_skip(lua_State *L);
int json_encode(lua_State *L);
#define JSON_OBJECT "bench.json.object"
enum { JSON_MAX_DEPTH = 200 };

/* Room for any number that format_number writes. */
enum { NUMBER_SIZE = 40 };
int read_row(lua_State *L);
int format_number(char *text, double number);
size_t utf8_length(const unsigned char *text, size_t size);

/* The folder that holds bin/, libexec/ and share/. */
const char *host_prefix(void);
/* The signal that asked the host to stop, or 0. */
int host_interruption(void);
/* Keeps a late signal from touching a Lua state that is closed. */
void host_release_signals(void);

/* A string for the C library, which would silently cut it at a NUL. */
static inline const char *check_text(lua_State *L, int index) {
    size_t size;
    const char *text = luaL_checklstring(L, index, &size);
    luaL_argcheck(L, strlen(text) == size, index, "holds a NUL byte");
    return text;
}

static inline int push_failure(lua_State *L, const char *message) {
    luaL_pushfail(L);
    lua_pushstring(L, message);
    return 2;
}

/* Copies the list at `index` into an array, which is left on the stack. */
double *check_numbers(lua_State *L, int index, size_t *count);
int step_chances(lua_State *L);

static inline void set_integer(lua_State *L, const char *key, lua_Integer value) {
    lua_pushinteger(L, value);
    lua_setfield(L, -2, key);
}

static inline void set_number(lua_State *L, const char *key, lua_Number value) {
    lua_pushnumber(L, value);
    lua_setfield(L, -2, key);
}

static inline void set_string(lua_State *L, const char *key, const char *value) {
    lua_pushstring(L, value);
    lua_setfield(L, -2, key);
}

static inline void set_boolean(lua_State *L, const char *key, bool value) {
    lua_pushboolean(L, value);
    lua_setfield(L, -2, key);
}

/* Registers a metatable whose functions are also its methods. */
static inline void define_class(lua_State *L, const char *name, const luaL_Reg *methods) {
    luaL_newmetatable(L, name);
    luaL_setfuncs(L, methods, 0);
    lua_pushvalue(L, -1);
    lua_setfield(L, -2, "__index");
    lua_pop(L, 1);
}

#endif
