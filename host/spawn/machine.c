/* Counters that the kernel keeps only for the whole machine: CPUs, a block device, the network. */
#include "spawn.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SECTOR_BYTES = 512 }; /* in these statistics, whatever the device's own sector size */

static int cpus = -1, network = -1, device = -1;
static bool wanted;

void machine_begin(const struct request *request) {
    wanted = request->counters;
    if (wanted && cpus < 0)
        cpus = open("/proc/stat", O_RDONLY | O_CLOEXEC);
    if (wanted && network < 0)
        network = open("/proc/net/dev", O_RDONLY | O_CLOEXEC);
    if (wanted && request->device)
        device = open(request->device, O_RDONLY | O_CLOEXEC);
}

void machine_end(void) {
    if (device >= 0)
        close(device);
    device = -1;
}

static void read_cpus(struct counts *counts) {
    enum { IDLE = 4, IO_WAIT, FIELDS = 9 }; /* the CPU's number, then user time to stolen time */
    for (const char *line = read_again(cpus); line && (line = strstr(line + 1, "\ncpu"));) {
        double field[FIELDS], all = 0;
        if (read_numbers(line + strlen("\ncpu"), field, FIELDS) < FIELDS || field[0] >= MAX_CPUS)
            return;
        for (int i = 1; i < FIELDS; i++)
            all += field[i];
        int slot = FIRST_CPU + CPU_PARTS * (int)field[0];
        counts->of[slot + CPU_BUSY_TICKS] = all - field[IDLE] - field[IO_WAIT];
        counts->of[slot + CPU_ALL_TICKS] = all;
    }
}

static void read_device(struct counts *counts) {
    enum { READS, READ_SECTORS = 2, WRITES = 4, WRITE_SECTORS = 6, BUSY_MS = 9, FIELDS };
    double field[FIELDS];
    if (device < 0 || read_numbers(read_again(device), field, FIELDS) < FIELDS)
        return;
    counts->of[DEVICE_READS] = field[READS];
    counts->of[DEVICE_WRITES] = field[WRITES];
    counts->of[DEVICE_READ_BYTES] = field[READ_SECTORS] * SECTOR_BYTES;
    counts->of[DEVICE_WRITE_BYTES] = field[WRITE_SECTORS] * SECTOR_BYTES;
    counts->of[DEVICE_BUSY_MS] = field[BUSY_MS];
}

static void read_network(struct counts *counts) {
    enum { RECEIVED, SENT = 8, FIELDS };
    char text[4096];
    double received = 0, sent = 0;
    /* The kernel hands this file out a page at a time, in whole lines. */
    off_t offset = 0;
    for (ssize_t size; (size = pread(network, text, sizeof text - 1, offset)) > 0;) {
        text[size] = '\0';
        char *last_line_end = strrchr(text, '\n');
        if (!last_line_end)
            break;
        last_line_end[1] = '\0';
        offset += last_line_end + 1 - text;
        for (const char *at = text; (at = strchr(at + 1, ':'));) {
            double field[FIELDS];
            if (read_numbers(at + 1, field, FIELDS) < FIELDS)
                continue;
            received += field[RECEIVED];
            sent += field[SENT];
        }
        if (size < (ssize_t)sizeof text / 2)
            break;
    }
    if (offset > 0) {
        counts->of[NETWORK_RECEIVED_BYTES] = received;
        counts->of[NETWORK_SENT_BYTES] = sent;
    }
}

void machine_read(struct counts *counts, bool with_cpus) {
    for (int i = DEVICE_READS; i < FIRST_EVENT; i++)
        counts->of[i] = NAN;
    for (int i = FIRST_CPU; i < COUNTERS; i++)
        counts->of[i] = NAN;
    if (!wanted)
        return;
    if (with_cpus)
        read_cpus(counts);
    read_device(counts);
    read_network(counts);
}
