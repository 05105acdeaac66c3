#include "utils/analysis/system/samples.h"

#include "utils/base/text.h"

void samples_init(struct samples *samples, const struct trace *trace,
                  struct kernel_symbols *symbols)
{
    *samples = (struct samples){.trace = trace, .symbols = symbols};
    samples->open_calls = allocate(trace->threads.count + 1, sizeof *samples->open_calls);
    samples->function_symbols =
        allocate(trace->functions.count + 1, sizeof *samples->function_symbols);
    calls_in_step_init(&samples->calls, trace);
}

static void free_count(void *item)
{
    free(((struct stack_count *)item)->frames);
    free(item);
}

static void free_counts(struct stack_counts *counts)
{
    rb_clear(&counts->tree, free_count);
    array_free(&counts->all);
}

void samples_deinit(struct samples *samples)
{
    for (struct sample_group *group; (group = map_pop(&samples->by_key));) {
        free_counts(&group->functions);
        free_counts(&group->stacks);
        free(group);
    }
    array_free(&samples->groups);
    map_clear(&samples->threads, NULL);
    for (size_t i = 0; i < samples->trace->threads.count; i++)
        array_free(&samples->open_calls[i]);
    free(samples->open_calls);
    free(samples->function_symbols);
    array_free(&samples->stack);
    calls_in_step_deinit(&samples->calls);
}

static void follow_calls(struct samples *samples, uint32_t run, uint64_t until_ns)
{
    for (const struct call_event *event;
         (event = calls_in_step_next(&samples->calls, run, until_ns));) {
        const struct trace_thread *thread = &samples->trace->threads.items[event->thread];
        open_functions_t *open = &samples->open_calls[event->thread];

        if (event->kind == EVENT_LEAVE) {
            open->count = MIN(open->count, event->depth);
        } else if (event->kind == EVENT_ENTER) {
            if (!open->count)
                map_put(&samples->threads,
                        (uint64_t)thread->run << 32 | (uint32_t)thread->entry.tid, open);
            array_add(open, event->call->function);
        }
    }
}

static const struct kernel_symbol *symbol_of(struct samples *samples, uint32_t function)
{
    const struct function_entry *entry = &samples->trace->functions.items[function];

    if (!samples->function_symbols[function])
        samples->function_symbols[function] = kernel_symbol_add(
            samples->symbols,
            (struct kernel_symbol){.name = entry->symbol,
                                   .module = samples->trace->modules.items[entry->module].path,
                                   .address = entry->address,
                                   .size = entry->size});
    return samples->function_symbols[function];
}

/* A library call is named after what was called, which need not be where the code is. */
static bool is_among(const struct kernel_symbol *frame, const symbol_stack_t *stack, size_t first)
{
    for (size_t i = first; i < stack->count; i++)
        if (stack->items[i] == frame ||
            (*frame->name && same_text(stack->items[i]->name, frame->name)))
            return true;
    return false;
}

static bool has_only_library_calls(const struct samples *samples, const open_functions_t *open)
{
    for (size_t i = 0; open && i < open->count; i++) {
        uint64_t kind = samples->trace->functions.items[open->items[i]].kind;

        if (kind != FUNCTION_LIBRARY && !is_kernel_side(kind))
            return false;
    }
    return true;
}

static void build_stack(struct samples *samples, uint32_t run, const struct kernel_event *sample)
{
    const open_functions_t *open =
        map_get(&samples->threads, (uint64_t)run << 32 | sample->thread->tid);
    symbol_stack_t *stack = &samples->stack;
    /* Library calls alone say less than the frames that were found beyond them. */
    bool is_whole = sample->value && has_only_library_calls(samples, open);
    size_t size = sample->value && !is_whole ? MIN((uint64_t)sample->value, sample->stack_size)
                                             : sample->stack_size;
    size_t kept = MIN(sample->id, size);

    stack->count = 0;
    for (size_t i = 0; i < size; i++)
        array_add(stack, sample->stack[i]);
    for (size_t i = open && !is_whole ? open->count : 0;
         i-- > 0 && stack->count < 2 * (size_t)MOST_STACK_FRAMES;)
        if (!is_kernel_side(samples->trace->functions.items[open->items[i]].kind))
            array_add(stack, symbol_of(samples, open->items[i]));
    while (kept < size && !is_among(sample->stack[kept], stack, size))
        kept++;
    if (kept < size) {
        memmove(stack->items + kept, stack->items + size,
                (stack->count - size) * sizeof *stack->items);
        stack->count -= size - kept;
    }
}

static int compare_stacks(const void *left, const void *right, void *context)
{
    const struct stack_count *a = left, *b = right;

    (void)context;
    return a->size != b->size ? COMPARE(a->size, b->size)
                              : memcmp(a->frames, b->frames, a->size * sizeof *a->frames);
}

static void count_stack(struct stack_counts *counts, const struct kernel_symbol **frames,
                        size_t size)
{
    struct stack_count wanted = {.size = size, .frames = frames};
    bool is_new;
    struct stack_count *count =
        rb_intern(&counts->tree, &wanted, sizeof wanted, compare_stacks, NULL, &is_new);

    count->samples++;
    if (!is_new)
        return;
    count->frames = memcpy(allocate(size, sizeof *frames), frames, size * sizeof *frames);
    array_add(&counts->all, count);
}

struct sample_group *samples_group(struct samples *samples, uint32_t key)
{
    struct sample_group *group = map_get(&samples->by_key, key);

    if (!group) {
        group = allocate(1, sizeof *group);
        group->key = key;
        map_put(&samples->by_key, key, group);
        array_add(&samples->groups, group);
    }
    return group;
}

void samples_add(struct samples *samples, uint32_t key, uint32_t run,
                 const struct kernel_event *sample)
{
    struct sample_group *group = samples_group(samples, key);

    group->samples++;
    group->places[!sample->thread->tid        ? SAMPLE_IDLE
                  : sample->flags & FLAG_USER ? SAMPLE_USER
                                              : SAMPLE_KERNEL]++;
    if (!sample->stack_size)
        return;
    follow_calls(samples, run, sample->time_ns);
    build_stack(samples, run, sample);
    count_stack(&group->functions, (const struct kernel_symbol **)sample->stack, 1);
    count_stack(&group->stacks, samples->stack.items, samples->stack.count);
}
