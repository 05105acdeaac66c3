/* Finds room beside a module, and changes its code. */
#include <sys/auxv.h>
#include <sys/mman.h>

#include "libmcount/patch/patch.h"

enum { SEARCH_STEP = 8 << 20, LOWEST_ADDRESS = 1 << 20, STACK_GAP = 128 << 20 };

static uintptr_t page_below(uintptr_t address)
{
    return address & -(uintptr_t)ARCH_PAGE_SIZE;
}

static uintptr_t page_above(uintptr_t address)
{
    return page_below(address + ARCH_PAGE_SIZE - 1);
}

static struct extent extent_from(uintptr_t bias, const ElfW(Phdr) * segments, int count)
{
    struct extent extent = {.bias = bias, .segments = segments, .segment_count = count};

    for (int i = 0; i < count; i++) {
        if (segments[i].p_type != PT_LOAD)
            continue;
        if (!extent.end)
            extent.start = page_below(bias + segments[i].p_vaddr);
        extent.end = bias + segments[i].p_vaddr + segments[i].p_memsz;
    }
    return extent;
}

bool extent_read(struct extent *extent, uintptr_t start)
{
    const ElfW(Ehdr) *header = (const void *)start;

    if (!arch_is_readable(start) || !text_after((const char *)header->e_ident, ELFMAG) ||
        header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) > ARCH_PAGE_SIZE)
        return false;
    *extent = extent_from(start, (const void *)(start + header->e_phoff), header->e_phnum);
    return true;
}

struct extent_search {
    const struct link_map *map;
    struct extent *extent;
};

static int take_if_sought(struct dl_phdr_info *module, size_t size, void *context)
{
    const struct extent_search *search = context;

    (void)size;
    if (module->dlpi_name != search->map->l_name)
        return false;
    *search->extent = extent_from(module->dlpi_addr, module->dlpi_phdr, module->dlpi_phnum);
    return true;
}

/* BOLT and patchelf move the program headers, and a library's first address need not be 0. */
bool extent_find(struct extent *extent, const struct link_map *map)
{
    if (map != _r_debug.r_map && is_helper() && extent_read(extent, running_module(map).start)) {
        *extent = extent_from(map->l_addr, extent->segments, extent->segment_count);
        return true;
    }
    if (map != _r_debug.r_map)
        return extent_read(extent, map->l_addr) ||
               (!is_helper() &&
                NEXT(dl_iterate_phdr)(take_if_sought, &(struct extent_search){map, extent}));
    *extent =
        extent_from(map->l_addr, (const void *)NEXT(getauxval)(AT_PHDR), NEXT(getauxval)(AT_PHNUM));
    return true;
}

