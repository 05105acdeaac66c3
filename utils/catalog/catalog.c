#include "utils/catalog/catalog.h"

#include "utils/base/text.h"
#include "utils/symbol/name.h"

/* Without a name or a line, only its address tells a function from another. */
static uint64_t identifying_address(const struct function *function, bool merge_clones)
{
    return !*function->symbol || (function->is_local && !function->line && !merge_clones)
               ? function->address
               : 0;
}

int compare_frames(const struct function *a, const struct function *b)
{
    if (a->frame != b->frame || a->frame < FRAME_LINE)
        return COMPARE(a->frame, b->frame);
    return COMPARE(a->line, b->line)
               ?: COMPARE(a->site.offset, b->site.offset)
               ?: COMPARE(a->site.is_tail, b->site.is_tail)
               ?: COMPARE(a->site.is_inlined, b->site.is_inlined);
}

static int compare_sources(const void *left, const void *right, void *unused)
{
    const struct function *a = left, *b = right;
    int order = strcmp(a->symbol, b->symbol) ?: strcmp(a->module, b->module);

    (void)unused;
    return order ?: COMPARE(a->module_twin, b->module_twin) ?: strcmp(a->file, b->file);
}

static int compare_identities(const void *left, const void *right, void *catalog)
{
    const struct function *a = left, *b = right;
    bool merge_clones = ((const struct catalog *)catalog)->merge_clones;
    int order = compare_sources(a, b, NULL);

    if (!order)
        order = COMPARE(identifying_address(a, merge_clones), identifying_address(b, merge_clones));
    if (!order)
        order = compare_frames(a, b);
    if (!order && is_known_by_line(a) && !merge_clones)
        order = COMPARE(a->line, b->line);
    if (!order && is_off_cpu(a->kind) && is_off_cpu(b->kind))
        order = COMPARE(a->address, b->address);
    return order || *a->symbol ? order : strcmp(a->build_id, b->build_id);
}

uint32_t catalog_intern(struct catalog *catalog, const struct function *wanted)
{
    bool is_new;
    struct function *function = rb_intern(&catalog->by_identity, wanted, sizeof *wanted,
                                          compare_identities, catalog, &is_new);

    function->muted |= wanted->muted;
    function->lacks_durations |= wanted->lacks_durations;
    function->lacks_calls |= wanted->lacks_calls;
    function->lacks_averages |= wanted->lacks_averages;
    function->sample_ns = MAX(function->sample_ns, wanted->sample_ns);
    if (!is_new)
        return function->index;
    function->index = catalog->functions.count;
    function->module = copy_text(wanted->module);
    function->module_path = copy_text(wanted->module_path);
    function->build_id = copy_text(wanted->build_id);
    function->symbol = copy_text(wanted->symbol);
    function->aliases = copy_text(wanted->aliases ?: "");
    function->file = copy_text(wanted->file);
    array_add(&catalog->functions, function);
    return function->index;
}

uint32_t catalog_intern_inlined(struct catalog *catalog, const struct function *wanted)
{
    /* A symbol table has only the file's name for a local function, and nothing for others. */
    char *files[] = {basename(wanted->file), ""};
    struct function plain = *wanted;

    for (size_t i = 0; *wanted->symbol && i < COUNT_OF(files); i++) {
        struct rb_place place;

        plain.file = files[i];
        place = rb_search(&catalog->by_identity, &plain, compare_sources, NULL);
        if (!place.order && !((struct function *)place.node)->line)
            return ((struct function *)place.node)->index;
    }
    return catalog_intern(catalog, wanted);
}

static int compare_modules(const void *left, const void *right)
{
    const struct module_entry *a = *(const struct module_entry *const *)left;
    const struct module_entry *b = *(const struct module_entry *const *)right;
    int order = strcmp(basename(a->path), basename(b->path));

    return order ? order : strcmp(a->path, b->path);
}

