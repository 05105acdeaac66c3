#include "utils/sampling/samples.h"

#include "utils/base/text.h"
#include "utils/symbol/name.h"

#define NO_FUNCTION UINT32_MAX

/* What a sample and a function's entry both know of a function. */
struct identity {
    const char *module; /* without its folder, as one of the two may have followed a link */
    const char *symbol;
    uint64_t address;
};

typedef int identity_order_t(struct identity a, struct identity b);

struct ordering {
    const struct run_samples *samples;
    identity_order_t *order;
};

static const struct function_entry *entry_of(const struct run_samples *samples, uint32_t function)
{
    return &samples->trace->functions.items[samples->run->functions.first + function];
}

static struct identity identity_of(const struct run_samples *samples, uint32_t function)
{
    const struct function_entry *entry = entry_of(samples, function);

    return (struct identity){basename(samples->trace->modules.items[entry->module].path),
                             entry->symbol, entry->address};
}

static int order_by_address(struct identity a, struct identity b)
{
    return a.address != b.address ? COMPARE(a.address, b.address) : strcmp(a.module, b.module);
}

static int order_by_name(struct identity a, struct identity b)
{
    size_t first = symbol_stem_length(a.symbol), second = symbol_stem_length(b.symbol);

    return (first != second ? COMPARE(first, second) : memcmp(a.symbol, b.symbol, first))
               ?: strcmp(a.module, b.module);
}

static int compare_functions(const void *left, const void *right, void *context)
{
    const struct ordering *ordering = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

    return ordering->order(identity_of(ordering->samples, a), identity_of(ordering->samples, b))
               ?: COMPARE(a, b);
}

static uint32_t *sorted_functions(const struct run_samples *samples, identity_order_t *order)
{
    uint32_t count = samples->run->functions.count, *functions = allocate(count, sizeof *functions);

    for (uint32_t i = 0; i < count; i++)
        functions[i] = i;
    qsort_r(functions, count, sizeof *functions, compare_functions,
            &(struct ordering){samples, order});
    return functions;
}

