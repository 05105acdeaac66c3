#include "utils/catalog/places.h"

#include "utils/base/text.h"
#include "utils/symbol/name.h"
#include "utils/symbol/standard_library.h"

static struct source_lines lines_of_site(const site_entries_t *entries, uint64_t id)
{
    size_t first = id ? array_count_up_to(entries, id, id - 1) : 0;
    size_t count = array_count_up_to(entries, id, id) - first;

    return (struct source_lines){count ? entries->items + first : NULL, count};
}

struct source_lines lines_of_frame(const struct run *run, const struct function_entry *frame)
{
    return lines_of_site(frame->line == OF_CALL_SITE ? &run->call_lines : &run->sites,
                         frame->address);
}

struct place place_of_call(const struct run *run, const struct call_site_entry *site)
{
    return (struct place){site->module, site->symbol,  site->start,
                          site->offset, site->is_tail, lines_of_site(&run->call_lines, site->id)};
}

struct place place_of_sample(const struct trace *trace, const struct run *run, uint32_t function)
{
    const struct function_entry *frame = &trace->functions.items[function];
    const struct function_entry *owner =
        &trace->functions.items[run->functions.first + frame->size];
    const struct module_entry *module = &trace->modules.items[owner->module];
    struct source_lines lines = lines_of_frame(run, frame);
    /* A caller's address is the last byte of its call. */
    uint64_t offset = lines.count ? lines.items->address + 1 - owner->address : 0;

    return (struct place){basename(module->path), owner->symbol, owner->address - module->base,
                          offset <= owner->size ? offset : 0, .lines = lines};
}

static void drop_standard_lines(site_entries_t *lines)
{
    size_t kept = 0;

    array_for_each(line, lines) {
        if (*line->symbol &&
            is_of_standard_library(line->symbol, "",
                                   line->function_line ? line->function_file : line->file))
            entry_free(ENTRY_SITE, line);
        else
            lines->items[kept++] = *line;
    }
    lines->count = kept;
}

void hide_standard_lines(struct trace *trace)
{
    array_for_each(run, &trace->runs) {
        drop_standard_lines(&run->sites);
        drop_standard_lines(&run->call_lines);
    }
}

/* GCC gives an inlined C++ function that is local to its file only a bare name. */
static bool is_inlined_copy(const struct site_entry *line, const struct function *function)
{
    return have_same_stem(line->symbol, function->symbol) ||
           (line->function_line && line->function_line == function->line &&
            same_text(line->function_file, function->file));
}

bool place_is_in(const struct place *place, const struct function *function,
                 struct source_lines *lines)
{
    bool may_be_inlined = function->kind == FUNCTION_PAIRED || function->frame == FRAME_INLINED;

    if (!place->module)
        return false;
    for (size_t i = place->lines.count; may_be_inlined && i-- > 1;) {
        if (is_inlined_copy(&place->lines.items[i], function)) {
            *lines = (struct source_lines){place->lines.items + i, place->lines.count - i};
            return true;
        }
    }
    *lines = place->lines;
    return function->frame == FRAME_CALL && same_text(place->module, function->module) &&
           (place->start == function->offset || have_same_stem(place->symbol, function->symbol));
}

uint32_t place_row(struct catalog *catalog, const struct place *place, size_t line)
{
    struct function row = {.module = (char *)place->module ?: "",
                           .symbol = place->module ? (char *)place->symbol : "[unknown]",
                           .file = "",
                           .build_id = "",
                           .frame = FRAME_SITE,
                           .offset = place->start};

    row.module_path = row.module;
    row.site.is_tail = place->is_tail && line + 1 >= place->lines.count;
    if (line < place->lines.count && place->lines.items[line].line) {
        row.file = (char *)place->lines.items[line].file;
        row.line = place->lines.items[line].line;
    }
    if (line && line < place->lines.count) {
        row.symbol = (char *)place->lines.items[line].symbol;
        row.site.is_inlined = true;
    } else if (!row.line) {
        *(*row.symbol ? &row.site.offset : &row.offset) += place->offset;
    }
    row.address = *row.symbol ? 0 : row.offset % LOST_FUNCTION_ADDRESS;
    return catalog_intern(catalog, &row);
}
