/*
 * Changes code that threads may be running, by one store at a time.
 *
 * No thread can be inside a patch's jump, so one store can put the function's own bytes back. But
 * then a thread may stop between two of those instructions, for any length of time, and all bytes
 * but the first must stay as they are. So the patch returns as a change of that byte alone, and a
 * *landing pad* at the place where such a jump happens to lead goes on to the trampoline.
 */
#include <sys/mman.h>

#include "libmcount/patch/patch.h"

/* Each takes a mapping, of which a process may have only 65,530. */
enum { MOST_PAD_PAGES = 2048 };
/* Around a position-dependent program, any address may be one that it maps by MAP_FIXED. */
#define LOWEST_PAD (INT64_C(1) << 32)

static uintptr_t open_page;
static bool was_writable;
/* The pages as one module at LOWEST_PAD, since a program may do much for each that it is shown. */
static struct {
    ElfW(Phdr) unwind_table;
    ElfW(Phdr) pages[MOST_PAD_PAGES];
} * pad_segments;
static uint32_t pad_page_count;

void live_code_close(void)
{
    /* First, for the sake of a child that is forked now. */
    uintptr_t page = shared_swap(&open_page, 0);

    if (page && !was_writable)
        SYSCALL(mprotect, page, ARCH_PAGE_SIZE, PROT_READ | PROT_EXEC);
}

/* The page stays executable throughout, since other threads may be running on it. */
static bool open_for_writing(uintptr_t page)
{
    live_code_close();
    /* A program that has made its own code writable must find it so afterwards. */
    was_writable = SYSCALL(madvise, page, ARCH_PAGE_SIZE, MADV_POPULATE_WRITE) == 0;
    /* Where the advice is refused even for our own data, there is no telling. */
    if (!was_writable && SYSCALL(madvise, &ftr_process, ARCH_PAGE_SIZE, MADV_POPULATE_WRITE))
        return false;
    if (was_writable && is_emulated()) {
        /* The emulator checks a buffer before the descriptor. Without its word, leave the code. */
        if (SYSCALL(read, -1, page, 1) != -EFAULT)
            return false;
        was_writable = false;
    }
    if (!was_writable &&
        SYSCALL(mprotect, page, ARCH_PAGE_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC))
        return false;
    open_page = page;
    return true;
}

bool live_code_store(uintptr_t place, const void *bytes, size_t size)
{
    uintptr_t page = place & -ARCH_PAGE_SIZE;

    if (page != open_page && !open_for_writing(page))
        return false;
    arch_store_code((uint8_t *)place, bytes, size);
    return true;
}

bool has_bytes(uintptr_t place, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (((const uint8_t *)place)[i] != bytes[i])
            return false;
    return true;
}

static bool is_pad_page(uintptr_t page)
{
    for (uint32_t i = shared_load(&pad_page_count); i-- > 0;)
        if (pad_segments->pages[i].p_vaddr == page - LOWEST_PAD)
            return true;
    return false;
}

bool landing_pad_find_object(void *address, struct dl_find_object *found)
{
    uintptr_t page = (uintptr_t)address & -ARCH_PAGE_SIZE;

    return is_pad_page(page) &&
           describe_object(found, own_module(), page, ARCH_PAGE_SIZE, arch_unwind_table(false));
}

int landing_pads_show(module_visitor_t *visit, void *context)
{
    uint32_t count = shared_load(&pad_page_count);

    return count ? show_as_module(visit, context, LOWEST_PAD, (const void *)pad_segments, 1 + count)
                 : 0;
}

static bool has_room_for_pad_page(void)
{
    if (!pad_segments && (pad_segments = map_private(sizeof *pad_segments)))
        pad_segments->unwind_table = unwind_segment(
            (uintptr_t)arch_unwind_table(false) - LOWEST_PAD, BARE_UNWIND_HEADER_SIZE);
    return pad_segments && pad_page_count < MOST_PAD_PAGES;
}

static bool claim_pad_page(uintptr_t page)
{
    long mapped;

    if (is_pad_page(page))
        return arch_is_readable(page);
    if ((intptr_t)page < LOWEST_PAD || !is_clear_of_stack(page) || !has_room_for_pad_page())
        return false;
    mapped = SYSCALL(mmap, page, ARCH_PAGE_SIZE, PROT_READ | PROT_EXEC,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    /* An old kernel takes the address for a hint. */
    if (mapped > 0 && (uintptr_t)mapped != page)
        pages_unmap(mapped, ARCH_PAGE_SIZE);
    if ((uintptr_t)mapped != page)
        return false;
    own_mapping_add(page, ARCH_PAGE_SIZE, true);
    pool_note_generated(page, ARCH_PAGE_SIZE);
    pad_segments->pages[pad_page_count] = code_segment(page - LOWEST_PAD, ARCH_PAGE_SIZE);
    shared_store(&pad_page_count, pad_page_count + 1);
    return true;
}

/* Nothing runs a pad until it is whole. */
bool landing_pad_place(uintptr_t pad, const uint8_t *code, size_t size)
{
    /* Another pad may end in this many zeros, but none starts with one. */
    enum { MOST_ZEROS = 4 };
    static const uint8_t unused[MOST_ZEROS + LARGEST_PAD];
    uintptr_t page = pad & -ARCH_PAGE_SIZE;
    uintptr_t first = pad - page < MOST_ZEROS ? page : pad - MOST_ZEROS;

    if (!pad || pad - page > ARCH_PAGE_SIZE - size || !claim_pad_page(page))
        return false;
    if (has_bytes(pad, code, size))
        return true;
    if (!has_bytes(first, unused, pad + size - first))
        return false;
    for (size_t i = 0; i < size; i++)
        if (!live_code_store(pad + i, code + i, 1))
            return false;
    return true;
}

static bool make_landing_pad(uintptr_t code, const struct code_edit *edit)
{
    uint8_t jump[MAX_EDIT_SIZE];

    return landing_pad_place(arch_landing(code, edit, jump), jump, sizeof jump);
}

static bool is_made(uintptr_t code, const struct code_edit *edit)
{
    return has_bytes(code, edit->after, edit->size) ||
           (edit->kind == EDIT_BY_LANDING && has_bytes(code, edit->after, 1) &&
            has_bytes(code + 1, edit->before + 1, edit->size - 1));
}

static bool can_be_made_again(uintptr_t code, const struct code_edit *edit)
{
    return edit->kind == EDIT_WHOLE ||
           (edit->kind == EDIT_BY_LANDING && make_landing_pad(code, edit));
}

/* Both store only over the bytes that they expect, so a debugger's breakpoint stays. */
void edit_undo(uintptr_t module_start, const struct code_edit *edit, enum undoing reason)
{
    uintptr_t code = module_start + edit->offset;

    if (edit->kind >= (reason == UNDO_AT_END ? EDIT_UNTIL_END : EDIT_ONE_WAY) &&
        is_made(code, edit) && (reason != UNDO_WHILE_OFF || can_be_made_again(code, edit)))
        live_code_store(code, edit->before, edit->size);
}

bool edit_redo(uintptr_t module_start, const struct code_edit *edit)
{
    uintptr_t code = module_start + edit->offset;

    return !has_bytes(code, edit->before, edit->size) ||
           (can_be_made_again(code, edit) &&
            live_code_store(code, edit->after, edit->kind == EDIT_WHOLE ? edit->size : 1));
}
