#include "utils/analysis/stacks/stacks.h"

#include "utils/base/text.h"
#include "utils/catalog/places.h"
#include "utils/symbol/name.h"
#include "utils/symbol/standard_library.h"

static struct place place_of_entry(const struct run *run, const struct stack_entry *entry)
{
    const struct call_site_entry *site =
        entry->site ? array_at_or_below(&run->call_sites, id, entry->site - 1) : NULL;

    return site && site->id == entry->site - 1 ? place_of_call(run, site) : (struct place){0};
}

/* It is the same function as a copy that is not inlined. */
static uint32_t add_inlined(struct catalog *catalog, uint32_t caller, const struct site_entry *line)
{
    const struct function *outer = catalog->functions.items[caller];

    return catalog_intern_inlined(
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
        const struct stack_entry *parent = stack_entry_of(run, entry->parent);
        struct source_lines lines = place_of_entry(run, entry).lines;

        for (size_t i = 1; parent && i < lines.count; i++) {
            size_t index = &lines.items[i] - run->call_lines.items;

            if (!is_added[index])
                indexes[index] = add_inlined(
                    stacks->catalog, function_of_entry(stacks, run, parent), &lines.items[i]);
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

void add_calling_frames(const struct stacks *stacks, const struct run *run,
                        const struct stack_entry *entry, path_t *frames)
{
    const uint32_t *inlined = stacks->inlined[run - stacks->trace->runs.items];
    const struct stack_entry *parent = stack_entry_of(run, entry->parent);
    struct place place = place_of_entry(run, entry);

    if (!parent)
        return;
    array_add(frames, {function_of_entry(stacks, run, parent), "", 0, place.offset});
    for (size_t i = 0; i < place.lines.count; i++) {
        const struct site_entry *line = &place.lines.items[i];

        if (i)
            array_add(frames, {.function = inlined[line - run->call_lines.items]});
        array_last(frames)->file = line->file;
        array_last(frames)->line = line->line;
    }
}

void stack_frames(const struct stacks *stacks, const struct run *run, uint32_t id, path_t *frames)
{
    ARRAY(const struct stack_entry *) entries = {0};

    frames->count = 0;
    for (const struct stack_entry *entry = stack_entry_of(run, id);
         entry && entries.count < MOST_PATH_FRAMES; entry = stack_entry_of(run, entry->parent))
        array_add(&entries, entry);
    for (size_t i = entries.count; i-- > 0;)
        add_calling_frames(stacks, run, entries.items[i], frames);
    if (entries.count)
        array_add(frames, {function_of_entry(stacks, run, entries.items[0]), .file = ""});
    array_free(&entries);
}

/* What the C library puts into every program, and the inline functions of its headers. */
static bool is_linked_in_libc(const struct function *function)
{
    static const char *const symbols[] = {"_start", "atexit", "at_quick_exit", "*pthread_atfork",
                                          NULL};
    static const char *const headers[] = {"/usr/*include/*bits/*.h", "/usr/*include/stdio.h",
                                          "/usr/*include/stdlib.h", NULL};

    return matches_any_glob(function->symbol, symbols) || matches_any_glob(function->file, headers);
}

static enum code_owner find_owner(const struct function *function)
{
    static const char *const system_folders[] = {"/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/",
                                                 NULL};

    if (is_support_library(function->module_path) || is_linked_in_libc(function) ||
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
