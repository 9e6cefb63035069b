/* Counts perf events for a command. They are opened anew for each, since the kernel may hand
 * the original event to a child and leave this process the copy. */
#include "event.h"
#include "spawn.h"

#include <math.h>
#include <stdlib.h>

static int events[MAX_EVENTS];
static int event_count;

void events_begin(const struct request *request) {
    event_count = request->event_count;
    for (int i = 0; i < event_count; i++) {
        char *colon;
        uint32_t type = (uint32_t)strtoul(request->events[i], &colon, 10);
        events[i] = *colon == ':' ? open_event(type, strtoull(colon + 1, NULL, 10)) : -1;
    }
}

void events_read(struct counts *counts) {
    for (int i = 0; i < MAX_EVENTS; i++) {
        uint64_t values[EVENT_PARTS];
        bool got = i < event_count && read(events[i], values, sizeof values) == sizeof values;
        for (int part = 0; part < EVENT_PARTS; part++)
            counts->of[FIRST_EVENT + EVENT_PARTS * i + part] = got ? (double)values[part] : NAN;
    }
}

void events_end(void) {
    for (int i = 0; i < event_count; i++) {
        if (events[i] >= 0)
            close(events[i]);
    }
    event_count = 0;
}
