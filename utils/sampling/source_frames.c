#include "utils/sampling/source_frames.h"

#include "utils/base/text.h"
#include "utils/sampling/samples.h"
#include "utils/symbol/name.h"

struct source_function {
    struct rb_node node;
    enum frame_kind kind;
    struct function_entry entry; /* its texts are the run's new function's */
    uint32_t id;
};

static int compare_functions(const void *left, const void *right, void *unused)
{
    const struct source_function *a = left, *b = right;

    (void)unused;
    return COMPARE(a->entry.line, b->entry.line)
               ?: COMPARE(a->kind, b->kind)
               ?: COMPARE(a->entry.module, b->entry.module)
               ?: strcmp(a->entry.symbol, b->entry.symbol)
               ?: strcmp(a->entry.file, b->entry.file);
}

static uint32_t function_for(struct run_samples *samples, enum frame_kind kind,
                             struct function_entry entry)
{
    struct source_frames *source = &samples->source;
    bool is_new;
    struct source_function *function =
        rb_intern(&source->functions, &(struct source_function){.kind = kind, .entry = entry},
                  sizeof *function, compare_functions, NULL, &is_new);

    if (is_new) {
        function->entry.symbol = copy_text(entry.symbol);
        function->entry.file = copy_text(entry.file);
        function->id = run_samples_function_count(samples);
        array_add(&samples->new_functions, function->entry);
        array_extend(&source->kinds, function->id + 1);
        source->kinds.items[function->id] = kind;
    }
    return function->id;
}

static uint32_t inlined_function(struct run_samples *samples, const struct site_entry *site,
                                 uint32_t caller, const char *module)
{
    uint32_t paired;

    if (run_samples_find_paired(samples, module, site->symbol, &paired))
        return paired;
    /* Clang's line tables do not say where it is defined. */
    return function_for(
        samples, FRAME_INLINED,
        (struct function_entry){.module = run_samples_function(samples, caller).module,
                                .symbol = site->symbol,
                                .file = site->function_line ? site->function_file : site->file,
                                .line = site->function_line});
}

/* A function's clones and inlined copies share its lines. */
static uint32_t line_of(struct run_samples *samples, const struct site_entry *site,
                        uint32_t function)
{
    struct function_entry owner = run_samples_function(samples, function);
    AUTO_FREE char *symbol = copy_prefix(owner.symbol, symbol_stem_length(owner.symbol));

    return function_for(samples, FRAME_LINE,
                        (struct function_entry){.module = owner.module,
                                                .symbol = symbol,
                                                .file = site->file,
                                                .line = site->line,
                                                .is_fortran = owner.is_fortran});
}

static void find_frames(struct run_samples *samples, uint32_t id, const char *module,
                        frame_list_t *frames)
{
    const struct run *run = samples->run;
    size_t end = array_count_up_to(&run->sites, id, id);
    uint32_t function = *array_last(&samples->frames);

    for (size_t i = array_count_up_to(&run->sites, id, id - 1); i < end; i++) {
        const struct site_entry *site = &run->sites.items[i];

        if (*site->symbol) {
            function = inlined_function(samples, site, function, module);
            array_add(frames, function);
        }
        if (samples->source.finest == FRAME_LINE && site->line && *site->file)
            array_add(frames, line_of(samples, site, function));
    }
}

void add_source_frames(struct run_samples *samples, uint32_t site, const char *module)
{
    frame_list_t *frames;

    if (samples->source.finest == FRAME_CALL || !site)
        return;
    frames = map_get(&samples->source.by_site, site);
    if (!frames) {
        frames = map_intern(&samples->source.by_site, site, sizeof *frames);
        find_frames(samples, site, module, frames);
    }
    array_for_each(frame, frames)
        array_add(&samples->frames, *frame);
}

static void free_frames(void *frames)
{
    array_free((frame_list_t *)frames);
    free(frames);
}

void source_frames_deinit(struct source_frames *source)
{
    map_clear(&source->by_site, free_frames);
    rb_clear(&source->functions, free);
    array_free(&source->kinds);
}
