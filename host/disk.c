/* Drives a file with direct, asynchronous I/O, to find what its device can do. */
#include "host.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { MAX_DEPTH = 256, ALIGNMENT = 4096, HUGE_PAGE = 2 << 20, MAX_BLOCK = 16 << 20 };

struct drive {
    int fd;
    bool write, random;
    int64_t size, block, depth;
    double seconds;
    int64_t issued, completed;
    uint64_t state;
    aio_context_t context;
};

static double seconds_now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static uint64_t next_random(struct drive *drive) {
    drive->state = drive->state * 6364136223846793005U + 1442695040888963407U;
    return drive->state ^ drive->state >> 32;
}

static uint64_t *new_buffers(struct drive *drive) {
    size_t bytes = (size_t)(drive->block * drive->depth + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
    uint64_t *buffers = aligned_alloc(HUGE_PAGE, bytes);
    if (!buffers)
        return NULL;
    /* A block in scattered pages reaches the device in hundreds of pieces. On a virtual disk, the
     * result then follows the state of the memory, and can be a third of the limit. */
    (void)madvise(buffers, bytes, MADV_HUGEPAGE);
    /* Zeros would flatter a device that compresses. */
    for (size_t i = 0; i < bytes / sizeof *buffers; i++)
        buffers[i] = next_random(drive);
    return buffers;
}

static bool submit(struct drive *drive, uint64_t buffer) {
    uint64_t position = drive->random ? next_random(drive) : (uint64_t)drive->issued;
    struct iocb request = {
        .aio_data = buffer,
        .aio_lio_opcode = drive->write ? IOCB_CMD_PWRITE : IOCB_CMD_PREAD,
        .aio_fildes = (uint32_t)drive->fd,
        .aio_buf = buffer,
        .aio_nbytes = (uint64_t)drive->block,
        .aio_offset = (int64_t)(position % (uint64_t)(drive->size / drive->block)) * drive->block,
    };
    struct iocb *requests[] = {&request};
    drive->issued++;
    return syscall(SYS_io_submit, drive->context, 1, requests) == 1;
}

/* Without a time limit, one pass over the file. */
static bool has_more(const struct drive *drive, double began) {
    if (host_interruption())
        return false;
    if (drive->seconds > 0)
        return seconds_now() - began < drive->seconds;
    return drive->issued < drive->size / drive->block;
}

static bool keep_busy(struct drive *drive, const uint64_t *buffers, double began) {
    for (int64_t i = 0; i < drive->depth && has_more(drive, began); i++) {
        if (!submit(drive, (uintptr_t)buffers + (uint64_t)(i * drive->block)))
            return false;
    }
    while (drive->completed < drive->issued) {
        struct io_event done[MAX_DEPTH];
        long count = syscall(SYS_io_getevents, drive->context, 1, drive->depth, done, NULL);
        if (count < 0 && errno != EINTR)
            return false;
        for (long i = 0; i < count; i++) {
            drive->completed++;
            if (done[i].res != drive->block) {
                errno = done[i].res < 0 ? (int)-done[i].res : EIO;
                return false;
            }
            if (has_more(drive, began) && !submit(drive, done[i].data))
                return false;
        }
    }
    return !drive->write || fdatasync(drive->fd) == 0;
}

/* drive_disk(path, pattern, size, block, depth, seconds): blocks done, and the seconds taken. */
int drive_disk(lua_State *L) {
    static const char *const patterns[] = {"read", "write", "random_read", "random_write", NULL};
    const char *path = check_text(L, 1);
    int pattern = luaL_checkoption(L, 2, NULL, patterns);
    struct drive drive = {
        .write = pattern % 2 == 1,
        .random = pattern >= 2,
        .size = luaL_checkinteger(L, 3),
        .block = luaL_checkinteger(L, 4),
        .depth = luaL_checkinteger(L, 5),
        .seconds = luaL_optnumber(L, 6, 0),
    };
    luaL_argcheck(L, drive.block > 0 && drive.block <= MAX_BLOCK && drive.block % ALIGNMENT == 0, 4,
                  "must be a multiple of 4096, up to 16 MiB");
    luaL_argcheck(L, drive.size >= drive.block, 3, "is smaller than a block");
    luaL_argcheck(L, drive.depth >= 1 && drive.depth <= MAX_DEPTH, 5, "must be 1 to 256");

    drive.fd = open(path, O_RDWR | O_CREAT | O_DIRECT | O_CLOEXEC, 0600);
    if (drive.fd < 0)
        return luaL_fileresult(L, 0, path);
    uint64_t *buffers = new_buffers(&drive);
    bool ready = buffers && syscall(SYS_io_setup, drive.depth, &drive.context) == 0;
    double began = seconds_now();
    int results = 2;
    if (ready && keep_busy(&drive, buffers, began)) {
        lua_pushinteger(L, drive.completed);
        lua_pushnumber(L, seconds_now() - began);
    } else {
        results = luaL_fileresult(L, 0, path);
    }
    if (ready)
        syscall(SYS_io_destroy, drive.context);
    free(buffers);
    close(drive.fd);
    return results;
}
