/* SQLite. Values reach a statement only as bound parameters. */
#include "host.h"

#include <sqlite3.h>

#define DATABASE "bench.database"

struct database {
    sqlite3 *handle;
};

static sqlite3 *check_database(lua_State *L) {
    const struct database *database = luaL_checkudata(L, 1, DATABASE);
    luaL_argcheck(L, database->handle != NULL, 1, "the database is closed");
    return database->handle;
}

/* open(path, read_only) */
static int db_open(lua_State *L) {
    const char *path = check_text(L, 1);
    int flags =
        lua_toboolean(L, 2) ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
    struct database *database = lua_newuserdatauv(L, sizeof *database, 1);
    database->handle = NULL;
    luaL_setmetatable(L, DATABASE);
    lua_newtable(L); /* prepared statements, by their text */
    lua_setiuservalue(L, -2, 1);
    /* The host has one thread, and a lock around each call would cost more than reading a column.
     */
    if (sqlite3_open_v2(path, &database->handle, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK)
        return push_failure(L, sqlite3_errmsg(database->handle));
    return 1;
}

static int db_close(lua_State *L) {
    struct database *database = luaL_checkudata(L, 1, DATABASE);
    if (!database->handle)
        return 0;
    lua_getiuservalue(L, 1, 1);
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1))
        sqlite3_finalize(lua_touserdata(L, -1));
    sqlite3_close_v2(database->handle);
    database->handle = NULL;
    return 0;
}

/* db:exec(statements) */
static int db_exec(lua_State *L) {
    sqlite3 *handle = check_database(L);
    if (sqlite3_exec(handle, check_text(L, 2), NULL, NULL, NULL) != SQLITE_OK)
        return push_failure(L, sqlite3_errmsg(handle));
    lua_pushboolean(L, 1);
    return 1;
}

static sqlite3_stmt *prepared(lua_State *L, sqlite3 *handle) {
    luaL_checktype(L, 2, LUA_TSTRING);
    lua_getiuservalue(L, 1, 1);
    lua_pushvalue(L, 2);
    lua_rawget(L, -2);
    sqlite3_stmt *statement = lua_touserdata(L, -1);
    if (!statement) {
        const char *sql = check_text(L, 2), *rest;
        if (sqlite3_prepare_v2(handle, sql, -1, &statement, &rest) != SQLITE_OK)
            return NULL;
        if (!statement || rest[strspn(rest, " \t\r\n;")]) {
            sqlite3_finalize(statement);
            luaL_argerror(L, 2, "must be exactly one statement");
        }
        lua_pushlightuserdata(L, statement);
        lua_setfield(L, -3, sql);
    }
    lua_pop(L, 2);
    return statement;
}

static int bind(lua_State *L, sqlite3_stmt *statement, int parameter, int index) {
    size_t size;
    switch (lua_type(L, index)) {
    case LUA_TNIL:
        return sqlite3_bind_null(statement, parameter);
    case LUA_TBOOLEAN:
        return sqlite3_bind_int(statement, parameter, lua_toboolean(L, index));
    case LUA_TNUMBER:
        if (lua_isinteger(L, index))
            return sqlite3_bind_int64(statement, parameter, lua_tointeger(L, index));
        return sqlite3_bind_double(statement, parameter, lua_tonumber(L, index));
    case LUA_TSTRING: {
        const char *text = lua_tolstring(L, index, &size);
        return sqlite3_bind_text64(statement, parameter, text, size, SQLITE_STATIC, SQLITE_UTF8);
    }
    default:
        return luaL_typeerror(L, index, "nil, boolean, number or string");
    }
}

static void push_row(lua_State *L, sqlite3_stmt *statement) {
    int columns = sqlite3_column_count(statement), filled = 0;
    for (int i = 0; i < columns; i++)
        filled += sqlite3_column_type(statement, i) != SQLITE_NULL;
    lua_createtable(L, 0, filled);
    for (int i = 0; i < columns; i++) {
        int type = sqlite3_column_type(statement, i);
        if (type == SQLITE_NULL)
            continue;
        if (type == SQLITE_INTEGER) {
            lua_pushinteger(L, sqlite3_column_int64(statement, i));
        } else if (type == SQLITE_FLOAT) {
            lua_pushnumber(L, sqlite3_column_double(statement, i));
        } else {
            const char *bytes = sqlite3_column_blob(statement, i);
            lua_pushlstring(L, bytes, (size_t)sqlite3_column_bytes(statement, i));
        }
        lua_setfield(L, -2, sqlite3_column_name(statement, i));
    }
}

/* db:query(statement, ...): a list of rows, each a table by column name. */
static int db_query(lua_State *L) {
    sqlite3 *handle = check_database(L);
    int given = lua_gettop(L) - 2;
    sqlite3_stmt *statement = prepared(L, handle);
    if (!statement)
        return push_failure(L, sqlite3_errmsg(handle));
    sqlite3_reset(statement);
    if (given != sqlite3_bind_parameter_count(statement))
        return luaL_error(L, "the statement takes %d values, not %d",
                          sqlite3_bind_parameter_count(statement), given);
    for (int i = 1; i <= given; i++) {
        if (bind(L, statement, i, i + 2) != SQLITE_OK)
            return push_failure(L, sqlite3_errmsg(handle));
    }
    lua_newtable(L);
    int step;
    for (lua_Integer count = 1; (step = sqlite3_step(statement)) == SQLITE_ROW; count++) {
        push_row(L, statement);
        lua_seti(L, -2, count);
    }
    int results = step == SQLITE_DONE ? 1 : push_failure(L, sqlite3_errmsg(handle));
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    return results;
}

/* db:repeat_for(statement, values, count): runs it once for each row of a flat list. */
static int db_repeat_for(lua_State *L) {
    sqlite3 *handle = check_database(L);
    luaL_checktype(L, 3, LUA_TTABLE);
    lua_Integer count = luaL_checkinteger(L, 4);
    sqlite3_stmt *statement = prepared(L, handle);
    if (!statement)
        return push_failure(L, sqlite3_errmsg(handle));
    int width = sqlite3_bind_parameter_count(statement), status = SQLITE_DONE;
    luaL_argcheck(L, width > 0 && count % width == 0, 4, "is no whole number of rows");
    for (lua_Integer done = 0; done < count && status == SQLITE_DONE; done += width) {
        sqlite3_reset(statement);
        status = SQLITE_OK;
        for (int i = 1; i <= width && status == SQLITE_OK; i++, lua_pop(L, 1)) {
            lua_rawgeti(L, 3, done + i); /* the list keeps a string alive */
            status = bind(L, statement, i, -1);
        }
        status = status == SQLITE_OK ? sqlite3_step(statement) : status;
    }
    lua_pushboolean(L, 1);
    int results = status == SQLITE_DONE ? 1 : push_failure(L, sqlite3_errmsg(handle));
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    return results;
}

int open_db(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"exec", db_exec},  {"repeat_for", db_repeat_for}, {"query", db_query}, {"close", db_close},
        {"__gc", db_close}, {"__close", db_close},         {NULL, NULL}};
    static const luaL_Reg functions[] = {{"open", db_open}, {NULL, NULL}};
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); /* it takes a lock for each allocation */
    define_class(L, DATABASE, methods);
    luaL_newlib(L, functions);
    return 1;
}
