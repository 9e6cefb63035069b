/* An HTTP server on libmicrohttpd. It reads from many clients at once, and hands each request to a
 * Lua function on the calling thread, which may answer at once or later. */
#include "../host.h"

#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define LISTENER "bench.listener"
enum { IDLE_SECONDS = 60, MAX_CONNECTIONS = 400, MAX_WATCHED = 64, LONGEST_WAIT_MS = 500 };
enum { MOST_DISCARDED = 1 << 30 }; /* bytes of a body that is too large */
enum { HANDLER = 2 };              /* its place among the arguments of run */

struct exchange {
    struct MHD_Connection *connection;
    const char *method, *path;
    bool is_whole;
    FILE *body; /* in a file, so that uploads which wait their turn take no memory */
    size_t size;
    int body_error;
    unsigned status;
    struct MHD_Response *response;
    struct exchange *next; /* among those that wait for their answer */
};

struct listener {
    lua_State *L;
    struct MHD_Daemon *daemon;
    size_t limit;
    bool has_tls, has_answers;
    struct exchange *waiting;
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

/* Takes a status, headers and a body from the stack. */
static void set_response(lua_State *L, int first, struct exchange *exchange) {
    size_t size;
    exchange->status = (unsigned)luaL_checkinteger(L, first);
    luaL_checktype(L, first + 1, LUA_TTABLE);
    const char *body = luaL_checklstring(L, first + 2, &size);
    exchange->response = MHD_create_response_from_buffer(size, (void *)body, MHD_RESPMEM_MUST_COPY);
    if (!exchange->response)
        luaL_error(L, "no memory for an answer");
    for (lua_pushnil(L); lua_next(L, first + 1); lua_pop(L, 1)) {
        if (lua_type(L, -2) == LUA_TSTRING && lua_type(L, -1) == LUA_TSTRING)
            MHD_add_response_header(exchange->response, lua_tostring(L, -2), lua_tostring(L, -1));
    }
}

/* Calls handler(request), which gives a status, headers and a body, or nothing. It is called when
 * the headers are in, and again with a `ticket` when the body is. */
static int call_handler(lua_State *L) {
    struct exchange *exchange = lua_touserdata(L, 2);
    lua_settop(L, 1);
    lua_newtable(L);
    set_string(L, "method", exchange->method);
    set_string(L, "path", exchange->path);
    push_values(L, exchange->connection, MHD_HEADER_KIND);
    lua_setfield(L, -2, "headers");
    push_values(L, exchange->connection, MHD_GET_ARGUMENT_KIND);
    lua_setfield(L, -2, "query");
    set_integer(L, "body_size", (lua_Integer)exchange->size);
    if (exchange->is_whole) {
        lua_pushlightuserdata(L, exchange);
        lua_setfield(L, -2, "ticket");
    }
    if (exchange->body_error)
        set_string(L, "body_problem", strerror(exchange->body_error));
    else if (exchange->body)
        set_integer(L, "body_descriptor", fileno(exchange->body));
    lua_call(L, 1, 3);
    if (!lua_isnil(L, 1))
        set_response(L, 1, exchange);
    return 0;
}

/* Runs within the library, so all that can raise an error is inside the protected call. */
static bool ask(lua_State *L, struct exchange *exchange) {
    lua_pushcfunction(L, call_handler);
    lua_pushvalue(L, HANDLER);
    lua_pushlightuserdata(L, exchange);
    if (lua_pcall(L, 2, 0, 0) == LUA_OK)
        return true;
    lua_pop(L, 1);
    return false;
}

/* For a body that came without its length, and has grown too large. The library cannot answer in
 * the middle of one, so with TLS the handler refuses it at its end. The rest is read in any case:
 * closing on unread data resets the connection, and the client loses the answer. */
static void refuse_body(const struct listener *listener, struct MHD_Connection *connection) {
    static const char answer[] = "HTTP/1.1 413 Content Too Large\r\nConnection: close\r\n"
                                 "Content-Type: application/json\r\nContent-Length: 48\r\n\r\n"
                                 "{\"detail\":\"the body is larger than --max-body\"}\n";
    int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    if (listener->has_tls)
        return;
    (void)send(fd, answer, sizeof answer - 1, MSG_NOSIGNAL);
    (void)shutdown(fd, SHUT_WR);
}

static void add_to_body(struct exchange *exchange, const char *data, size_t size) {
    if (exchange->body_error)
        return;
    if (!exchange->body)
        exchange->body = tmpfile();
    if (!exchange->body || fwrite(data, 1, size, exchange->body) != size || fflush(exchange->body))
        exchange->body_error = errno ? errno : EIO;
}

static enum MHD_Result on_request(void *shared, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *data,
                                  size_t *size, void **kept) {
    (void)version;
    struct listener *listener = shared;
    struct exchange *exchange = *kept;
    if (!exchange) {
        if (!(*kept = exchange = calloc(1, sizeof *exchange)))
            return MHD_NO;
        *exchange = (struct exchange){.connection = connection, .method = method, .path = path};
    } else if (*size > 0) {
        bool had_room = exchange->size <= listener->limit;
        exchange->size += *size;
        if (exchange->size <= listener->limit)
            add_to_body(exchange, data, *size);
        else if (had_room)
            refuse_body(listener, connection);
        *size = 0;
        return exchange->size <= listener->limit + MOST_DISCARDED ? MHD_YES : MHD_NO;
    } else {
        exchange->is_whole = true;
    }
    if (!exchange->response && !ask(listener->L, exchange))
        return MHD_NO;
    if (exchange->response)
        return MHD_queue_response(connection, exchange->status, exchange->response);
    if (exchange->is_whole) {
        exchange->next = listener->waiting;
        listener->waiting = exchange;
        MHD_suspend_connection(connection);
    }
    return MHD_YES;
}

static void on_end(void *shared, struct MHD_Connection *connection, void **kept,
                   enum MHD_RequestTerminationCode why) {
    (void)shared, (void)connection, (void)why;
    struct exchange *exchange = *kept;
    if (exchange && exchange->body)
        (void)fclose(exchange->body);
    if (exchange && exchange->response)
        MHD_destroy_response(exchange->response);
    free(exchange);
    *kept = NULL;
}

static struct listener *check_listener(lua_State *L) {
    struct listener *listener = luaL_checkudata(L, 1, LISTENER);
    luaL_argcheck(L, listener->daemon != NULL, 1, "the listener is closed");
    return listener;
}

/* listener:answer(ticket, status, headers, body), for a request that the handler left waiting. */
static int answer(lua_State *L) {
    struct listener *listener = check_listener(L);
    struct exchange **link = &listener->waiting;
    while (*link && *link != lua_touserdata(L, 2))
        link = &(*link)->next;
    struct exchange *exchange = *link;
    if (!exchange)
        return luaL_argerror(L, 2, "no request waits with this ticket");
    set_response(L, 3, exchange);
    *link = exchange->next;
    MHD_resume_connection(exchange->connection);
    listener->has_answers = true;
    return 0;
}

/* listener:run(handler, descriptors): waits a short while for clients or for one of the
 * descriptors, serves the clients, and returns the descriptors that are readable, as a set. */
static int run(lua_State *L) {
    struct listener *listener = check_listener(L);
    luaL_checktype(L, HANDLER, LUA_TFUNCTION);
    lua_Integer count = luaL_len(L, 3);
    luaL_argcheck(L, count >= 0 && count <= MAX_WATCHED, 3, "too many descriptors");
    struct pollfd watched[MAX_WATCHED + 1] = {
        {MHD_get_daemon_info(listener->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, POLLIN, 0}};
    for (lua_Integer i = 1; i <= count; i++) {
        lua_geti(L, 3, i);
        watched[i] = (struct pollfd){(int)lua_tointeger(L, -1), POLLIN, 0};
        lua_pop(L, 1);
    }
    MHD_UNSIGNED_LONG_LONG wait = 0;
    if (!listener->has_answers &&
        (MHD_get_timeout(listener->daemon, &wait) != MHD_YES || wait > LONGEST_WAIT_MS))
        wait = LONGEST_WAIT_MS;
    if (poll(watched, (nfds_t)count + 1, (int)wait) < 0 && errno != EINTR)
        return luaL_fileresult(L, 0, "poll");
    listener->L = L;
    listener->has_answers = false;
    if (MHD_run(listener->daemon) != MHD_YES)
        return push_failure(L, "the HTTP library failed");
    lua_newtable(L);
    for (lua_Integer i = 1; i <= count; i++) {
        lua_pushboolean(L, watched[i].revents != 0);
        lua_seti(L, -2, watched[i].fd);
    }
    return 1;
}

static int close_listener(lua_State *L) {
    struct listener *listener = luaL_checkudata(L, 1, LISTENER);
    /* The library refuses to stop while a connection is suspended. */
    for (; listener->waiting; listener->waiting = listener->waiting->next)
        MHD_resume_connection(listener->waiting->connection);
    if (listener->daemon)
        MHD_stop_daemon(listener->daemon);
    listener->daemon = NULL;
    return 0;
}

/* listen(address, port, body_limit, certificate?, key?): a listener and its port. The certificate
 * and the key are in PEM. If they are what fails, the message is nil. */
static int start_listening(lua_State *L) {
    const char *name = check_text(L, 1), *port = check_text(L, 2);
    size_t limit = (size_t)luaL_checkinteger(L, 3);
    bool has_tls = !lua_isnoneornil(L, 4);
    struct MHD_OptionItem tls[] = {
        {has_tls ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0,
         has_tls ? (void *)luaL_checkstring(L, 4) : NULL},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, has_tls ? (void *)luaL_checkstring(L, 5) : NULL},
        {MHD_OPTION_END, 0, NULL},
    };
    if (has_tls && MHD_is_feature_supported(MHD_FEATURE_TLS) != MHD_YES)
        return push_failure(L, "this system's libmicrohttpd was built without TLS");
    struct listener *listener = lua_newuserdatauv(L, sizeof *listener, 0);
    *listener = (struct listener){.limit = limit, .has_tls = has_tls};
    luaL_setmetatable(L, LISTENER);
    struct addrinfo *address, wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int error = getaddrinfo(name, port, &wanted, &address);
    if (error)
        return push_failure(L, gai_strerror(error));
    unsigned flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (has_tls ? MHD_USE_TLS : 0) |
                     (address->ai_family == AF_INET6 ? MHD_USE_IPv6 : 0);
    errno = 0;
    listener->daemon = MHD_start_daemon(
        flags, 0, NULL, NULL, on_request, listener, MHD_OPTION_SOCK_ADDR, address->ai_addr,
        MHD_OPTION_NOTIFY_COMPLETED, on_end, NULL, MHD_OPTION_CONNECTION_TIMEOUT,
        (unsigned)IDLE_SECONDS, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CONNECTIONS,
        MHD_OPTION_ARRAY, tls, MHD_OPTION_END);
    error = errno;
    freeaddrinfo(address);
    if (!listener->daemon) {
        bool is_address = error == EADDRINUSE || error == EACCES || error == EADDRNOTAVAIL;
        return push_failure(L, has_tls && !is_address ? NULL : strerror(error));
    }
    lua_pushinteger(L, MHD_get_daemon_info(listener->daemon, MHD_DAEMON_INFO_BIND_PORT)->port);
    return 2;
}

int open_module(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"run", run}, {"answer", answer}, {"__close", close_listener}, {NULL, NULL}};
    static const luaL_Reg functions[] = {{"listen", start_listening}, {NULL, NULL}};
    define_class(L, LISTENER, methods);
    luaL_newlib(L, functions);
    return 1;
}
