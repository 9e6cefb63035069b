/* Writes JSON: exact digits, keys in a stable order, and always valid UTF-8. */
#include "host.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { VALUE = 1, RANKS, INDENT, BUFFER };

/* Bytes that outgrow the C stack live in a userdata at BUFFER: a luaL_Buffer would have to stay on
 * top of the stack. */
struct writer {
    lua_State *L;
    char *bytes;
    size_t size, capacity;
    bool indent, has_ranks;
};

struct key {
    const char *text;
    size_t size;
    lua_Integer rank;
    int slot; /* of its value on the stack, or 0 if that has to be looked up */
};

static void grow(struct writer *out, size_t size) {
    out->capacity = 2 * (out->size + size);
    char *larger = lua_newuserdatauv(out->L, out->capacity, 0);
    out->bytes = memcpy(larger, out->bytes, out->size);
    lua_replace(out->L, BUFFER);
}

static inline void put(struct writer *out, const char *bytes, size_t size) {
    if (out->size + size > out->capacity)
        grow(out, size);
    memcpy(out->bytes + out->size, bytes, size);
    out->size += size;
}

static inline void put_text(struct writer *out, const char *text) {
    put(out, text, strlen(text));
}

static void put_line(struct writer *out, int depth) {
    if (!out->indent)
        return;
    put_text(out, "\n");
    for (int i = 0; i < depth; i++)
        put_text(out, "  ");
}

static void put_escape(struct writer *out, unsigned char byte) {
    static const char plain[] = "\"\\\n\r\t", letters[] = "\"\\nrt";
    const char *known = byte ? strchr(plain, byte) : NULL;
    char escape[8];
    if (known)
        (void)snprintf(escape, sizeof escape, "\\%c", letters[known - plain]);
    else
        (void)snprintf(escape, sizeof escape, "\\u%04x", byte < 0x80 ? byte : 0xfffd);
    put_text(out, escape);
}

static void put_string(struct writer *out, const char *text, size_t size) {
    const unsigned char *bytes = (const unsigned char *)text;
    size_t copied = 0;
    put_text(out, "\"");
    for (size_t at = 0; at < size;) {
        unsigned char byte = bytes[at];
        bool special = byte < 0x20 || byte == '"' || byte == '\\' || byte == 0x7f;
        size_t length = special ? 0 : byte < 0x80 ? 1 : utf8_length(bytes + at, size - at);
        if (length == 0) {
            put(out, text + copied, at - copied);
            put_escape(out, byte);
            copied = at + 1;
        }
        at += length ? length : 1;
    }
    put(out, text + copied, size - copied);
    put_text(out, "\"");
}

static void put_integer(struct writer *out, lua_Integer number) {
    char text[NUMBER_SIZE], *at = text + sizeof text;
    lua_Unsigned rest = number < 0 ? 0 - (lua_Unsigned)number : (lua_Unsigned)number;
    do
        *--at = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number < 0)
        *--at = '-';
    put(out, at, (size_t)(text + sizeof text - at));
}

static void put_number(struct writer *out) {
    char text[NUMBER_SIZE];
    double number = lua_tonumber(out->L, -1);
    if (lua_isinteger(out->L, -1))
        put_integer(out, lua_tointeger(out->L, -1));
    else if (isfinite(number))
        put(out, text, (size_t)format_number(text, number));
    else
        put_text(out, "null"); /* JSON has no NaN and no infinity */
}

static void put_value(struct writer *out, int depth);

/* Lists of plain values stay on one line: they are mostly long lists of numbers. */
static void put_list(struct writer *out, lua_Integer count, int depth) {
    bool nested = lua_rawgeti(out->L, -1, 1) == LUA_TTABLE;
    lua_pop(out->L, 1);
    put_text(out, "[");
    for (lua_Integer i = 1; i <= count; i++) {
        if (i > 1)
            put_text(out, out->indent && !nested ? ", " : ",");
        if (nested)
            put_line(out, depth + 1);
        lua_rawgeti(out->L, -1, i);
        put_value(out, depth + 1);
    }
    if (nested)
        put_line(out, depth);
    put_text(out, "]");
}

static int compare_keys(const void *first, const void *second) {
    const struct key *a = first, *b = second;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    int order = memcmp(a->text, b->text, a->size < b->size ? a->size : b->size);
    return order ? order : (a->size > b->size) - (a->size < b->size);
}

enum { FEW_KEYS = 16 };

/* Takes the key and value on top of the stack, and leaves the key there, above whatever it keeps.
 */
