#include "cmd/record/kernel/sites.h"

#include "utils/symbol/source.h"

uint32_t sites_number(struct sites *sites, struct binary *binary, uint64_t offset)
{
    struct map *numbers = map_intern(&sites->by_binary, (uintptr_t)binary, sizeof *numbers);
    uint32_t *number = map_intern(numbers, offset, sizeof *number);

    if (!*number) {
        array_add(&sites->all, {binary, offset});
        *number = sites->all.count;
    }
    return *number;
}

void sites_write(const struct sites *sites, struct trace_writer *writer)
{
    source_frames_t frames = {0};

    array_for_each(site, &sites->all) {
        struct source_index *index = binary_debug_info(site->binary);
        uint64_t address;

        if (!binary_address_of(site->binary, site->offset, &address))
            continue;
        frames.count = 0;
        if (index)
            source_index_frames(index, address, &frames);
        array_extend(&frames, 1);
        array_for_each(frame, &frames) {
            trace_writer_add(writer, ENTRY_SITE,
                             &(struct site_entry){site - sites->all.items + 1, frame->file,
                                                  frame->line, frame->symbol, frame->function_file,
                                                  frame->function_line, address});
            free(frame->file);
            free(frame->function_file);
        }
    }
    array_free(&frames);
}

static void free_numbers(void *numbers)
{
    map_clear(numbers, free);
    free(numbers);
}

void sites_deinit(struct sites *sites)
{
    map_clear(&sites->by_binary, free_numbers);
    array_free(&sites->all);
}
