#include "cmd/record/inject/running_changes.h"

#include "cmd/record/host/timebase.h"
#include "cpu.h"
#include "utils/base/units.h"

/* In one pause. That is time for a thousand pages or so. */
#define EDITING_NS (3 * NS_PER_MS)

enum { MOST_EDITS = 1 << 24 };

static uint64_t address_of(const struct code_write *write)
{
    return write->order / 2;
}

static bool is_undoing(const struct code_write *write)
{
    return write->order % 2 == 0;
}

/* An edit may have been made again by its first byte alone: see libmcount/patch/live_code.c. */
static bool finds_its_bytes(const struct code_write *write, const uint8_t *code)
{
    const struct code_edit *edit = &write->edit;

    if (!is_undoing(write))
        return memcmp(code, edit->before, edit->size) == 0;
    return memcmp(code, edit->after, edit->size) == 0 ||
           (edit->kind == EDIT_BY_LANDING && *code == *edit->after &&
            memcmp(code + 1, edit->before + 1, edit->size - 1) == 0);
}

enum { LEAST_PAGE_SIZE = 4096 };

/* The writes that start in one page, with the bytes that they cover. */
struct page_of_writes {
    const struct code_write *first;
    const struct code_write *end;
    uint64_t start;
    size_t size;
    bool is_read;
    uint8_t code[LEAST_PAGE_SIZE + MAX_EDIT_SIZE];
};

static bool read_next_page(const struct running_changes *changes, const struct remote *remote,
                           struct page_of_writes *page)
{
    const struct code_write *last = changes->writes.items + changes->writes.count;

    page->first = page->end = page->end ?: changes->writes.items;
    if (!page->first || page->first == last)
        return false;
    page->start = address_of(page->first);
    for (page->size = 0; page->end < last &&
                         address_of(page->end) / LEAST_PAGE_SIZE == page->start / LEAST_PAGE_SIZE;
         page->end++)
        page->size = MAX(page->size, address_of(page->end) + page->end->edit.size - page->start);
    page->is_read = remote_read(remote, page->start, page->code, page->size);
    return true;
}

static void add_writes(struct running_changes *changes, const struct remote *remote,
                       const struct running_change *change)
{
    size_t count = MIN(change->edit_count, MOST_EDITS);
    AUTO_FREE struct code_edit *edits = allocate(count + 1, sizeof *edits);

    if (!remote_read(remote, change->edits, edits, count * sizeof *edits))
        return;
    for (size_t i = 0; i < count; i++)
        if (edits[i].size && edits[i].size <= MAX_EDIT_SIZE)
            array_add(&changes->writes,
                      {2 * (change->place + edits[i].offset) + (change->kind == CHANGE_APPLY_SET),
                       edits[i]});
}

static void drop_undone(struct running_changes *changes, const struct remote *remote)
{
    struct page_of_writes page = {0};
    size_t kept = 0;

    while (read_next_page(changes, remote, &page))
        for (const struct code_write *write = page.first; write < page.end; write++)
            if (page.is_read && finds_its_bytes(write, page.code + address_of(write) - page.start))
                changes->writes.items[kept++] = *write;
    changes->writes.count = kept;
}

void running_changes_read(struct running_changes *changes, const struct remote *remote,
                          const struct injection *injection)
{
    *changes = (struct running_changes){0};
    array_extend(&changes->all, MIN(injection->change_count, MAX_RUNNING_CHANGES));
    if (!remote_read(remote, injection->changes, changes->all.items,
                     changes->all.count * sizeof *changes->all.items))
        changes->all.count = 0;
    array_for_each(change, &changes->all)
        if (change->kind != CHANGE_WORD)
            add_writes(changes, remote, change);
    array_sort_by(&changes->writes, order);
    if (injection->stage == COPY_UNDONE)
        drop_undone(changes, remote);
}

void running_changes_free(struct running_changes *changes)
{
    array_free(&changes->all);
    array_free(&changes->writes);
}

void running_changes_prepare_pages(const struct running_changes *changes,
                                   const struct remote *remote)
{
    for (struct page_of_writes page = {0}; read_next_page(changes, remote, &page);)
        if (page.is_read)
            remote_write(remote, page.start, page.code, 1);
}

/* 0 unless the set has moved the instruction. */
static uint64_t copy_of(const struct running_change *change, const struct patcher *patcher,
                        uint64_t address)
{
    const struct patch_set *set =
        change->kind == CHANGE_APPLY_SET && change->set < patcher->sets.count
            ? patcher->sets.items[change->set]
            : NULL;
    const struct moved_instruction *moved =
        set ? array_at_or_below(&set->image.moves, original, address - change->place) : NULL;

    return moved && moved->original == address - change->place ? change->value + moved->copy : 0;
}

bool running_changes_move_threads(const struct running_changes *changes, const struct pause *pause,
                                  const struct patcher *patcher, const resume_points_t *points)
{
    array_for_each(change, &changes->all) {
        if (change->kind != CHANGE_APPLY_SET)
            continue;
        array_for_each(point, points) {
            uint64_t copy = copy_of(change, patcher, point->address);

            if (copy && !resume_point_move(pause, point, copy))
                return false;
        }
    }
    return true;
}

static void write_page(struct running_changes *changes, const struct remote *remote,
                       struct page_of_writes *page)
{
    size_t made = 0, wanted = 0;

    for (const struct code_write *write = page->first; write < page->end; write++) {
        uint8_t *code = page->code + address_of(write) - page->start;

        wanted += !is_undoing(write);
        if (!page->is_read || !finds_its_bytes(write, code))
            continue;
        memcpy(code, is_undoing(write) ? write->edit.before : write->edit.after, write->edit.size);
        made += !is_undoing(write);
    }
    if (!page->is_read || !remote_write(remote, page->start, page->code, page->size))
        made = 0;
    changes->refused += wanted - made;
}

bool running_changes_edit_some(struct running_changes *changes, const struct remote *remote)
{
    uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + EDITING_NS;
    struct page_of_writes page = {.end =
                                      changes->made ? changes->writes.items + changes->made : NULL};

    while (clock_ns(CLOCK_MONOTONIC) < end_ns && read_next_page(changes, remote, &page)) {
        write_page(changes, remote, &page);
        changes->made = page.end - changes->writes.items;
    }
    return changes->made == changes->writes.count;
}

static bool point_to_hook(const struct running_change *change, const struct remote *remote,
                          uint64_t hook)
{
    size_t count = MIN(change->hook_count, MOST_EDITS);
    AUTO_FREE uint64_t *pointers = allocate(count + 1, sizeof *pointers);

    for (size_t i = 0; i < count; i++)
        pointers[i] = hook;
    return remote_write(remote, change->value, pointers, count * sizeof *pointers);
}

bool running_changes_switch_on(const struct running_changes *changes, const struct remote *remote,
                               const struct injection *injection)
{
    array_for_each(change, &changes->all)
        if (change->kind == CHANGE_WORD
                ? !remote_write(remote, change->place, &change->value, sizeof change->value)
                : change->kind == CHANGE_APPLY_SET &&
                      !point_to_hook(change, remote, injection->patched_entry))
            return false;
    return true;
}
