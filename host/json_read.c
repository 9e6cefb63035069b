/* Reads JSON with lua-cjson, and keeps what that loses.
 *
 * cjson makes every number a float, so 5 looks like 5.0 and large counts are rounded, and it makes
 * {} look like []. So integers and empty objects are disguised as tagged strings before it reads
 * the text, and restored afterwards. */
#include "host.h"

/* The text is valid UTF-8, so no string of its own holds this byte. */
#define TAG "\xff"
#define SPACE " \t\r\n"

static const char *after_string(const char *at, const char *end) {
    for (at++; (at += strcspn(at, "\"\\")) < end && *at != '"';)
        at += at + 1 < end && *at ? 2 : 1;
    return at < end ? at + 1 : end;
}

static bool is_in_word(char c) {
    return (c >= '0' && c <= '9') || ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '.' || c == '+' ||
           c == '-';
}

static bool is_integer(const char *token, const char *end) {
    const char *digits = token + (*token == '-');
    size_t count = strspn(digits, "0123456789");
    return count > 0 && digits + count == end && (count == 1 || *digits != '0');
}

/* Returns whether the text has a null. */
static bool push_disguised(lua_State *L, const char *text, size_t size) {
    bool has_null = false;
    luaL_Buffer out;
    luaL_buffinitsize(L, &out, size + size / 8);
    const char *copied = text, *end = text + size;
    for (const char *at = text; at < end;) {
        while (*at == ' ')
            at++;
        const char *token = at++;
        bool disguise = false;
        if (*token == '"') {
            at = after_string(token, end);
        } else if (*token == '{' && at[strspn(at, SPACE)] == '}') {
            at += strspn(at, SPACE) + 1;
            disguise = true;
        } else if (is_in_word(*token)) {
            while (is_in_word(*at))
                at++;
            has_null = has_null || (*token | 32) == 'n';
            disguise = is_integer(token, at);
        }
        /* In place of a key it is a mistake, which must not be mended by quoting it. */
        if (disguise && at[strspn(at, SPACE)] != ':') {
            luaL_addlstring(&out, copied, (size_t)(token - copied));
            luaL_addstring(&out, "\"" TAG);
            luaL_addlstring(&out, token, *token == '{' ? 0 : (size_t)(at - token));
            luaL_addchar(&out, '"');
            copied = at;
        }
    }
    luaL_addlstring(&out, copied, (size_t)(end - copied));
    luaL_pushresult(&out);
    return has_null;
}

/* Restores the value on top of the stack, and says whether it put another in its place. */
static bool restore(lua_State *L, int depth) {
    if (lua_type(L, -1) == LUA_TSTRING) {
        const char *text = lua_tostring(L, -1);
        if (text[0] != TAG[0])
            return false;
        if (!lua_stringtonumber(L, text + 1)) {
            lua_newtable(L);
            luaL_setmetatable(L, JSON_OBJECT);
        }
        lua_remove(L, -2);
        return true;
    }
    if (!lua_istable(L, -1) || depth > JSON_MAX_DEPTH)
        return false;
    luaL_checkstack(L, 6, "JSON nested too deeply");
    for (lua_pushnil(L); lua_next(L, -2);) {
        if (restore(L, depth + 1)) {
            lua_pushvalue(L, -2);
            lua_insert(L, -2);
            lua_rawset(L, -4);
        } else {
            lua_pop(L, 1);
        }
    }
    return false;
}

/* decode(text, cjson_decode): the value, and whether there may be a null in it. */
int json_decode(lua_State *L) {
    size_t size;
    const char *text = luaL_checklstring(L, 1, &size);
    luaL_argcheck(L, !memchr(text, TAG[0], size), 1, "is not UTF-8");
    luaL_checktype(L, 2, LUA_TFUNCTION);
    lua_settop(L, 2);
    lua_pushvalue(L, 2);
    bool has_null = push_disguised(L, text, size);
    if (lua_pcall(L, 1, 1, 0) == LUA_OK) {
        restore(L, 0);
        lua_pushboolean(L, has_null);
        return 2;
    }
    /* Once more on the text as it is, for the true position of the mistake. */
    lua_pushvalue(L, 2);
    lua_pushvalue(L, 1);
    if (lua_pcall(L, 1, 1, 0) == LUA_OK)
        lua_pop(L, 1);
    return push_failure(L, lua_tostring(L, -1));
}

/* The end of the value that starts here, as far as its quotes and brackets show; NULL if it has
 * none. */
static const char *after_value(const char *at, const char *end) {
    if (is_in_word(*at)) {
        while (is_in_word(*at))
            at++;
        return at;
    }
    for (size_t depth = 0; at < end && *at && strchr(depth ? "\"[]{}" : "\"[{", *at);) {
        if (*at == '"')
            at = after_string(at, end);
        else
            depth = strchr("[{", *at++) ? depth + 1 : depth - 1;
        if (depth == 0)
            return at;
        at += strcspn(at, "\"[]{}");
    }
    return NULL;
}

/* items(text, at): where each item of the list or object at that byte starts and ends, with an
 * object's keys as items too, and then the byte after it. For a mistake, nil and its byte. */
int json_items(lua_State *L) {
    size_t size;
    const char *text = luaL_checklstring(L, 1, &size);
    lua_Integer first = luaL_checkinteger(L, 2), count = 0;
    luaL_argcheck(L, first >= 1 && (size_t)first <= size, 2, "is outside the text");
    const char *at = text + first - 1;
    luaL_argcheck(L, *at == '[' || *at == '{', 2, "is at no list or object");
    char closing = *at++ == '[' ? ']' : '}';
    lua_newtable(L);
    at += strspn(at, SPACE);
    for (bool has_more = *at != closing; has_more;) {
        const char *after = after_value(at, text + size);
        bool is_key = closing == '}' && count % 4 == 0;
        if (after && (!is_key || *at == '"')) {
            lua_pushinteger(L, at - text + 1);
            lua_seti(L, -2, ++count);
            lua_pushinteger(L, after - text);
            lua_seti(L, -2, ++count);
            at = after + strspn(after, SPACE);
            if (*at == closing && !is_key)
                break;
            has_more = *at == (is_key ? ':' : ',');
        } else {
            has_more = false;
        }
        if (!has_more) {
            luaL_pushfail(L);
            lua_pushinteger(L, at - text + 1);
            return 2;
        }
        at += 1 + strspn(at + 1, SPACE);
    }
    lua_pushinteger(L, at - text + 2);
    return 2;
}
