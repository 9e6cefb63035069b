/* Follows what each process has mapped, and unwinds its samples with libdw. */
#include "sample.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_FRAMES = 128, MOST_OPEN = 16 };

struct process {
    uint32_t pid;
    const struct mapping **mappings;
    size_t mapping_count, reported;
    Dwfl *dwfl;
    bool is_attached;
};

static void *processes;
static struct process *opened[MOST_OPEN]; /* each holds its files open */
static const struct sample *current;

static int by_pid(const void *first, const void *second) {
    const struct process *a = first, *b = second;
    return (a->pid > b->pid) - (a->pid < b->pid);
}

static struct process *process_of(uint32_t pid) {
    struct process wanted = {.pid = pid}, **found = tfind(&wanted, &processes, by_pid);
    if (found)
        return *found;
    struct process *added = allocate(NULL, sizeof *added);
    *added = wanted;
    tsearch(added, &processes, by_pid);
    return added;
}

static void close_files(struct process *process) {
    dwfl_end(process->dwfl);
    process->dwfl = NULL;
    process->reported = process->is_attached = 0;
}

static void add_mapping(struct process *process, const struct mapping *mapping) {
    process->mappings =
        allocate(process->mappings, (process->mapping_count + 1) * sizeof(struct mapping *));
    process->mappings[process->mapping_count++] = mapping;
}

void stacks_follow(const struct perf_event_header *header) {
    const struct task *task = (const struct task *)header;
    bool is_fork = header->type == PERF_RECORD_FORK && task->pid != task->parent;
    if (header->type == PERF_RECORD_MMAP) {
        add_mapping(process_of(task->pid), (const struct mapping *)header);
    } else if (is_fork ||
               (header->type == PERF_RECORD_COMM && header->misc & PERF_RECORD_MISC_COMM_EXEC)) {
        struct process *process = process_of(task->pid),
                       *parent = is_fork ? process_of(task->parent) : NULL;
        close_files(process);
        process->mapping_count = 0;
        for (size_t i = 0; parent && i < parent->mapping_count; i++)
            add_mapping(process, parent->mappings[i]);
    }
}

/* A linker may put a segment at another distance in memory than in the file. */
static void report(Dwfl *dwfl, const struct mapping *mapping) {
    int file = mapping->path[0] == '/' ? open(mapping->path, O_RDONLY | O_CLOEXEC) : -1;
    Elf *elf = file < 0 ? NULL : elf_begin(file, ELF_C_READ_MMAP, NULL);
    GElf_Phdr segment;
    for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++) {
        bool is_mapped = segment.p_offset < mapping->offset + mapping->size &&
                         mapping->offset < segment.p_offset + segment.p_filesz;
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X && is_mapped) {
            GElf_Addr bias = mapping->start - mapping->offset + segment.p_offset - segment.p_vaddr;
            dwfl_report_elf(dwfl, mapping->path, mapping->path, -1, bias, true);
            break;
        }
    }
    elf_end(elf);
    if (file >= 0)
        close(file);
}

static pid_t no_thread(Dwfl *dwfl, void *argument, void **thread) {
    (void)dwfl, (void)argument, (void)thread;
    return 0;
}

static bool any_thread(Dwfl *dwfl, pid_t id, void *argument, void **thread) {
    (void)dwfl, (void)id;
    *thread = argument;
    return true;
}

static bool read_stack(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *argument) {
    (void)dwfl, (void)argument;
    uint64_t offset = address - current->registers[STACK_POINTER];
    /* A register that was just restored lies below the stack pointer, and is of no use. */
    *word = 0;
    if (offset < current->stack_size && current->stack_size - offset >= sizeof *word)
        memcpy(word, current->stack + offset, sizeof *word);
    return true;
}

static bool set_registers(Dwfl_Thread *thread, void *argument) {
    (void)argument;
    static const int places[] = DWARF_REGISTERS;
    enum { COUNT = sizeof places / sizeof places[0] };
    Dwarf_Word values[COUNT];
    for (int i = 0; i < COUNT; i++)
        values[i] = current->registers[places[i]];
    dwfl_thread_state_register_pc(thread, current->registers[PROGRAM_COUNTER]);
    return dwfl_thread_state_registers(thread, 0, COUNT, values);
}

static void bring_up_to_date(struct process *process) {
    static const Dwfl_Callbacks files = {.find_elf = dwfl_build_id_find_elf,
                                         .find_debuginfo = dwfl_standard_find_debuginfo};
    static const Dwfl_Thread_Callbacks threads = {.next_thread = no_thread,
                                                  .get_thread = any_thread,
                                                  .memory_read = read_stack,
                                                  .set_initial_registers = set_registers};
    static size_t turn;
    if (!process->dwfl) {
        struct process **slot = &opened[turn++ % MOST_OPEN];
        if (*slot)
            close_files(*slot);
        *slot = process;
        process->dwfl = dwfl_begin(&files);
    }
    if (process->dwfl && process->reported < process->mapping_count) {
        dwfl_report_begin_add(process->dwfl);
        while (process->reported < process->mapping_count)
            report(process->dwfl, process->mappings[process->reported++]);
        dwfl_report_end(process->dwfl, NULL, NULL);
        process->is_attached =
            process->is_attached ||
            dwfl_attach_state(process->dwfl, NULL, (pid_t)process->pid, &threads, process);
    }
}

struct walk {
    const struct process *process;
    FILE *out;
    int depth;
};

/* Returns whether the address lies in a file, so that its caller can be found. */
static bool write_frame(struct walk *walk, uint64_t address) {
    const struct process *process = walk->process;
    const struct mapping *mapping = NULL;
    for (size_t i = 0; i < process->mapping_count; i++) {
        if (address - process->mappings[i]->start < process->mappings[i]->size)
            mapping = process->mappings[i];
    }
    Dwfl_Module *module =
        mapping && mapping->path[0] == '/' ? dwfl_addrmodule(process->dwfl, address) : NULL;
    if (module)
        (void)fputs(symbols_at(module, address), walk->out);
    else if (walk->depth == 0)
        (void)fprintf(walk->out, "\t%s",
                      mapping && mapping->path[0] == '[' ? mapping->path : "[unknown]");
    walk->depth++;
    return module != NULL;
}

static int visit(Dwfl_Frame *frame, void *argument) {
    struct walk *walk = argument;
    Dwarf_Addr address;
    /* A return address may lie just past the function that made the call. */
    bool goes_on =
        dwfl_frame_pc(frame, &address, NULL) && write_frame(walk, address - (walk->depth > 0));
    return goes_on && walk->depth < MOST_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

void stacks_write(const struct sample *sample, FILE *out) {
    struct process *process = process_of(sample->pid);
    struct walk walk = {process, out, 0};
    bring_up_to_date(process);
    current = sample;
    (void)fprintf(out, "%.6f %zu", (double)sample->time / 1e9, record_weight());
    if ((sample->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
        (void)fputs("\t[kernel]", out);
    if (sample->has_registers && process->is_attached)
        dwfl_getthread_frames(process->dwfl, (pid_t)sample->tid, visit, &walk);
    if (walk.depth == 0)
        write_frame(&walk, sample->address);
    (void)fputc('\n', out);
}
