/* An HTTP server on libmicrohttpd. It reads from many clients at once, and hands each request to a
 * Lua function on the calling thread. */
#include "../host.h"
#include "bytes.h"

#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

enum { IDLE_SECONDS = 60, MAX_CONNECTIONS = 500, HANDLER = 5 };

struct server {
    lua_State *L;
    size_t limit;
};

struct exchange {
    struct MHD_Connection *connection;
    const char *method, *path;
    const struct bytes *body; /* NULL while only the headers are in */
    enum MHD_Result outcome;
    bool answered;
};

struct pairs {
    struct {
        const char *key, *value;
    } * at;
    int count, room;
};

static enum MHD_Result add_pair(void *list, enum MHD_ValueKind kind, const char *key,
                                const char *value) {
    (void)kind;
    struct pairs *pairs = list;
    if (pairs->count == pairs->room)
        return MHD_NO;
    pairs->at[pairs->count].key = key;
    pairs->at[pairs->count++].value = value ? value : "";
    return MHD_YES;
}

/* The pairs are gathered first: an error of Lua's must not jump through the library's frames. */
static void push_values(lua_State *L, struct MHD_Connection *connection, enum MHD_ValueKind kind) {
    struct pairs pairs = {.room = MHD_get_connection_values(connection, kind, NULL, NULL)};
    pairs.at = lua_newuserdatauv(L, (size_t)pairs.room * sizeof *pairs.at, 0);
    MHD_get_connection_values(connection, kind, add_pair, &pairs);
    lua_newtable(L);
    for (int i = 0; i < pairs.count; i++)
        set_string(L, pairs.at[i].key, pairs.at[i].value);
    lua_remove(L, -2);
}

/* Calls handler(method, path, headers, query, body?), which gives status, headers and body. */
static int call_handler(lua_State *L) {
    struct exchange *exchange = lua_touserdata(L, 2);
    lua_settop(L, 1);
    lua_pushstring(L, exchange->method);
    lua_pushstring(L, exchange->path);
    push_values(L, exchange->connection, MHD_HEADER_KIND);
    push_values(L, exchange->connection, MHD_GET_ARGUMENT_KIND);
    if (exchange->body)
        lua_pushlstring(L, exchange->body->data, exchange->body->size);
    lua_call(L, lua_gettop(L) - 1, 3);
    if (lua_isnil(L, 1) && !exchange->body)
        return 0;
    size_t size;
    unsigned status = (unsigned)luaL_checkinteger(L, 1);
    luaL_checktype(L, 2, LUA_TTABLE);
    const char *body = luaL_checklstring(L, 3, &size);
    struct MHD_Response *response =
        MHD_create_response_from_buffer(size, (void *)body, MHD_RESPMEM_MUST_COPY);
    for (lua_pushnil(L); response && lua_next(L, 2); lua_pop(L, 1)) {
        if (lua_type(L, -2) == LUA_TSTRING && lua_type(L, -1) == LUA_TSTRING)
            MHD_add_response_header(response, lua_tostring(L, -2), lua_tostring(L, -1));
    }
    exchange->answered = true;
    exchange->outcome = MHD_queue_response(exchange->connection, status, response);
    MHD_destroy_response(response);
    return 0;
}

/* Runs within the library, so all that can raise an error is inside the protected call. */
static enum MHD_Result ask(lua_State *L, struct exchange *exchange) {
    lua_pushcfunction(L, call_handler);
    lua_pushvalue(L, HANDLER);
    lua_pushlightuserdata(L, exchange);
    if (lua_pcall(L, 2, 0, 0) == LUA_OK)
        return exchange->answered ? exchange->outcome : MHD_YES;
    lua_pop(L, 1);
    return MHD_NO;
}

/* For a body that came without its length. The library cannot answer in the middle of one. */
static enum MHD_Result cut_off(struct MHD_Connection *connection) {
    static const char answer[] =
        "HTTP/1.1 413 Content Too Large\r\nConnection: close\r\nContent-Length: 0\r\n\r\n";
    int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    (void)send(fd, answer, sizeof answer - 1, MSG_NOSIGNAL);
    return MHD_NO;
}

static enum MHD_Result on_request(void *shared, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *data,
                                  size_t *size, void **body) {
    (void)version;
    const struct server *server = shared;
    struct exchange exchange = {connection, method, path, *body, MHD_YES, false};
    if (!*body && !(*body = calloc(1, sizeof(struct bytes))))
        return MHD_NO;
    if (!exchange.body || *size == 0)
        return ask(server->L, &exchange);
    if (!append_bytes(*body, data, *size, server->limit))
        return cut_off(connection);
    *size = 0;
    return MHD_YES;
}

static void on_end(void *shared, struct MHD_Connection *connection, void **body,
                   enum MHD_RequestTerminationCode why) {
    (void)shared, (void)connection, (void)why;
    if (*body)
        free(((struct bytes *)*body)->data);
    free(*body);
    *body = NULL;
}

/* serve(address, port, body_limit, on_listening, handler): returns once the host is interrupted. */
static int serve(lua_State *L) {
    const char *name = check_text(L, 1), *port = check_text(L, 2);
    struct server server = {L, (size_t)luaL_checkinteger(L, 3)};
    luaL_checktype(L, 4, LUA_TFUNCTION);
    luaL_checktype(L, HANDLER, LUA_TFUNCTION);
    struct addrinfo *address, wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int error = getaddrinfo(name, port, &wanted, &address);
    if (error)
        return push_failure(L, gai_strerror(error));
    unsigned flags = MHD_USE_EPOLL | (address->ai_family == AF_INET6 ? MHD_USE_IPv6 : 0);
    struct MHD_Daemon *daemon =
        MHD_start_daemon(flags, 0, NULL, NULL, on_request, &server, MHD_OPTION_SOCK_ADDR,
                         address->ai_addr, MHD_OPTION_NOTIFY_COMPLETED, on_end, NULL,
                         MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
                         MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS, MHD_OPTION_END);
    error = errno;
    freeaddrinfo(address);
    if (!daemon)
        return push_failure(L, strerror(error));
    lua_pushvalue(L, 4);
    lua_pushinteger(L, MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_BIND_PORT)->port);
    int status = lua_pcall(L, 1, 0, 0);
    while (status == LUA_OK && !host_interruption())
        MHD_run_wait(daemon, 500);
    MHD_stop_daemon(daemon);
    if (status != LUA_OK)
        return lua_error(L);
    lua_pushboolean(L, 1);
    return 1;
}

int open_module(lua_State *L) {
    static const luaL_Reg functions[] = {{"serve", serve}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