static struct key take_key(struct writer *out, bool has_room) {
    lua_State *L = out->L;
    struct key key = {.rank = LUA_MAXINTEGER};
    int type = lua_type(L, -2);
    if (type != LUA_TSTRING && type != LUA_TNUMBER)
        luaL_error(L, "a %s cannot be a key in JSON", lua_typename(L, type));
    if (type == LUA_TSTRING && !has_room) {
        lua_pop(L, 1);
        key.text = lua_tolstring(L, -1, &key.size);
    } else {
        luaL_checkstack(L, 10, "a table has too many numbers as keys for JSON");
        key.slot = lua_gettop(L);
        lua_pushvalue(L, -2);
        key.text = lua_tolstring(L, -3, &key.size);
    }
    if (out->has_ranks) {
        lua_pushvalue(L, key.slot ? key.slot - 1 : -1);
        key.rank = lua_rawget(L, RANKS) == LUA_TNUMBER ? lua_tointeger(L, -1) : key.rank;
        lua_pop(L, 1);
    }
    return key;
}

static void put_object(struct writer *out, int depth) {
    lua_State *L = out->L;
    int table = lua_gettop(L);
    struct key few[FEW_KEYS], *keys = few;
    size_t found = 0, room = FEW_KEYS;
    for (lua_pushnil(L); lua_next(L, table); found++) {
        struct key key = take_key(out, found < FEW_KEYS);
        if (found == room) {
            room *= 2;
            luaL_checkstack(L, 10, "JSON nested too deeply");
            keys = memcpy(lua_newuserdatauv(L, room * sizeof key, 0), keys, found * sizeof key);
            lua_insert(L, -2);
        }
        keys[found] = key;
    }
    qsort(keys, found, sizeof *keys, compare_keys);
    put_text(out, "{");
    for (size_t i = 0; i < found; i++) {
        if (i > 0)
            put_text(out, ",");
        put_line(out, depth + 1);
        put_string(out, keys[i].text, keys[i].size);
        put_text(out, out->indent ? ": " : ":");
        if (keys[i].slot) {
            lua_pushvalue(L, keys[i].slot);
        } else {
            lua_pushlstring(L, keys[i].text, keys[i].size);
            lua_rawget(L, table);
        }
        put_value(out, depth + 1);
    }
    if (found > 0)
        put_line(out, depth);
    put_text(out, "}");
    lua_settop(L, table);
}

static bool is_list(lua_State *L) {
    lua_Integer count = 0, length = (lua_Integer)lua_rawlen(L, -1);
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1), count++) {
        lua_Integer index = length > 0 && lua_isinteger(L, -2) ? lua_tointeger(L, -2) : 0;
        if (index < 1 || index > length) {
            lua_pop(L, 2);
            return false;
        }
    }
    bool is_marked = false;
    if (lua_getmetatable(L, -1)) {
        luaL_getmetatable(L, JSON_OBJECT);
        is_marked = lua_rawequal(L, -1, -2);
        lua_pop(L, 2);
    }
    return count == length && !is_marked;
}

static void put_table(struct writer *out, int depth) {
    lua_State *L = out->L;
    if (depth >= JSON_MAX_DEPTH)
        luaL_error(L, "a table is nested too deeply for JSON, or holds itself");
    luaL_checkstack(L, 10, "JSON nested too deeply");
    if (is_list(L))
        put_list(out, (lua_Integer)lua_rawlen(L, -1), depth);
    else
        put_object(out, depth);
}

/* Writes and pops the value on top of the stack. */
static void put_value(struct writer *out, int depth) {
    lua_State *L = out->L;
    int type = lua_type(L, -1);
    if (type == LUA_TSTRING) {
        size_t size;
        const char *text = lua_tolstring(L, -1, &size);
        put_string(out, text, size);
    } else if (type == LUA_TNUMBER) {
        put_number(out);
    } else if (type == LUA_TBOOLEAN) {
        put_text(out, lua_toboolean(L, -1) ? "true" : "false");
    } else if (type == LUA_TTABLE) {
        put_table(out, depth);
    } else if (type == LUA_TNIL || (type == LUA_TLIGHTUSERDATA && !lua_touserdata(L, -1))) {
        put_text(out, "null");
    } else {
        luaL_error(L, "a %s cannot be written as JSON", luaL_typename(L, -1));
    }
    lua_pop(L, 1);
}

/* encode(value, ranks, indent): keys that have a rank come first, the others in byte order. */
int json_encode(lua_State *L) {
    luaL_checktype(L, RANKS, LUA_TTABLE);
    lua_settop(L, INDENT);
    char start[1024];
    struct writer out = {
        .L = L, .bytes = start, .capacity = sizeof start, .indent = lua_toboolean(L, INDENT)};
    lua_pushnil(L);
    out.has_ranks = lua_next(L, RANKS);
    lua_settop(L, BUFFER);
    lua_pushvalue(L, VALUE);
    put_value(&out, 0);
    lua_pushlstring(L, out.bytes, out.size);
    return 1;
}

int open_json(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"decode", json_decode}, {"encode", json_encode}, {"skip", json_skip}, {NULL, NULL}};
    luaL_newlib(L, functions);
    luaL_newmetatable(L, JSON_OBJECT);
    lua_setfield(L, -2, "object");
    lua_pushlightuserdata(L, NULL);
    lua_setfield(L, -2, "null");
    return 1;
}