static uint32_t search(const struct run_samples *samples, const uint32_t *sorted,
                       identity_order_t *order, struct identity wanted)
{
    uint32_t count = samples->run->functions.count, low = 0, high = count;

    while (low < high) {
        uint32_t middle = low + (high - low) / 2;

        if (order(identity_of(samples, sorted[middle]), wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count && !order(identity_of(samples, sorted[low]), wanted) ? sorted[low]
                                                                            : NO_FUNCTION;
}

static bool is_plt_frame(const struct kernel_symbol *symbol)
{
    return same_text(strchrnul(symbol->name, '@'), PLT_SUFFIX);
}

static uint32_t find_library_call(const struct run_samples *samples, const char *name)
{
    AUTO_FREE char *import = copy_prefix(name, strcspn(name, "@"));

    for (uint32_t i = 0; i < samples->run->functions.count; i++)
        if (entry_of(samples, i)->kind == FUNCTION_LIBRARY &&
            same_text(entry_of(samples, i)->symbol, import))
            return i;
    return NO_FUNCTION;
}

static uint32_t find_function(const struct run_samples *samples, const struct kernel_symbol *symbol)
{
    struct identity wanted = {basename(symbol->module), symbol->name, symbol->address};
    uint32_t found = symbol->address
                         ? search(samples, samples->by_address, order_by_address, wanted)
                         : NO_FUNCTION;

    if (found != NO_FUNCTION || !*symbol->name)
        return found;
    found = search(samples, samples->by_name, order_by_name, wanted);
    /* A cold part is its function's. So is a clone, whose paired hooks name the original. */
    return found != NO_FUNCTION && symbol->name[symbol_stem_length(symbol->name)] &&
                   (strstr(symbol->name, ".cold") ||
                    entry_of(samples, found)->kind == FUNCTION_PAIRED)
               ? found
               : NO_FUNCTION;
}

bool run_samples_find_named(const struct run_samples *samples, const char *module,
                            const char *symbol, uint32_t *function)
{
    *function = search(samples, samples->by_name, order_by_name,
                       (struct identity){basename(module), symbol, 0});
    return *function != NO_FUNCTION;
}

struct function_entry run_samples_function(const struct run_samples *samples, uint32_t function)
{
    struct function_entry entry;

    if (function >= samples->run->functions.count)
        return samples->new_functions.items[function - samples->run->functions.count];
    entry = *entry_of(samples, function);
    entry.module -= samples->run->modules.first;
    return entry;
}

static uint32_t module_for(struct run_samples *samples, const char *path)
{
    struct id_range known = samples->run->modules;

    for (uint32_t i = 0; i < known.count; i++)
        if (same_text(samples->trace->modules.items[known.first + i].path, path))
            return i;
    /* Samples mostly stay in the module that came last. */
    for (size_t i = samples->new_modules.count; i-- > 0;)
        if (same_text(samples->new_modules.items[i].path, path))
            return known.count + i;
    array_add(&samples->new_modules, {.path = copy_text(path)});
    return known.count + samples->new_modules.count - 1;
}

static uint32_t function_for(struct run_samples *samples, const struct kernel_symbol *symbol)
{
    uint32_t *known;

    array_extend(&samples->by_symbol, symbol->index + 1);
    known = &samples->by_symbol.items[symbol->index];
    if (!*known)
        *known = (is_plt_frame(symbol) ? find_library_call(samples, symbol->name)
                                       : find_function(samples, symbol)) +
                 1;
    if (!*known) {
        array_add(&samples->new_functions, {.module = module_for(samples, symbol->module),
                                            .address = symbol->address,
                                            .size = symbol->size,
                                            .symbol = copy_text(symbol->name),
                                            .kind = FUNCTION_OTHER});
        *known = run_samples_function_count(samples);
    }
    return *known - 1;
}

static int compare_stacks(const void *left, const void *right, void *unused)
{
    const struct sampled_stack *a = left, *b = right;

    (void)unused;
    return COMPARE(a->count, b->count)
               ?: memcmp(a->frames, b->frames, a->count * sizeof *a->frames);
}

static const struct sampled_stack *intern_stack(struct run_samples *samples,
                                                struct sampled_stack wanted)
{
    bool is_new;
    struct sampled_stack *stack =
        rb_intern(&samples->stacks, &wanted, sizeof wanted, compare_stacks, NULL, &is_new);

    if (is_new)
        stack->frames = memcpy(allocate(wanted.count + 1, sizeof *wanted.frames), wanted.frames,
                               wanted.count * sizeof *wanted.frames);
    return stack;
}

static bool is_of_runtime(const struct kernel_symbol *symbol)
{
    return same_text(basename(symbol->module), RUNTIME_MODULE);
}

/* Null outside the traced processes. A thread of theirs that has no call is added to the run. */
static samples_t *samples_of(struct run_samples *samples, const struct kernel_thread *thread)
{
    struct sampled_thread *known = map_get(&samples->by_tid, thread->tid);

    if (!known && (samples->has_only_samples || map_get(&samples->pids, thread->pid))) {
        known = map_intern(&samples->by_tid, thread->tid, sizeof *known);
        known->first = known->last = samples->run->threads.count + samples->new_threads.count;
        array_add(&samples->new_threads,
                  {.pid = thread->pid, .tid = thread->tid, .name = copy_text(thread->name)});
    }
    return known ? &known->samples : NULL;
}

static void note_library_sample(struct run_samples *samples, uint32_t function, bool has_count)
{
    array_extend(&samples->library_samples, samples->run->functions.count);
    samples->library_samples.items[function].all++;
    samples->library_samples.items[function].uncounted += !has_count;
}

bool run_samples_exceed_calls(const struct run_samples *samples, uint32_t function)
{
    const uint64_t negligible_one_in = 20;

    return function < samples->library_samples.count &&
           samples->library_samples.items[function].uncounted * negligible_one_in >
               samples->library_samples.items[function].all;
}

/* The frame that runs the innermost Python call, or else the stack's size. */
static size_t find_python_frame(const struct run_samples *samples, const struct kernel_event *event)
{
    for (size_t i = event->id; samples->has_python && i < event->stack_size; i++)
        if (starts_with(event->stack[i]->name, "_PyEval_EvalFrameDefault"))
            return i;
    return event->stack_size;
}

/* The interpreter's work is that of the Python function, unless its own functions are traced. */
static bool is_left_out(const struct run_samples *samples, const struct kernel_symbol *symbol,
                        const char *interpreter)
{
    return is_of_runtime(symbol) || (interpreter && same_text(symbol->module, interpreter) &&
                                     find_function(samples, symbol) == NO_FUNCTION);
}

/*
 * Gives the sample's frames, outermost first, without the kernel's and the runtime's. Under Python,
 * they start inside the innermost Python call. Returns whether they do.
 */
static bool find_frames(struct run_samples *samples, const struct kernel_event *event,
                        bool has_lines)
{
    frame_list_t *frames = &samples->frames;
    size_t end = find_python_frame(samples, event);
    const char *interpreter = end < event->stack_size ? event->stack[end]->module : NULL;
    uint32_t caller = NO_FUNCTION;

    frames->count = 0;
    for (size_t i = end; i-- > event->id;) {
        const struct kernel_symbol *symbol = event->stack[i];
        uint32_t function =
            is_left_out(samples, symbol, interpreter) ? NO_FUNCTION : function_for(samples, symbol);

        if (function == NO_FUNCTION || (is_plt_frame(symbol) && i > event->id &&
                                        run_samples_kind(samples, function) != FUNCTION_LIBRARY))
            continue;
        /* A library call and its function may be one. */
        if (function != caller || !is_plt_frame(event->stack[i + 1])) {
            array_add(frames, function);
            if (run_samples_kind(samples, function) == FUNCTION_LIBRARY)
                note_library_sample(samples, function,
                                    is_plt_frame(symbol) || caller == NO_FUNCTION ||
                                        is_traced(run_samples_kind(samples, caller)));
        }
        if (has_lines)
            add_source_frames(samples, event->sites[i], symbol->module);
        caller = function;
    }
    return interpreter;
}

void run_samples_add(struct run_samples *samples, const struct kernel_event *event)
{
    frame_list_t *frames = &samples->frames;
    struct timer_sample sample = {event->time_ns, NULL, IN_PROGRAM};
    const struct kernel_symbol *innermost;
    samples_t *list;

    if (event->kind != KERNEL_SAMPLE || event->id >= event->stack_size)
        return;
    list = samples_of(samples, event->thread);
    if (!list)
        return;
    /* The kernel's work goes to the function that has asked for it. */
    innermost = event->stack[event->id];
    if (is_of_runtime(innermost))
        sample.place = innermost->address ? IN_RUNTIME : IN_GENERATED_CODE;
    array_reserve(frames, 1);
    if (find_frames(samples, event, event->sites && sample.place == IN_PROGRAM) || frames->count)
        sample.stack = intern_stack(
            samples, (struct sampled_stack){.frames = frames->items, .count = frames->count});
    array_add(list, sample);
}

void run_samples_init(struct run_samples *samples, const struct trace *trace, uint32_t run,
                      enum frame_kind finest)
{
    *samples = (struct run_samples){trace, .run = &trace->runs.items[run],
                                    .source = {finest, .shows_sites = trace->sites == SITES_SHOWN}};
    samples->has_only_samples = run_has_only_samples(trace, samples->run);
    for (uint32_t id = 0; id < samples->run->functions.count; id++)
        samples->has_python |= entry_of(samples, id)->kind == FUNCTION_PYTHON;
    samples->by_address = sorted_functions(samples, order_by_address);
    samples->by_name = sorted_functions(samples, order_by_name);
    for (uint32_t id = 0; id < samples->run->threads.count; id++) {
        const struct thread_entry *entry = run_samples_thread(samples, id);
        bool is_first = !map_get(&samples->by_tid, entry->tid);
        struct sampled_thread *thread = map_intern(&samples->by_tid, entry->tid, sizeof *thread);

        thread->first = is_first ? id : thread->first;
        thread->last = id;
        map_put(&samples->pids, entry->pid, thread);
    }
}

static void free_thread(void *thread)
{
    array_free(&((struct sampled_thread *)thread)->samples);
    free(thread);
}

static void free_stack(void *stack)
{
    free((void *)((struct sampled_stack *)stack)->frames);
    free(stack);
}

void run_samples_deinit(struct run_samples *samples)
{
    map_clear(&samples->by_tid, free_thread);
    map_clear(&samples->pids, NULL);
    array_for_each(thread, &samples->new_threads)
        entry_free(ENTRY_THREAD, thread);
    array_free(&samples->new_threads);
    rb_clear(&samples->stacks, free_stack);
    array_for_each(module, &samples->new_modules)
        entry_free(ENTRY_MODULE, module);
    array_for_each(function, &samples->new_functions)
        entry_free(ENTRY_FUNCTION, function);
    array_free(&samples->new_modules);
    array_free(&samples->new_functions);
    array_free(&samples->by_symbol);
    array_free(&samples->library_samples);
    array_free(&samples->frames);
    source_frames_deinit(&samples->source);
    free(samples->by_address);
    free(samples->by_name);
}
