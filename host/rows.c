/* Reads one row of a spreadsheet, with libcsv. */
#include "host.h"

#include <csv.h>

enum { NAMES = 4 }; /* where they are on the stack */

struct row {
    lua_State *L;
    int count;
    bool is_whole;
};

static void add_cell(void *text, size_t size, void *state) {
    struct row *row = state;
    row->count++;
    if (size == 0)
        return;
    if (lua_rawgeti(row->L, NAMES, row->count) == LUA_TNIL) {
        lua_pop(row->L, 1);
        lua_pushinteger(row->L, row->count);
    }
    lua_pushlstring(row->L, text, size);
    lua_rawset(row->L, -3);
}

static void end_row(int ending, void *state) {
    (void)ending;
    ((struct row *)state)->is_whole = true;
}

/* read_row(content, at, delimiter, names): the cells that are not empty, by name, or by number past
 * the last name. Then where the next row starts, and how many cells and lines this one has. Nothing
 * if a quote is never closed. */
int read_row(lua_State *L) {
    size_t length;
    const char *content = luaL_checklstring(L, 1, &length);
    lua_Integer first = luaL_checkinteger(L, 2), lines = 0;
    luaL_argcheck(L, first >= 1 && (size_t)first <= length + 1, 2, "is outside the text");
    char delimiter = *luaL_checkstring(L, 3);
    luaL_checktype(L, NAMES, LUA_TTABLE);
    lua_createtable(L, 0, (int)lua_rawlen(L, NAMES) + 1);
    struct row row = {.L = L};
    struct csv_parser parser;
    csv_init(&parser, CSV_REPALL_NL);
    csv_set_delim(&parser, (unsigned char)delimiter);
    const char *at = content + first - 1, *end = content + length;
    /* A line at a time, since libcsv cannot be told to stop after a row. */
    for (; !row.is_whole && at <= end; lines++) {
        const char *ending = memchr(at, '\n', (size_t)(end - at));
        size_t size = (size_t)((ending ? ending : end) - at);
        if (csv_parse(&parser, at, size, add_cell, end_row, &row) < size)
            break;
        csv_parse(&parser, "\n", 1, add_cell, end_row, &row);
        at += size + 1;
        /* A stray quote must not swallow the rows after it. */
        csv_set_opts(&parser, CSV_REPALL_NL | CSV_STRICT);
    }
    csv_free(&parser);
    if (!row.is_whole)
        return 0;
    lua_pushinteger(L, at - content + 1);
    lua_pushinteger(L, row.count);
    lua_pushinteger(L, lines);
    return 4;
}
