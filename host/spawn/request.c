/* Reads a request. Its strings stay in the caller's buffer. */
#include "spawn.h"

#include <stdlib.h>
#include <string.h>

static void set_option(struct request *request, const char *key, const char *value) {
    double number = strtod(value, NULL);
    if (!strcmp(key, "cwd"))
        request->cwd = value;
    else if (!strcmp(key, "stdin"))
        request->input = value;
    else if (!strcmp(key, "stdout"))
        request->output[0] = value;
    else if (!strcmp(key, "stderr"))
        request->output[1] = value;
    else if (!strcmp(key, "device"))
        request->device = value;
    else if (!strcmp(key, "trace"))
        request->trace = value;
    else if (!strcmp(key, "regions"))
        request->regions = value;
    else if (!strcmp(key, "stopped_file"))
        request->stopped_file = value;
    else if (!strcmp(key, "sync") && request->sync_count < MAX_SYNC)
        request->sync[request->sync_count++] = value;
    else if (!strcmp(key, "event") && request->event_count < MAX_EVENTS)
        request->events[request->event_count++] = value;
    else if (!strcmp(key, "timeout"))
        request->timeout_ns = number * 1e9;
    else if (!strcmp(key, "grace"))
        request->grace_ns = number * 1e9;
    else if (!strcmp(key, "trace_interval"))
        request->trace_interval_ns = number * 1e9;
    else if (!strcmp(key, "activity_interval"))
        request->activity_interval_ns = number * 1e9;
    else if (!strcmp(key, "output_limit") && number >= 0 && number < 1e18)
        request->output_limit = (size_t)number;
    else if (!strcmp(key, "cpu") && number >= 0 && number < 1e6)
        request->cpu = (int)number;
    else if (!strcmp(key, "counters"))
        request->counters = true;
    else if (!strcmp(key, "marks"))
        request->marks = true;
}

bool request_parse(struct request *request, char *text, size_t size) {
    *request = (struct request){.cpu = -1, .output_limit = SIZE_MAX};
    size_t strings = 0;
    for (size_t i = 0; i < size; i++)
        strings += text[i] == '\0';
    if (size == 0 || text[size - 1] != '\0' || strings % 2 != 0)
        return false;

    request->argv = calloc(strings / 2 + 1, sizeof *request->argv);
    request->env = calloc(strings / 2 + 3, sizeof *request->env);
    size_t arguments = 0;
    for (char *key = text; request->argv && request->env && key < text + size;) {
        char *value = key + strlen(key) + 1;
        if (!strcmp(key, "arg"))
            request->argv[arguments++] = value;
        else if (!strcmp(key, "env"))
            request->env[request->env_count++] = value;
        else
            set_option(request, key, value);
        key = value + strlen(value) + 1;
    }
    if (arguments == 0)
        request_free(request);
    return arguments > 0;
}

void request_free(struct request *request) {
    free(request->argv);
    free(request->env);
}
