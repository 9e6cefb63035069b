/* Keeps a libcurl handle to HTTP and HTTPS, whatever a URL asks for. */
#ifndef BENCH_WEB_ONLY_H
#define BENCH_WEB_ONLY_H

#include <curl/curl.h>

static inline void allow_only_web(CURL *curl) {
#if CURL_AT_LEAST_VERSION(7, 85, 0)
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
#else
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
}

#endif
