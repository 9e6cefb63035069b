/* Sends requests through libcurl's multi interface. On a schedule, a request's latency counts from
 * when it was due: a stall must not hide the requests that would have met it. */
#include "../web_only.h"
#include "load.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <time.h>

enum { EVENTS = 256, FIRST_ERROR_STATUS = 400 };
static const double LATE = 0.005; /* seconds */

struct connection {
    CURL *curl;
    const struct request *request;
    double due;
    int sendings; /* of its present request */
    char details[CURL_ERROR_SIZE];
};

static const struct plan *plan;
static struct outcome *outcome;
static CURLM *multi;
static struct connection *connections, **free_ones;
static size_t free_count, begun;
static int poller, alarm_clock;
static double started, curl_due = INFINITY;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

// NOLINTNEXTLINE(readability-non-const-parameter): libcurl gives the type
static size_t discard(char *data, size_t size, size_t count, void *unused) {
    (void)data, (void)unused;
    return size * count;
}

/* libcurl silently sends a request again if a connection that it had kept is closed before the
 * answer. That would hide a service that drops requests. */
// NOLINTNEXTLINE(readability-non-const-parameter): libcurl gives the type
static int send_only_once(void *own, char *remote, char *local, int remote_port, int local_port) {
    (void)remote, (void)local, (void)remote_port, (void)local_port;
    struct connection *connection = own;
    return ++connection->sendings > 1 ? CURL_PREREQFUNC_ABORT : CURL_PREREQFUNC_OK;
}

static int watch_socket(CURL *curl, curl_socket_t socket, int what, void *unused, void *own) {
    (void)curl, (void)unused, (void)own;
    struct epoll_event event = {
        .events = (what & CURL_POLL_IN ? EPOLLIN : 0) | (what & CURL_POLL_OUT ? EPOLLOUT : 0),
        .data.fd = socket,
    };
    if (what == CURL_POLL_REMOVE) {
        epoll_ctl(poller, EPOLL_CTL_DEL, socket, NULL);
        return 0;
    }
    int status = epoll_ctl(poller, EPOLL_CTL_ADD, socket, &event);
    return status < 0 && errno == EEXIST ? epoll_ctl(poller, EPOLL_CTL_MOD, socket, &event)
                                         : status;
}

static int set_curl_timer(CURLM *unused, long milliseconds, void *own) {
    (void)unused, (void)own;
    curl_due = milliseconds < 0    ? INFINITY
               : milliseconds == 0 ? 0
                                   : now() + (double)milliseconds / 1e3;
    return 0;
}

/* A request that fails counts as if it had timed out, so that failing fast does not look good. */
static void note_failure(const char *problem) {
    if (outcome->failed++ == 0)
        (void)snprintf(outcome->first_problem, sizeof outcome->first_problem, "%s", problem);
    latencies_add(plan->timeout);
}

static void aim(struct connection *connection, const struct request *request) {
    CURL *curl = connection->curl;
    connection->request = request;
    curl_easy_setopt(curl, CURLOPT_URL, request->url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, request->headers);
    curl_easy_setopt(curl, CURLOPT_HTTPGET, 1L);
    if (request->body) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body_size);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body);
    } else if (strcmp(request->method, "HEAD") == 0) {
        curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
    }
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
}

/* When the next request is due; infinite once there is none. */
static double next_due(double time) {
    double offset = plan->rate > 0 ? (double)begun / plan->rate : time - started;
    return offset < plan->duration ? plan->rate > 0 ? started + offset : time : INFINITY;
}

static bool begin_those_due(void) {
    double time = now();
    while (free_count > 0 && next_due(time) <= time) {
        double due = next_due(time), left = due + plan->timeout - time;
        const struct request *request = &plan->requests[begun++ % plan->request_count];
        outcome->late += time - due > LATE;
        if (left <= 0) {
            note_failure("it timed out while it waited for a connection");
            continue;
        }
        struct connection *connection = free_ones[--free_count];
        if (connection->request != request)
            aim(connection, request);
        connection->due = due;
        connection->sendings = 0;
        curl_easy_setopt(connection->curl, CURLOPT_TIMEOUT_MS, (long)ceil(left * 1e3));
        if (curl_multi_add_handle(multi, connection->curl) != CURLM_OK)
            return false;
    }
    return true;
}

