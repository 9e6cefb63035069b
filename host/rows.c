/* Splits the rows of a spreadsheet that need no care, which are nearly all. Any other is left to
 * lua/bench/read/spreadsheet.lua. */
#include "host.h"

/* Spaces that are not ASCII's start with one of these bytes. */
static bool is_unusual(char byte) {
    return byte == '"' || byte == '\xc2' || byte == '\xe2' || byte == '\xef' ||
           (unsigned char)byte < ' ';
}

/* Finds the text of the cell at `at`, and returns its end with any quote; NULL if it needs care. */
static const char *read_cell(const char *at, char delimiter, const char **text, size_t *size) {
    bool is_quoted = *at == '"';
    *text = at += is_quoted;
    while (!is_unusual(*at) && (is_quoted || *at != delimiter))
        at++;
    *size = (size_t)(at - *text);
    if (is_quoted)
        return *at == '"' ? at + 1 : NULL;
    return *size > 0 && (**text == ' ' || at[-1] == ' ') ? NULL : at;
}

/* plain_row(content, at, delimiter, names): the cells that are not empty, by name, and where the
 * next row starts. Nothing if the row needs care, or has another number of cells. */
int plain_row(lua_State *L) {
    size_t length, size;
    const char *content = luaL_checklstring(L, 1, &length), *text;
    lua_Integer first = luaL_checkinteger(L, 2);
    luaL_argcheck(L, first >= 1 && (size_t)first <= length, 2, "is outside the text");
    char delimiter = *luaL_checkstring(L, 3);
    luaL_argcheck(L, delimiter, 3, "is empty");
    luaL_checktype(L, 4, LUA_TTABLE);
    int count = (int)lua_rawlen(L, 4);
    const char *at = content + first - 1;
    lua_createtable(L, 0, count + 1);
    for (int column = 1; column <= count; column++, at++) {
        at = read_cell(at, delimiter, &text, &size);
        if (!at || *at != (column < count ? delimiter : '\n'))
            return 0;
        if (size > 0) {
            lua_rawgeti(L, 4, column);
            lua_pushlstring(L, text, size);
            lua_rawset(L, -3);
        }
    }
    lua_pushinteger(L, at - content + 1);
    return 2;
}
