/* A buffer that grows up to a limit, for callbacks that must not raise a Lua error. */
#ifndef BENCH_BYTES_H
#define BENCH_BYTES_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

struct bytes {
    char *data;
    size_t size, room;
};

static inline bool append_bytes(struct bytes *bytes, const char *data, size_t size, size_t limit) {
    if (size > limit - bytes->size)
        return false;
    if (!bytes->data || bytes->size + size > bytes->room) {
        size_t room = (bytes->size + size) * 2 + 1;
        char *larger = realloc(bytes->data, room);
        if (!larger)
            return false;
        bytes->data = larger;
        bytes->room = room;
    }
    memcpy(bytes->data + bytes->size, data, size);
    bytes->size += size;
    return true;
}

#endif