static void number_twins(const struct trace *trace, struct id_range range, uint32_t *twins)
{
    AUTO_FREE const struct module_entry **sorted = allocate(range.count, sizeof *sorted);

    for (size_t i = 0; i < range.count; i++)
        sorted[i] = &trace->modules.items[range.first + i];
    qsort(sorted, range.count, sizeof *sorted, compare_modules);
    for (size_t i = 1; i < range.count; i++)
        if (same_text(basename(sorted[i]->path), basename(sorted[i - 1]->path)))
            twins[sorted[i] - trace->modules.items] =
                twins[sorted[i - 1] - trace->modules.items] +
                !same_text(sorted[i]->path, sorted[i - 1]->path);
}

/* The site of a sample is a part of its function. */
static void join_sites(const struct trace *trace, struct id_range functions, uint32_t *indexes)
{
    for (uint32_t id = functions.first; id < functions.first + functions.count; id++)
        if (trace->traits.items[id].frame == FRAME_SITE)
            indexes[id] = indexes[functions.first + trace->functions.items[id].size];
}

uint32_t *catalog_add(struct catalog *catalog, const struct trace *trace)
{
    uint32_t *indexes = allocate(trace->functions.count, sizeof *indexes);
    AUTO_FREE uint32_t *twins = allocate(trace->modules.count, sizeof *twins);

    array_for_each(run, &trace->runs)
        number_twins(trace, run->modules, twins);
    array_for_each(entry, &trace->functions) {
        const struct module_entry *module = &trace->modules.items[entry->module];
        const struct function_traits *traits = &trace->traits.items[entry - trace->functions.items];
        AUTO_FREE char *symbol = allocated(strndup(
            entry->symbol, catalog->merge_clones ? symbol_stem_length(entry->symbol) : SIZE_MAX));

        if (traits->frame == FRAME_SITE)
            continue;
        indexes[entry - trace->functions.items] = catalog_intern(
            catalog,
            &(struct function){.module = basename(module->path),
                               .module_twin = twins[entry->module],
                               .module_path = (char *)module->path,
                               .build_id = (char *)module->build_id,
                               .in_program = module->is_program,
                               .symbol = symbol,
                               .aliases = (char *)entry->aliases,
                               .is_fortran = entry->is_fortran,
                               /* A clone of a global function is local. */
                               .is_local = entry->is_local && same_text(symbol, entry->symbol),
                               .file = (char *)entry->file,
                               .line = entry->line,
                               .kind = entry->kind,
                               .muted = traits->muted,
                               .lacks_durations = traits->lacks_durations,
                               .lacks_calls = traits->lacks_calls,
                               .lacks_averages = traits->lacks_averages,
                               .sample_ns = traits->sample_ns,
                               .frame = traits->frame,
                               .color = traits->color,
                               .address = catalog->split_off_cpu && is_off_cpu(entry->kind)
                                              ? entry->kind
                                              : entry->address,
                               .offset = entry->address - module->base,
                               .size = entry->size});
    }
    array_for_each(run, &trace->runs)
        join_sites(trace, run->functions, indexes);
    return indexes;
}

static void function_destroy(void *pointer)
{
    struct function *function = pointer;

    free(function->module);
    free(function->module_path);
    free(function->build_id);
    free(function->symbol);
    free(function->aliases);
    free(function->file);
    free(function->name);
    free(function->label);
    free(function);
}

void catalog_deinit(struct catalog *catalog)
{
    rb_clear(&catalog->by_identity, function_destroy);
    array_free(&catalog->functions);
}

struct named_trace name_trace(const struct trace *trace, enum name_style style)
{
    struct named_trace named = {trace, .catalog.split_off_cpu = true};

    named.indexes = catalog_add(&named.catalog, trace);
    name_functions(named.catalog.functions.items, named.catalog.functions.count, style);
    return named;
}

void named_trace_deinit(struct named_trace *named)
{
    catalog_deinit(&named->catalog);
    free(named->indexes);
}
