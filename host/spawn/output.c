/* Connects a command's standard streams, and copies its output to files of bounded size: the
 * start up to the limit, then the end. */
#include "spawn.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK = 65536, TAIL = 16384, PIPE_SIZE = 1 << 20 };

struct stream {
    const char *path;
    int pipe, file;
    size_t size; /* of all that the command wrote */
    size_t tail_size;
    char tail[TAIL];
};

static struct stream streams[2];
static size_t limit;
static int first_errno;

static int null_device(void) {
    static int fd = -1;
    if (fd < 0)
        fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    return fd;
}

/* Opening a named pipe would wait for its other end, deaf to the timeout and to signals. */
static int open_at_once(const char *path, int flags) {
    int fd = open(path, flags | O_NONBLOCK | O_CLOEXEC, 0666);
    if (fd >= 0)
        fcntl(fd, F_SETFL, flags);
    return fd;
}

static bool connect_file(const char *path, int flags, int target) {
    int fd = open_at_once(path, flags);
    if (fd < 0)
        return false;
    dup2(fd, target);
    close(fd);
    return true;
}

static bool connect_stream(struct stream *stream, int target) {
    /* It takes output as fast as /dev/null, for which programs such as grep skip their work. */
    if (!strcmp(stream->path, "/dev/zero"))
        return connect_file(stream->path, O_WRONLY, target);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;
    stream->pipe = ends[0];
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    dup2(ends[1], target);
    close(ends[1]);
    return true;
}

/* The streams are set up in this process, so that the child has nothing left to do but exec. */
bool output_begin(const struct request *request) {
    limit = request->output_limit;
    first_errno = 0;
    for (int i = 0; i < 2; i++) {
        streams[i].path = request->output[i];
        streams[i].pipe = streams[i].file = -1;
        streams[i].size = streams[i].tail_size = 0;
    }
    if (request->input && !connect_file(request->input, O_RDONLY, STDIN_FILENO))
        return false;
    if (streams[0].path && !connect_stream(&streams[0], STDOUT_FILENO))
        return false;
    if (streams[0].path && streams[1].path && !strcmp(streams[0].path, streams[1].path))
        return dup2(STDOUT_FILENO, STDERR_FILENO) >= 0;
    return !streams[1].path || connect_stream(&streams[1], STDERR_FILENO);
}

/* A named pipe that has had no writer yet would read as empty. */
bool output_awaits_input(void) {
    struct stat input;
    return fstat(STDIN_FILENO, &input) == 0 && S_ISFIFO(input.st_mode) &&
           poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 0) == 0;
}

void output_release(void) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(null_device(), fd);
}

int output_fd(int stream) {
    return streams[stream].pipe;
}

/* The file is made on the first write: most runs of a small command print nothing. */
static void write_out(struct stream *stream, const char *data, size_t size) {
    if (stream->file < 0)
        stream->file = open_at_once(stream->path, O_WRONLY | O_CREAT | O_APPEND);
    while (size > 0 && !first_errno) {
        ssize_t written = stream->file < 0 ? -1 : write(stream->file, data, size);
        if (written < 0) {
            first_errno = errno;
            return;
        }
        data += written;
        size -= (size_t)written;
    }
}

static void keep_tail(struct stream *stream, const char *data, size_t size) {
    size_t added = size < TAIL ? size : TAIL;
    size_t kept = stream->tail_size + added <= TAIL ? stream->tail_size : TAIL - added;
    memmove(stream->tail, stream->tail + stream->tail_size - kept, kept);
    memcpy(stream->tail + kept, data + size - added, added);
    stream->tail_size = kept + added;
}

static bool copy_chunk(struct stream *stream) {
    static char chunk[CHUNK];
    ssize_t got = stream->pipe < 0 ? -1 : read(stream->pipe, chunk, sizeof chunk);
    if (got == 0) {
        close(stream->pipe);
        stream->pipe = -1;
    }
    if (got <= 0)
        return false;
    /* A larger pipe keeps a talkative command from waiting while memory is sampled. */
    if (stream->size == 0)
        fcntl(stream->pipe, F_SETPIPE_SZ, PIPE_SIZE);
    size_t size = (size_t)got, room = limit > stream->size ? limit - stream->size : 0;
    size_t direct = size < room ? size : room;
    write_out(stream, chunk, direct);
    keep_tail(stream, chunk + direct, size - direct);
    stream->size += size;
    return true;
}

void output_drain(int stream) {
    copy_chunk(&streams[stream]);
}

void output_end(struct report *report) {
    for (int i = 0; i < 2; i++) {
        struct stream *stream = &streams[i];
        /* Bounded, in case a process that could not be ended still writes. */
        for (int chunks = 0; chunks <= PIPE_SIZE / 4096 && copy_chunk(stream);)
            chunks++;
        report->output_cut[i] = stream->size - stream->tail_size > limit;
        if (report->output_cut[i]) {
            char note[64];
            int size = snprintf(note, sizeof note, "\n[%zu bytes left out]\n",
                                stream->size - stream->tail_size - limit);
            write_out(stream, note, (size_t)size);
        }
        if (stream->tail_size > 0)
            write_out(stream, stream->tail, stream->tail_size);
        if (stream->pipe >= 0)
            close(stream->pipe);
        if (stream->file >= 0)
            close(stream->file);
    }
    report->output_bytes = (double)streams[0].size;
    report->output_errno = first_errno;
}
