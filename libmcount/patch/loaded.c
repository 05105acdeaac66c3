/* The loader's lists of modules: reading them, and making generated code seem a part of them. */
#include "libmcount/patch/patch.h"

/* A program that names _r_debug has a copy of it, which the loader does not keep up to date. */
const struct r_debug *loader_state(void)
{
    const struct r_debug *state = (const void *)dynamic_number(_r_debug.r_map, DT_DEBUG);

    return state ? state : &_r_debug;
}

const struct r_debug *next_namespace(const struct r_debug *state)
{
    const struct r_debug_extended *longer = (const struct r_debug_extended *)state;

    /* The loader raises the version with the second namespace. */
    return loader_state()->r_version > 1 ? (const struct r_debug *)longer->r_next : NULL;
}

struct module running_module(const struct link_map *map)
{
    struct dl_find_object found;

    if (NEXT(_dl_find_object)(map->l_ld, &found) || found.dlfo_link_map != map ||
        !arch_is_readable((uintptr_t)map->l_ld))
        return (struct module){0};
    /* The loader gives a program with gaps between its segments one range for each segment. */
    return (struct module){map == _r_debug.r_map ? runtime.program_start
                                                 : (uintptr_t)found.dlfo_map_start,
                           (uintptr_t)found.dlfo_map_end, 0, is_permanent(map)};
}

bool running_change_add(struct running_change change)
{
    if (!ftr_injection.changes) {
        static struct running_change *room;

        room = room ?: map_private(MAX_RUNNING_CHANGES * sizeof change);
        ftr_injection.changes = (uintptr_t)room;
    }
    if (!ftr_injection.changes || ftr_injection.change_count == MAX_RUNNING_CHANGES)
        return false;
    ((struct running_change *)ftr_injection.changes)[ftr_injection.change_count++] = change;
    return true;
}

bool describe_object(struct dl_find_object *found, const struct link_map *map, uintptr_t start,
                     size_t size, const void *unwind_table)
{
    found->dlfo_flags = 0;
    found->dlfo_map_start = (void *)start;
    found->dlfo_map_end = (void *)(start + size);
    found->dlfo_link_map = (struct link_map *)map;
    found->dlfo_eh_frame = (void *)unwind_table;
    return true;
}

ElfW(Phdr) code_segment(size_t offset, size_t size)
{
    return (ElfW(Phdr)){PT_LOAD, PF_R | PF_X, .p_vaddr = offset, .p_memsz = size};
}

ElfW(Phdr) unwind_segment(size_t offset, size_t size)
{
    return (ElfW(Phdr)){PT_GNU_EH_FRAME, PF_R, .p_vaddr = offset, .p_memsz = size};
}

void generated_code_describe(struct generated_code *code, size_t size, size_t unwind_table)
{
    code->segments[0] = code_segment(0, size);
    code->segments[1] = unwind_segment(unwind_table, size - unwind_table);
}

/* Without the members that count loads, an unwinder leaves these out of its cache. */
int show_as_module(module_visitor_t *visit, void *context, uintptr_t start,
                   const ElfW(Phdr) * segments, int count)
{
    struct dl_phdr_info module = {
        .dlpi_addr = start, .dlpi_name = runtime.path, .dlpi_phdr = segments, .dlpi_phnum = count};

    return visit(&module, offsetof(struct dl_phdr_info, dlpi_adds), context);
}
