/* The load generator: sends one turn's HTTP requests, and keeps their latencies. */
#ifndef BENCH_LOAD_H
#define BENCH_LOAD_H

#include <curl/curl.h>
#include <stdbool.h>
#include <stdio.h>

struct request {
    const char *method, *url, *body; /* the body is NULL if there is none */
    size_t body_size;
    struct curl_slist *headers;
};

struct plan {
    struct request *requests; /* they are sent in turn, and then again */
    size_t request_count, connections;
    double rate, duration,
        timeout; /* with a rate of 0, each connection sends as soon as it is free */
    bool keeps_alive;
};

struct outcome {
    size_t answered, failed, late;
    double elapsed, idle;
    char first_problem[CURL_ERROR_SIZE];
};

/* send.c */
bool send_all(const struct plan *plan, struct outcome *outcome);

/* latencies.c */
void latencies_add(double seconds);
void latencies_write(FILE *out);

#endif
