/* Has the kernel sample a process and all that it starts, and keeps the records. */
#include "sample.h"

#include <errno.h>
#include <poll.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    RING_BYTES = 512 << 10, /* what any user may lock for each CPU */
    STACK_BYTES = 16 << 10,
    MOST_SAMPLES = 30000, /* beyond that, every other one is dropped */
};

static struct pollfd *events;
static struct perf_event_mmap_page **rings;
static struct record *records;
static size_t ring_count, record_count, capacity, samples_kept, samples_seen, every = 1;

/* An event that children inherit can only be mapped for one CPU at a time. */
bool record_begin(pid_t child, uint64_t period_ns) {
    size_t cpus = (size_t)sysconf(_SC_NPROCESSORS_CONF), page = (size_t)sysconf(_SC_PAGESIZE);
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = period_ns,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                       (REGISTER_MASK ? PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER : 0),
        .sample_regs_user = REGISTER_MASK,
        .sample_stack_user = STACK_BYTES,
        .disabled = 1,
        .enable_on_exec = 1,
        .inherit = 1,
        .exclude_hv = 1,
        .mmap = 1,
        .comm = 1,
        .comm_exec = 1,
        .task = 1,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_REALTIME,
        .watermark = 1,
        .wakeup_watermark = RING_BYTES / 4,
    };
    events = allocate(NULL, cpus * sizeof *events);
    rings = allocate(NULL, cpus * sizeof(struct perf_event_mmap_page *));
    for (size_t cpu = 0; cpu < cpus; cpu++) {
        int event =
            (int)syscall(SYS_perf_event_open, &attributes, child, cpu, -1, PERF_FLAG_FD_CLOEXEC);
        if (event < 0 && errno == EACCES && !attributes.exclude_kernel) {
            attributes.exclude_kernel = 1; /* the kernel's own time takes more rights */
            event = (int)syscall(SYS_perf_event_open, &attributes, child, cpu, -1,
                                 PERF_FLAG_FD_CLOEXEC);
        }
        if (event < 0 && errno == ENODEV) /* the CPU is offline */
            continue;
        void *ring =
            event < 0 ? MAP_FAILED
                      : mmap(NULL, page + RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
        if (ring == MAP_FAILED)
            return false;
        events[ring_count] = (struct pollfd){event, POLLIN, 0};
        rings[ring_count++] = ring;
    }
    return ring_count > 0;
}

static void thin_out(void) {
    size_t kept = 0, number = 0;
    for (size_t i = 0; i < record_count; i++) {
        if (records[i].header->type == PERF_RECORD_SAMPLE && number++ % 2)
            free(records[i].header);
        else
            records[kept++] = records[i];
    }
    record_count = kept;
    samples_kept -= number / 2;
    every *= 2;
}

/* Of a sample's stack, only the part that is in use is kept. */
static void keep(struct perf_event_header *header) {
    size_t size = header->size;
    uint64_t last; /* of a sample, the bytes of stack; of any other record, its time */
    memcpy(&last, (char *)header + size - sizeof last, sizeof last);
    uint64_t time = last;
    if (header->type == PERF_RECORD_SAMPLE) {
        struct sample *sample = (struct sample *)header;
        if (samples_seen++ % every)
            return;
        if (!REGISTER_MASK || sample->has_registers != PERF_SAMPLE_REGS_ABI_64)
            sample->has_registers = sample->stack_size = 0;
        else if (sample->stack_size > 0)
            sample->stack_size = last;
        size = offsetof(struct sample, stack) + sample->stack_size;
        time = sample->time;
        samples_kept++;
    }
    if (record_count == capacity)
        records = allocate(records, (capacity = 2 * capacity + 1024) * sizeof *records);
    records[record_count++] = (struct record){time, memcpy(allocate(NULL, size), header, size)};
    if (samples_kept > MOST_SAMPLES)
        thin_out();
}

static void copy_out(const struct perf_event_mmap_page *ring, uint64_t at, void *to, size_t size) {
    const char *data = (const char *)ring + ring->data_offset;
    size_t start = at % RING_BYTES, first = size < RING_BYTES - start ? size : RING_BYTES - start;
    memcpy(to, data + start, first);
    memcpy((char *)to + first, data, size - first);
}

static void drain(struct perf_event_mmap_page *ring) {
    static uint64_t buffer[(UINT16_MAX + 1) / sizeof(uint64_t)];
    struct perf_event_header *header = (struct perf_event_header *)buffer;
    uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t at = ring->data_tail; at < head; at += header->size) {
        copy_out(ring, at, header, sizeof *header);
        copy_out(ring, at, header, header->size);
        keep(header);
    }
    __atomic_store_n(&ring->data_tail, head, __ATOMIC_RELEASE);
}

static int by_time(const void *first, const void *second) {
    const struct record *a = first, *b = second;
    return (a->time > b->time) - (a->time < b->time);
}

struct record *record_until_exit(pid_t child, int *status, size_t *count) {
    for (bool has_ended = false; !has_ended;) {
        poll(events, ring_count, 5);
        has_ended = waitpid(child, status, WNOHANG) != 0;
        for (size_t i = 0; i < ring_count; i++)
            drain(rings[i]);
    }
    if (record_count > 0)
        qsort(records, record_count, sizeof *records, by_time);
    *count = record_count;
    return records;
}

size_t record_weight(void) {
    return every;
}