static void take_answers(void) {
    int left = 0;
    for (CURLMsg *message; (message = curl_multi_info_read(multi, &left));) {
        char *own = NULL, words[32];
        long status = 0;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &own);
        curl_easy_getinfo(message->easy_handle, CURLINFO_RESPONSE_CODE, &status);
        struct connection *connection = (struct connection *)own;
        if (connection->sendings > 1) {
            note_failure("the connection was closed without an answer");
        } else if (message->data.result != CURLE_OK) {
            note_failure(*connection->details ? connection->details
                                              : curl_easy_strerror(message->data.result));
        } else if (status >= FIRST_ERROR_STATUS) {
            (void)snprintf(words, sizeof words, "status %ld", status);
            note_failure(words);
        } else {
            outcome->answered++;
            latencies_add(fmin(now() - connection->due, plan->timeout));
        }
        curl_multi_remove_handle(multi, connection->curl);
        free_ones[free_count++] = connection;
    }
}

/* epoll's own timeout is in milliseconds, which is too coarse for a schedule. */
static int wait_until(double until, struct epoll_event *events) {
    static double alarm_at;
    double before = now();
    if (until <= before)
        return epoll_wait(poller, events, EVENTS, 0);
    if (until < alarm_at || alarm_at <= before) {
        alarm_at = fmin(until, before + 1);
        struct itimerspec when = {.it_value = {(time_t)alarm_at, (long)(fmod(alarm_at, 1) * 1e9)}};
        timerfd_settime(alarm_clock, TFD_TIMER_ABSTIME, &when, NULL);
    }
    int count = epoll_wait(poller, events, EVENTS, -1);
    outcome->idle += now() - before;
    return count;
}

static bool prepare(void) {
    multi = curl_multi_init();
    poller = epoll_create1(EPOLL_CLOEXEC);
    alarm_clock = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    connections = calloc(plan->connections, sizeof *connections);
    free_ones = calloc(plan->connections, sizeof(struct connection *));
    struct epoll_event alarm = {.events = EPOLLIN | EPOLLET, .data.fd = alarm_clock};
    if (!multi || !connections || !free_ones ||
        epoll_ctl(poller, EPOLL_CTL_ADD, alarm_clock, &alarm) < 0)
        return false;
    curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, set_curl_timer);
    curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, (long)plan->connections);
    for (; free_count < plan->connections; free_count++) {
        struct connection *connection = free_ones[free_count] = &connections[free_count];
        CURL *curl = connection->curl = curl_easy_init();
        if (!curl)
            return false;
        curl_easy_setopt(curl, CURLOPT_PRIVATE, connection);
        curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, connection->details);
        curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, discard);
        curl_easy_setopt(curl, CURLOPT_PREREQFUNCTION, send_only_once);
        curl_easy_setopt(curl, CURLOPT_PREREQDATA, connection);
        allow_only_web(curl);
        curl_easy_setopt(curl, CURLOPT_PROXY, ""); /* whatever the environment says */
        curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
        curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
        curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
        curl_easy_setopt(curl, CURLOPT_FORBID_REUSE, (long)!plan->keeps_alive);
        if (getenv("SSL_CERT_FILE"))
            curl_easy_setopt(curl, CURLOPT_CAINFO, getenv("SSL_CERT_FILE"));
    }
    return true;
}

bool send_all(const struct plan *given, struct outcome *result) {
    plan = given, outcome = result;
    if (!prepare())
        return false;
    started = now();
    for (int running = 0; free_count < plan->connections || next_due(now()) < INFINITY;) {
        struct epoll_event events[EVENTS];
        if (!begin_those_due())
            return false;
        if (curl_due <= now()) {
            curl_due = INFINITY;
            curl_multi_socket_action(multi, CURL_SOCKET_TIMEOUT, 0, &running);
            take_answers();
        }
        double due = free_count > 0 ? next_due(now()) : INFINITY;
        int count = wait_until(
            free_count == plan->connections && due == INFINITY ? 0 : fmin(due, curl_due), events);
        for (int i = 0; i < count; i++) {
            if (events[i].data.fd != alarm_clock)
                curl_multi_socket_action(multi, events[i].data.fd, 0, &running);
            take_answers();
        }
        outcome->elapsed = now() - started;
        /* It would never catch up with its schedule. */
        if (outcome->elapsed > 2 * plan->duration && outcome->idle < outcome->elapsed / 50)
            break;
    }
    return true;
}
