/* What the machine can count, and the page cache. The counting itself is the spawner's. */
#include "host.h"
#include "spawn/event.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* probe_event(type, config): true if commands can be counted by this perf event. */
static int probe_event(lua_State *L) {
    int fd = open_event((uint32_t)luaL_checkinteger(L, 1), (uint64_t)luaL_checkinteger(L, 2));
    if (fd >= 0)
        close(fd);
    return luaL_fileresult(L, fd >= 0, NULL);
}

static int close_and_fail(lua_State *L, int fd, const char *path) {
    int results = luaL_fileresult(L, 0, path);
    if (fd >= 0)
        close(fd);
    return results;
}

/* Needs no root. Dirty pages cannot be dropped, so they are written first. */
static int evict(lua_State *L) {
    const char *path = check_text(L, 1);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return close_and_fail(L, fd, path);
    fdatasync(fd);
    errno = posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    if (errno)
        return close_and_fail(L, fd, path);
    close(fd);
    lua_pushboolean(L, 1);
    return 1;
}

/* How many bytes of a file are in the page cache. */
static int resident(lua_State *L) {
    enum { WINDOW = 16384 };
    static unsigned char pages[WINDOW];
    const char *path = check_text(L, 1);
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 || fstat(fd, &status) < 0)
        return close_and_fail(L, fd, path);
    /* To anyone else the kernel claims that every page is resident. */
    if (status.st_uid != geteuid() && access(path, W_OK) < 0)
        return close_and_fail(L, fd, path);
    off_t page = sysconf(_SC_PAGESIZE), total = 0;
    for (off_t at = 0; at < status.st_size; at += WINDOW * page) {
        off_t size = status.st_size - at < WINDOW * page ? status.st_size - at : WINDOW * page;
        void *map = mmap(NULL, (size_t)size, PROT_READ, MAP_SHARED, fd, at);
        if (map == MAP_FAILED)
            return close_and_fail(L, fd, path);
        int failed = mincore(map, (size_t)size, pages);
        munmap(map, (size_t)size);
        if (failed)
            return close_and_fail(L, fd, path);
        for (off_t i = 0; i * page < size; i++)
            total += (pages[i] & 1) * page;
    }
    close(fd);
    lua_pushinteger(L, total < status.st_size ? total : status.st_size);
    return 1;
}

int open_counters(lua_State *L) {
    static const luaL_Reg functions[] = {{"probe_event", probe_event},
                                         {"evict", evict},
                                         {"resident", resident},
                                         {"drive_disk", drive_disk},
                                         {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
