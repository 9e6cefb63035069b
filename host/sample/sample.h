/* bench-sample runs a command, and writes the call stack of each of its threads at even steps of
 * their CPU time. It needs no rights where perf_event_paranoid is at most 2. */
#ifndef BENCH_SAMPLE_H
#define BENCH_SAMPLE_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

/* The registers that the kernel is asked for, and the place of each of DWARF's among them. */
#if defined(__x86_64__)
#define REGISTER_MASK 0xff01ffULL
#define DWARF_REGISTERS                                                                            \
    { 0, 3, 2, 1, 4, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 16, 8 }
enum { REGISTERS = 17, STACK_POINTER = 7, PROGRAM_COUNTER = 8 };
#elif defined(__aarch64__)
#define REGISTER_MASK 0x1ffffffffULL
#define DWARF_REGISTERS                                                                            \
    {                                                                                              \
        0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24,  \
            25, 26, 27, 28, 29, 30, 31                                                             \
    }
enum { REGISTERS = 33, STACK_POINTER = 31, PROGRAM_COUNTER = 32 };
#else /* only the function that is running, without its callers */
#define REGISTER_MASK 0ULL
#define DWARF_REGISTERS                                                                            \
    { 0 }
enum { REGISTERS = 1, STACK_POINTER = 0, PROGRAM_COUNTER = 0 };
#endif

/* The kernel's records, for the fields that record.c asks for. */
struct sample {
    struct perf_event_header header;
    uint64_t address;
    uint32_t pid, tid;
    uint64_t time, has_registers, registers[REGISTERS], stack_size;
    unsigned char stack[];
};
struct mapping {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t start, size, offset;
    char path[];
};
struct task {
    struct perf_event_header header;
    uint32_t pid, parent;
};

struct record {
    uint64_t time;
    struct perf_event_header *header;
};

/* record.c */
bool record_begin(pid_t child, uint64_t period_ns);
/* Until the child has ended, with that status. The records are in the order of their times. */
struct record *record_until_exit(pid_t child, int *status, size_t *count);

/* How many periods each sample stands for. */
size_t record_weight(void);

/* stacks.c */
void stacks_follow(const struct perf_event_header *header);
void stacks_write(const struct sample *sample, FILE *out);

/* symbols.c */
struct Dwfl_Module;
const char *symbols_at(struct Dwfl_Module *module, uint64_t address);

void *allocate(void *old, size_t size);

#endif
