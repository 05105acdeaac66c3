#include "utils/analysis/stacks/stacks.h"

#include "utils/base/text.h"
#include "utils/catalog/places.h"
#include "utils/symbol/name.h"
#include "utils/symbol/standard_library.h"

/* The runtime keeps no more, so only damage can. */
enum { MOST_ENTRIES = 4096 };

static const struct stack_entry *entry_of(const struct run *run, uint64_t id)
{
    const struct stack_entry *entry = array_at_or_below(&run->stacks, id, id);

    return entry && entry->id == id && entry->function < run->functions.count ? entry : NULL;
}

static struct place place_of_entry(const struct run *run, const struct stack_entry *entry)
{
    const struct call_site_entry *site =
        entry->site ? array_at_or_below(&run->call_sites, id, entry->site - 1) : NULL;

    return site && site->id == entry->site - 1 ? place_of_call(run, site) : (struct place){0};
}

static uint32_t function_of(const struct stacks *stacks, const struct run *run,
                            const struct stack_entry *entry)
{
    return stacks->indexes[run->functions.first + entry->function];
}

/* It is the same function as a copy that is not inlined. */
static uint32_t add_inlined(struct catalog *catalog, uint32_t caller, const struct site_entry *line)
{
    const struct function *outer = catalog->functions.items[caller];

    return catalog_intern(
        catalog,
        &(struct function){.module = outer->module,
                           .module_twin = outer->module_twin,
                           .module_path = outer->module_path,
                           .build_id = outer->build_id,
                           .in_program = outer->in_program,
                           .symbol = (char *)line->symbol,
                           .file = (char *)(line->function_line ? line->function_file : line->file),
                           .line = line->function_line});
}

static uint32_t *add_inlined_functions(struct stacks *stacks, const struct run *run)
{
    uint32_t *indexes = allocate(run->call_lines.count + 1, sizeof *indexes);
    AUTO_FREE bool *is_added = allocate(run->call_lines.count + 1, sizeof *is_added);

    array_for_each(entry, &run->stacks) {
        const struct stack_entry *parent = entry_of(run, entry->parent);
        struct source_lines lines = place_of_entry(run, entry).lines;

        for (size_t i = 1; parent && i < lines.count; i++) {
            size_t index = &lines.items[i] - run->call_lines.items;

            if (!is_added[index])
                indexes[index] =
                    add_inlined(stacks->catalog, function_of(stacks, run, parent), &lines.items[i]);
            is_added[index] = true;
        }
    }
    return indexes;
}

void stacks_init(struct stacks *stacks, const struct trace *trace, struct catalog *catalog)
{
    *stacks = (struct stacks){trace, catalog, catalog_add(catalog, trace),
                              .inlined = allocate(trace->runs.count, sizeof *stacks->inlined)};
    for (size_t i = 0; i < trace->runs.count; i++)
        stacks->inlined[i] = add_inlined_functions(stacks, &trace->runs.items[i]);
}

void stacks_deinit(struct stacks *stacks)
{
    for (size_t i = 0; stacks->inlined && i < stacks->trace->runs.count; i++)
        free(stacks->inlined[i]);
    free(stacks->inlined);
    free(stacks->indexes);
    array_free(&stacks->owners);
}

/* Adds, innermost first, the frames that make a call from this place in `caller`. */
static void add_callers(const struct stacks *stacks, const struct run *run, struct place place,
                        uint32_t caller, path_t *frames)
{
    const uint32_t *inlined = stacks->inlined[run - stacks->trace->runs.items];

    if (!place.lines.count)
        array_add(frames, {caller, "", 0, place.offset});
    for (size_t i = place.lines.count; i-- > 0;) {
        const struct site_entry *line = &place.lines.items[i];

        array_add(frames, {i ? inlined[line - run->call_lines.items] : caller, line->file,
                           line->line, i ? 0 : place.offset});
    }
}

void stack_frames(const struct stacks *stacks, const struct run *run, uint32_t id, path_t *frames)
{
    const struct stack_entry *entry = entry_of(run, id), *parent;

    frames->count = 0;
    if (entry)
        array_add(frames, {function_of(stacks, run, entry), "", 0, 0});
    for (size_t i = 0; entry && i < MOST_ENTRIES && (parent = entry_of(run, entry->parent)); i++) {
        add_callers(stacks, run, place_of_entry(run, entry), function_of(stacks, run, parent),
                    frames);
        entry = parent;
    }
    for (size_t i = 0; i < frames->count / 2; i++) {
        struct path_frame inner = frames->items[i];

        frames->items[i] = frames->items[frames->count - 1 - i];
        frames->items[frames->count - 1 - i] = inner;
    }
}

static enum code_owner find_owner(const struct function *function)
{
    static const char *const system_folders[] = {"/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/",
                                                 NULL};

    if (is_support_library(function->module_path) || same_text(function->symbol, "_start") ||
        is_of_standard_library(function->symbol, function->module_path,
                               function->line ? function->file : ""))
        return OWNER_STANDARD;
    return !function->in_program && starts_with_any(function->module_path, system_folders)
               ? OWNER_SYSTEM
               : OWNER_PROGRAM;
}

enum code_owner owner_of(struct stacks *stacks, uint32_t function)
{
    array_extend(&stacks->owners, function + 1);
    if (!stacks->owners.items[function])
        stacks->owners.items[function] = find_owner(stacks->catalog->functions.items[function]);
    return stacks->owners.items[function];
}

void path_of_frames(struct stacks *stacks, path_t *frames)
{
    enum code_owner best = OWNER_STANDARD;
    size_t end = 0, kept = 0;

    /* The last is the allocator or the lock's function, even if it is the program's own. */
    frames->count -= frames->count > 1;
    for (size_t i = 0; i < frames->count; i++) {
        if (owner_of(stacks, frames->items[i].function) >= best) {
            best = owner_of(stacks, frames->items[i].function);
            end = i + 1;
        }
    }
    for (size_t i = 0; i < end; i++)
        if (best == OWNER_STANDARD || owner_of(stacks, frames->items[i].function) != OWNER_STANDARD)
            frames->items[kept++] = frames->items[i];
    frames->count = kept;
}