static uintptr_t map_in_reach(const struct extent *extent, uintptr_t hint, size_t size, int flags)
{
    long mapped = SYSCALL(mmap, hint, size, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    uintptr_t start = mapped;

    if (mapped < 0)
        return 0;
    if (is_in_reach(extent->start, extent->end, start, size))
        return start;
    pages_unmap(start, size);
    return 0;
}

/* Without address randomisation, the libraries are this near to the main thread's stack. */
bool is_clear_of_stack(uintptr_t address)
{
    return runtime.initial_stack - address >= STACK_GAP;
}

/* Close below the module, or where the kernel likes; else from far above, to leave the heap room.
 */
uintptr_t extent_map_near(const struct extent *extent, size_t size)
{
    uintptr_t found = 0;

    if (extent->start >= LOWEST_ADDRESS + size)
        found = map_in_reach(extent, extent->start - size, size, 0);
    /* Past what is there already. Processors predict a far jump more slowly. */
    for (size_t gap = ARCH_PAGE_SIZE;
         !found && gap <= SEARCH_STEP && extent->start >= LOWEST_ADDRESS + size + gap; gap *= 2)
        found = map_in_reach(extent, extent->start - size - gap, size, MAP_FIXED_NOREPLACE);
    for (intptr_t hint = page_below(extent->start + ARCH_JUMP_REACH - SEARCH_STEP - size);
         !found && hint >= LOWEST_ADDRESS && hint > (intptr_t)extent->end - ARCH_JUMP_REACH;
         hint -= SEARCH_STEP)
        if ((uintptr_t)hint <= extent->start || is_clear_of_stack(hint))
            found = map_in_reach(extent, hint, size, MAP_FIXED_NOREPLACE);
    if (!found)
        return 0;
    own_mapping_add(found, size, true);
    pool_note_generated(found, size);
    return found;
}

static bool is_plain_code(const ElfW(Phdr) * segment)
{
    return segment->p_type == PT_LOAD && segment->p_flags == (PF_R | PF_X);
}

static bool fits(const struct extent *extent, const struct code_edit *edit)
{
    const uint8_t *code = (const uint8_t *)extent->start + edit->offset;
    bool is_inside = false;

    for (int i = 0; i < extent->segment_count; i++) {
        const ElfW(Phdr) *segment = &extent->segments[i];
        uintptr_t offset = (uintptr_t)code - (extent->bias + segment->p_vaddr);
        bool is_data = segment->p_type == PT_LOAD && segment->p_flags & PF_W;

        is_inside |= (edit->is_semaphore ? is_data : is_plain_code(segment)) &&
                     offset < segment->p_filesz && edit->size <= segment->p_filesz - offset;
    }
    if (!is_inside || edit->size > MAX_EDIT_SIZE)
        return false;
    /* Another tracer may have raised a semaphore. */
    for (int i = 0; !edit->is_semaphore && i < edit->size; i++)
        if (code[i] != edit->before[i])
            return false;
    return true;
}

/* A policy such as SELinux's can forbid running a file's pages once they have been written. */
static void replace_with_copy(uintptr_t start, size_t size)
{
    char *copy = map_private(size);

    if (!copy)
        return;
    copy_bytes(copy, (const void *)start, size);
    __builtin___clear_cache(copy, copy + size);
    SYSCALL(mprotect, copy, size, PROT_READ | PROT_EXEC);
    own_mapping_forget((uintptr_t)copy);
    SYSCALL(mremap, copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start);
}

/* Returns whether all of the segments took it. */
static bool protect_code(const struct extent *extent, int protection)
{
    bool done = true;

    for (int i = 0; i < extent->segment_count; i++) {
        const ElfW(Phdr) *segment = &extent->segments[i];
        uintptr_t start = page_below(extent->bias + segment->p_vaddr);
        size_t size = page_above(extent->bias + segment->p_vaddr + segment->p_filesz) - start;

        if (!is_plain_code(segment) || SYSCALL(mprotect, start, size, protection) == 0)
            continue;
        done = false;
        if (protection & PROT_EXEC)
            replace_with_copy(start, size);
    }
    return done;
}

enum patch_outcome extent_edit(const struct extent *extent, const struct code_edit *edits,
                               size_t count)
{
    bool is_writable;

    /* All are checked first: a debugger's breakpoint, say, leaves the whole module as it is. */
    for (size_t i = 0; i < count; i++)
        if (!fits(extent, &edits[i]))
            return PATCH_CODE_DIFFERS;
    is_writable = protect_code(extent, PROT_READ | PROT_WRITE);
    for (size_t i = 0; is_writable && i < count; i++) {
        char *code = (char *)extent->start + edits[i].offset;

        if (edits[i].is_semaphore)
            ++*(uint16_t *)code;
        else
            copy_bytes(code, edits[i].after, edits[i].size);
        __builtin___clear_cache(code, code + edits[i].size);
    }
    protect_code(extent, PROT_READ | PROT_EXEC);
    return is_writable ? PATCH_APPLIED : PATCH_NOT_ALLOWED;
}

/* The program is too far from the runtime for a jump. */
static bool needs_veneer(const struct extent *extent, struct system_call call)
{
    return call.between || extent->start == runtime.program_start;
}

bool extent_divert(const struct extent *extent, const struct system_calls *calls,
                   call_handler_t *handler, call_handler_t *before_any)
{
    struct code_edit edits[MAX_DIVERTED_CALLS];
    uint8_t *veneers = NULL;

    if (calls->count > MAX_DIVERTED_CALLS)
        return false;
    for (size_t i = 0; i < calls->count; i++) {
        struct system_call site = calls->items[i];
        bool has_veneer = needs_veneer(extent, site);

        if (has_veneer && !veneers &&
            !(veneers = (uint8_t *)extent_map_near(extent, ARCH_PAGE_SIZE)))
            return false;
        edits[i] = (struct code_edit){.offset = site.offset};
        if (site.offset >= extent->end - extent->start ||
            !arch_divert_system_call((const uint8_t *)extent->start + site.offset, site,
                                     site.number == ANY_SYSTEM_CALL ? before_any : handler,
                                     has_veneer ? veneers + i * VENEER_SIZE : NULL, &edits[i]))
            return false;
    }
    if (veneers && SYSCALL(mprotect, veneers, ARCH_PAGE_SIZE, PROT_READ | PROT_EXEC))
        return false;
    return extent_edit(extent, edits, calls->count) == PATCH_APPLIED;
}

static int protection_at(const struct extent *extent, uintptr_t address)
{
    int protection = PROT_NONE;

    for (const ElfW(Phdr) *each = extent->segments; each < extent->segments + extent->segment_count;
         each++) {
        uintptr_t start = extent->bias + each->p_vaddr, end = start + each->p_memsz;

        if (each->p_type == PT_GNU_RELRO && address >= page_below(start) &&
            address < page_below(end))
            return PROT_READ;
        if (each->p_type == PT_LOAD && address >= start && address < end)
            protection = PROT_READ | (each->p_flags & PF_W ? PROT_WRITE : 0) |
                         (each->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return protection;
}

/* The program may have made the page writable, and must then find it so afterwards. */
bool module_store(uintptr_t start, uintptr_t *place, uintptr_t value)
{
    uintptr_t page = page_below((uintptr_t)place);
    bool is_writable =
        SYSCALL(madvise, page, ARCH_PAGE_SIZE, MADV_POPULATE_WRITE) == 0 && !is_emulated();
    struct extent extent;
    int protection = PROT_NONE;

    /* Its segments are counted from its first address, which need not be 0. */
    if (extent_read(&extent, start))
        protection = protection_at(&extent, (uintptr_t)place - start + extent.start);
    if (!is_writable &&
        (!protection || SYSCALL(mprotect, page, ARCH_PAGE_SIZE, protection | PROT_WRITE)))
        return false;
    shared_store(place, value);
    __builtin___clear_cache((char *)place, (char *)(place + 1));
    if (!is_writable)
        SYSCALL(mprotect, page, ARCH_PAGE_SIZE, protection);
    return true;
}

bool may_make_code(void)
{
    void *page = map_private(ARCH_PAGE_SIZE);
    bool allowed = page && SYSCALL(mprotect, page, ARCH_PAGE_SIZE, PROT_READ | PROT_EXEC) == 0;

    if (page)
        pages_unmap((uintptr_t)page, ARCH_PAGE_SIZE);
    return allowed;
}
