/* Names the functions at an address: those that were inlined there, and the one that holds them. */
#include "sample.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

/* Processes load the same files at different addresses, so this is by file and offset. */
struct place {
    uint64_t offset;
    char *path, *frames;
};

static int by_place(const void *first, const void *second) {
    const struct place *a = first, *b = second;
    return a->offset != b->offset ? (a->offset > b->offset) - (a->offset < b->offset)
                                  : strcmp(a->path, b->path);
}

static const char *text_of(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* clang writes no table of its units' addresses. */
static Dwarf_Die *unit_at(Dwfl_Module *module, uint64_t address, Dwarf_Addr *bias) {
    Dwarf_Die *unit = dwfl_module_addrdie(module, address, bias);
    if (unit && dwarf_haspc(unit, address - *bias) > 0)
        return unit;
    for (unit = NULL; (unit = dwfl_module_nextcu(module, unit, bias)) &&
                      dwarf_haspc(unit, address - *bias) <= 0;)
        continue;
    return unit;
}

/* Not dwarf_decl_file, which in elfutils 0.188 knows no file 0, where DWARF 5 has the unit's own.
 */
static const char *file_of(Dwarf_Die *function) {
    Dwarf_Attribute attribute;
    Dwarf_Word index;
    Dwarf_Die unit;
    Dwarf_Files *files;
    size_t count;
    bool is_known =
        dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_file, &attribute), &index) == 0 &&
        dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) &&
        dwarf_getsrcfiles(&unit, &files, &count) == 0 && index < count;
    return is_known ? dwarf_filesrc(files, index, NULL, NULL) : NULL;
}

/* Writes the functions within a scope that hold the address, innermost first. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as scopes are nested
static bool write_within(Dwarf_Die *scope, Dwarf_Addr address, const char *folder, FILE *out) {
    Dwarf_Die child;
    for (int is_over = dwarf_child(scope, &child); !is_over;
         is_over = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child), line = 0;
        bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        bool holds =
            (is_function || tag == DW_TAG_lexical_block) && dwarf_haspc(&child, address) > 0;
        bool has_inner =
            (holds || tag == DW_TAG_namespace) && write_within(&child, address, folder, out);
        const char *linked = holds && is_function ? text_of(&child, DW_AT_linkage_name) : NULL;
        const char *name = holds && is_function && !linked ? text_of(&child, DW_AT_name) : linked;
        if (name) {
            const char *file = file_of(&child);
            (void)fprintf(out, "\t%s", name);
            if (file && dwarf_decl_line(&child, &line) == 0)
                (void)fprintf(out, " (%s%s%s:%d)", file[0] == '/' ? "" : folder,
                              file[0] == '/' ? "" : "/", file, line);
        }
        if (name || has_inner)
            return true;
    }
    return false;
}

/* The system's libraries may have debug information too, which takes longer to read than a run. */
static bool is_of_system(const char *path) {
    return !strncmp(path, "/usr/lib", 8) || !strncmp(path, "/lib", 4);
}

static char *describe(Dwfl_Module *module, const char *path, uint64_t address) {
    char *frames = NULL;
    size_t size;
    FILE *out = open_memstream(&frames, &size);
    if (!out)
        return NULL;
    Dwarf_Addr bias;
    Dwarf_Die *unit = is_of_system(path) ? NULL : unit_at(module, address, &bias);
    const char *folder = unit ? text_of(unit, DW_AT_comp_dir) : NULL;
    if (!unit || !write_within(unit, address - bias, folder ? folder : ".", out)) {
        GElf_Off offset;
        GElf_Sym symbol;
        const char *name =
            dwfl_module_addrinfo(module, address, &offset, &symbol, NULL, NULL, NULL);
        if (name && offset < symbol.st_size)
            (void)fprintf(out, "\t%s", name);
        else
            (void)fprintf(out, "\t[%s]", path);
    }
    (void)fclose(out);
    return frames;
}

const char *symbols_at(Dwfl_Module *module, uint64_t address) {
    static void *places;
    Dwarf_Addr start;
    const char *path = dwfl_module_info(module, NULL, &start, NULL, NULL, NULL, NULL, NULL);
    struct place wanted = {address - start, (char *)path, NULL};
    struct place **found = tfind(&wanted, &places, by_place), *place = found ? *found : NULL;
    if (!place) {
        place = allocate(NULL, sizeof *place);
        *place = (struct place){wanted.offset,
                                memcpy(allocate(NULL, strlen(path) + 1), path, strlen(path) + 1),
                                describe(module, path, address)};
        tsearch(place, &places, by_place);
    }
    return place->frames ? place->frames : "";
}
