#include "utils/sampling/source_frames.h"

#include "utils/base/text.h"
#include "utils/catalog/places.h"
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
               ?: COMPARE(a->entry.address, b->entry.address)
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

    /* It has hooks also where it is inlined. */
    if (run_samples_find_named(samples, module, site->symbol, &paired) &&
        run_samples_function(samples, paired).kind == FUNCTION_PAIRED)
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

/* `site` is as a FRAME_SITE has it. */
static void find_frames(struct run_samples *samples, struct function_entry site, const char *module,
                        frame_list_t *frames)
{
    const struct source_frames *source = &samples->source;
    struct source_lines lines = lines_of_frame(samples->run, &site);
    uint32_t function = site.size;

    site.module = run_samples_function(samples, function).module;
    site.symbol = site.file = "";
    for (size_t i = 0; i < (source->finest == FRAME_CALL ? MIN(lines.count, 1) : lines.count);
         i++) {
        const struct site_entry *line = &lines.items[i];

        if (*line->symbol) {
            function = inlined_function(samples, line, function, module);
            array_add(frames, function);
        }
        if (source->finest == FRAME_LINE && line->line && *line->file)
            array_add(frames, line_of(samples, line, function));
        if (source->shows_sites)
            array_add(frames, function_for(samples, FRAME_SITE, site));
    }
}

void add_source_frames(struct run_samples *samples, uint32_t site, const char *module)
{
    frame_list_t *frames;

    if ((samples->source.finest == FRAME_CALL && !samples->source.shows_sites) || !site)
        return;
    frames = map_get(&samples->source.by_site, site);
    if (!frames) {
        frames = map_intern(&samples->source.by_site, site, sizeof *frames);
        find_frames(samples,
                    (struct function_entry){.address = site, .size = *array_last(&samples->frames)},
                    module, frames);
    }
    array_for_each(frame, frames)
        array_add(&samples->frames, *frame);
}

static uint64_t call_site_key(uint32_t function, uint16_t number)
{
    return (uint64_t)function << 16 | number;
}

void add_call_sites(struct run_samples *samples)
{
    array_for_each(site, &samples->run->call_sites) {
        struct function_entry frame = {.address = site->id, .line = OF_CALL_SITE};
        struct call_frames *found;
        uint32_t caller;

        if (!run_samples_find_named(samples, site->module, site->symbol, &caller))
            continue;
        found = map_intern(&samples->source.by_call_site,
                           call_site_key(site->function, site->number), sizeof *found);
        frame.size = found->caller = caller;
        found->frames.count = 0;
        if (samples->source.finest != FRAME_CALL)
            find_frames(samples, frame, site->module, &found->frames);
    }
}

static bool is_same_function(const struct run_samples *samples, uint32_t one, uint32_t other)
{
    struct function_entry a = run_samples_function(samples, one),
                          b = run_samples_function(samples, other);

    return one == other || (one < samples->run->functions.count && a.module == b.module &&
                            have_same_stem(a.symbol, b.symbol));
}

const struct call_frames *frames_of_call_site(const struct run_samples *samples, uint32_t function,
                                              uint16_t site)
{
    return map_get(&samples->source.by_call_site, call_site_key(function, site));
}

bool end_at_call_site(const struct run_samples *samples, uint32_t caller,
                      const struct call_frames *site, frame_list_t *frames)
{
    size_t kept = frames->count;
    bool is_direct = is_same_function(samples, caller, site->caller);

    while (kept && !is_same_function(samples, frames->items[kept - 1], site->caller))
        kept--;
    /* Under -finstrument-functions, the timed caller may be an inlined one. */
    array_for_each(frame, &site->frames)
        is_direct |= *frame == caller;
    if (kept || is_direct)
        frames->count = kept;
    return kept || is_direct;
}

static void free_frames(void *frames)
{
    array_free((frame_list_t *)frames);
    free(frames);
}

void source_frames_deinit(struct source_frames *source)
{
    map_clear(&source->by_site, free_frames);
    map_clear(&source->by_call_site, free_frames);
    rb_clear(&source->functions, free);
    array_free(&source->kinds);
}
