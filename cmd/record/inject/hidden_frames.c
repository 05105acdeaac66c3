#include "cmd/record/inject/hidden_frames.h"

#include <fcntl.h>
#include <unistd.h>

#include "arch/contract/tool/threads.h"
#include "utils/base/text.h"

enum {
    PAGE = 4096,
    PAGES_AT_A_TIME = 64,
    ENTRIES_AT_A_TIME = 4096,
    /* Of glibc's thread descriptor. */
    DESCRIPTOR_ALIGNMENT = 64,
    DESCRIPTOR_SIZE = 2048,
    MOST_ABOVE_DESCRIPTOR = 2 * PAGE,
};

#define MOST_BYTES (UINT64_C(16) << 30)
#define MOST_ADDRESS_SPACE (UINT64_C(1) << 40)
/* In an entry of /proc/PID/pagemap. */
#define IS_PRESENT (UINT64_C(1) << 63)
#define IS_FILE_PAGE (UINT64_C(1) << 61)

struct address_range {
    uint64_t start;
    uint64_t end;
};

struct search {
    const struct remote *remote;
    int page_map;
    ARRAY(uint64_t) interrupted; /* the stack pointers of the saved contexts */
    ARRAY(struct address_range) thread_stacks;
    uint64_t entries[ENTRIES_AT_A_TIME];
    uint64_t words[(size_t)PAGES_AT_A_TIME * PAGE / sizeof(uint64_t)];
};

/*
 * A descriptor is at the top of its thread's stack, and has that block's start and size side by
 * side. It stays there when the thread has ended, as do the frames of the signals that it had.
 */
static void note_thread_stack(struct search *search, uint64_t descriptor)
{
    uint64_t words[DESCRIPTOR_SIZE / sizeof(uint64_t)];

    if (!remote_read(search->remote, descriptor, words, sizeof words))
        return;
    for (size_t i = 0; i + 1 < COUNT_OF(words); i++)
        if (words[i] >= PAGE && words[i] < descriptor && words[i + 1] < words[i] &&
            words[i] + words[i + 1] - descriptor - DESCRIPTOR_SIZE <= MOST_ABOVE_DESCRIPTOR)
            array_add(&search->thread_stacks, {words[i], descriptor});
}

static void search_pages(struct search *search, uint64_t start, size_t size)
{
    const uint64_t *words = search->words, mark = arch_threads.context_mark;
    ssize_t length = pread(search->remote->memory, search->words, size, start);
    size_t count = MAX(length, 0) / sizeof *words;
    uint64_t stack_pointer;

    for (size_t i = 0; i < count; i++)
        if (words[i] == mark &&
            remote_read(search->remote, start + i * sizeof *words - arch_threads.context_stack,
                        &stack_pointer, sizeof stack_pointer))
            array_add(&search->interrupted, stack_pointer);
    /* A descriptor starts with its own address, the loader's table, and its own address again. */
    for (size_t i = 0; i < count; i += DESCRIPTOR_ALIGNMENT / sizeof *words)
        if (words[i] == start + i * sizeof *words && words[i + 2] == words[i])
            note_thread_stack(search, words[i]);
}

static bool is_written(uint64_t entry)
{
    return (entry & (IS_PRESENT | IS_FILE_PAGE)) == IS_PRESENT;
}

/* Reading any other page would make the process take memory for it. */
static void search_mapping(struct search *search, const struct file_mapping *mapping)
{
    const uint64_t *entries = search->entries;

    for (uint64_t start = mapping->start; start < mapping->end;
         start += (uint64_t)ENTRIES_AT_A_TIME * PAGE) {
        size_t wanted = MIN((mapping->end - start) / PAGE, ENTRIES_AT_A_TIME);
        ssize_t length = pread(search->page_map, search->entries, wanted * sizeof *entries,
                               start / PAGE * sizeof *entries);
        size_t count = MAX(length, 0) / sizeof *entries;

        for (size_t first = 0, end; first < count; first = MAX(end, first + 1)) {
            end = first;
            while (end < MIN(count, first + PAGES_AT_A_TIME) && is_written(entries[end]))
                end++;
            if (end > first)
                search_pages(search, start + first * PAGE, (end - first) * PAGE);
        }
    }
}

/* A coroutine whose stack has been unmapped does not go on. */
static bool has_context_on_other_stack(struct search *search, const mappings_t *data)
{
    array_sort_by(&search->thread_stacks, start);
    array_for_each(pointer, &search->interrupted) {
        const struct address_range *stack =
            array_at_or_below(&search->thread_stacks, start, *pointer);
        const struct file_mapping *mapping = array_at_or_below(data, start, *pointer);

        if (mapping && *pointer < mapping->end && !same_text(mapping->path, "[stack]") &&
            !(stack && *pointer < stack->end))
            return true;
    }
    return false;
}

static bool is_too_large(pid_t tid, const mappings_t *data)
{
    uint64_t space = 0;

    array_for_each(mapping, data)
        space += mapping->end - mapping->start;
    return space > MOST_ADDRESS_SPACE ||
           process_read_number(tid, tid, "RssAnon", 10) > MOST_BYTES >> 10;
}

bool may_have_hidden_frames(const struct remote *remote)
{
    AUTO_FREE char *path = format_text("/proc/%d/pagemap", remote->tid);
    AUTO_FREE struct search *search = allocate(1, sizeof *search);
    mappings_t data = {0};
    bool is_listed = process_list_data(remote->tid, &data), may_have;

    search->remote = remote;
    search->page_map = open(path, O_RDONLY | O_CLOEXEC);
    if (!is_listed || search->page_map < 0 || is_too_large(remote->tid, &data)) {
        may_have = process_catches_any(remote->tid);
    } else {
        array_for_each(mapping, &data)
            search_mapping(search, mapping);
        may_have = has_context_on_other_stack(search, &data);
    }
    if (search->page_map >= 0)
        close(search->page_map);
    array_free(&search->interrupted);
    array_free(&search->thread_stacks);
    mappings_free(&data);
    return may_have;
}
