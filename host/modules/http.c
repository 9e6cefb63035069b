/* One HTTP request through libcurl. It follows no redirect and never retries: lua/bench/http.lua
 * decides that. */
#include "../host.h"
#include "../web_only.h"
#include "bytes.h"

#include <curl/curl.h>
#include <math.h>

enum { RESPONSE_LIMIT = 64 << 20 };

static size_t keep(char *data, size_t size, size_t count, void *bytes) {
    return append_bytes(bytes, data, size * count, RESPONSE_LIMIT) ? size * count : 0;
}

static int check_interruption(void *unused, curl_off_t a, curl_off_t b, curl_off_t c,
                              curl_off_t d) {
    (void)unused, (void)a, (void)b, (void)c, (void)d;
    return host_interruption();
}

static void push_response(lua_State *L, CURL *curl, struct bytes *headers, struct bytes *body) {
    long status = 0;
    char *location = NULL;
    curl_off_t pause = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(curl, CURLINFO_REDIRECT_URL, &location);
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &pause); /* given in seconds, or as a date */
    lua_newtable(L);
    set_integer(L, "status", status);
    set_string(L, "location", location);
    set_integer(L, "retry_after", pause);
    lua_pushlstring(L, headers->data, headers->size);
    lua_setfield(L, -2, "headers");
    lua_pushlstring(L, body->data, body->size);
    lua_setfield(L, -2, "body");
}

static int push_problem(lua_State *L, CURL *curl, CURLcode code, const char *details) {
    long sent = 0, tunnel = 0;
    curl_easy_getinfo(curl, CURLINFO_HTTP_CONNECTCODE, &tunnel);
    if (tunnel >= 300) {
        luaL_pushfail(L);
        lua_pushfstring(
            L, "the proxy refused to connect to it, with HTTP %d (see $https_proxy and $no_proxy)",
            (int)tunnel);
        lua_pushstring(L, tunnel >= 500 ? "unreached" : "refused");
        return 3;
    }
    curl_easy_getinfo(curl, CURLINFO_REQUEST_SIZE, &sent);
    bool may_pass = code == CURLE_COULDNT_CONNECT || code == CURLE_OPERATION_TIMEDOUT ||
                    code == CURLE_COULDNT_RESOLVE_HOST;
    push_failure(L, *details ? details : curl_easy_strerror(code));
    lua_pushstring(L, sent > 0 ? "unanswered" : may_pass ? "unreached" : "refused");
    return 3;
}

/* request(method, url, header_lines, body?, seconds, ca_file?) */
static int request(lua_State *L) {
    const char *method = check_text(L, 1), *url = check_text(L, 2);
    luaL_checktype(L, 3, LUA_TTABLE);
    size_t size = 0;
    const char *content = luaL_optlstring(L, 4, NULL, &size);
    double seconds = fmin(fmax(luaL_checknumber(L, 5), 0.001), 1e6);
    const char *authorities = lua_isnoneornil(L, 6) ? NULL : check_text(L, 6);
    struct curl_slist *lines = NULL;
    bool whole = true; /* a request without its token or its key must not go out */
    for (lua_Integer i = 1; whole && lua_rawgeti(L, 3, i) == LUA_TSTRING; i++, lua_pop(L, 1)) {
        struct curl_slist *longer = curl_slist_append(lines, lua_tostring(L, -1));
        whole = longer != NULL;
        lines = whole ? longer : lines;
    }
    CURL *curl = whole ? curl_easy_init() : NULL;
    if (!curl) {
        curl_slist_free_all(lines);
        push_failure(L, curl_easy_strerror(CURLE_OUT_OF_MEMORY));
        lua_pushliteral(L, "refused");
        return 3;
    }
    struct bytes headers = {0}, body = {0};
    char details[CURL_ERROR_SIZE] = "";
    curl_easy_setopt(curl, CURLOPT_URL, url);
    allow_only_web(curl);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method);
    curl_easy_setopt(curl, CURLOPT_NOBODY, (long)(strcmp(method, "HEAD") == 0));
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, lines);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "bench/" BENCH_VERSION);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(seconds * 1000));
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, details);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, keep);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, &headers);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &body);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, check_interruption);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    if (authorities)
        curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);
    if (content) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, content);
    }
    CURLcode code = curl_easy_perform(curl);
    int results = code == CURLE_OK ? 1 : push_problem(L, curl, code, details);
    if (code == CURLE_OK)
        push_response(L, curl, &headers, &body);
    curl_easy_cleanup(curl);
    curl_slist_free_all(lines);
    free(headers.data);
    free(body.data);
    return results;
}

int open_module(lua_State *L) {
    static const luaL_Reg functions[] = {{"request", request}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
