#include "utils/filter/filtered_trace.h"

#include <unistd.h>

#include "utils/base/scratch.h"
#include "utils/filter/filter.h"
#include "utils/filter/switching.h"
#include "utils/trace/read/walk.h"

struct filtered_thread {
    struct thread_filter filter;
    const switch_points_t *points;
    size_t next_point;
    bool is_off;
};

/* Of one run. */
struct filtering {
    struct trace *trace;
    const struct run *run;
    struct rulebook rules;
    uint32_t *thread_rows; /* by thread; null if there are none */
    struct map processes;
    struct map threads;
    struct trace_writer writer;
};

/* A choice of threads takes no copy: their blocks are passed over. */
static bool needs_copy(const struct trace *trace, struct filters filters)
{
    array_for_each(function, &trace->functions)
        if (function->kind == FUNCTION_KERNEL && !filters.kernel_full)
            return true;
    filters.tids.count = filters.thread_names.count = 0;
    return filters_change_calls(&filters) || filters.triggers.count || filters.starts_off;
}

static struct filtered_thread *thread_of(struct filtering *filtering, uint32_t index)
{
    struct filtered_thread *thread = map_get(&filtering->threads, index);

    if (thread)
        return thread;
    map_put(&filtering->threads, index, thread = allocate(1, sizeof *thread));
    filter_init(&thread->filter, &filtering->rules, filtering->run->hook_costs, &filtering->writer,
                index - filtering->run->threads.first);
    if (filtering->thread_rows)
        thread->filter.thread_row = filtering->thread_rows[index - filtering->run->threads.first];
    thread->points =
        map_get(&filtering->processes, filtering->trace->threads.items[index].entry.pid);
    return thread;
}

static void thread_destroy(struct filtered_thread *thread)
{
    filter_deinit(&thread->filter);
    free(thread);
}

/* A call that returns at the moment of a switch was over before it. */
static void take(struct filtered_thread *thread, struct stored_event event)
{
    bool is_earlier = operation_leaves(event.operation) ||
                      (event.operation == OP_NOTE && event.id == NOTE_RESULT);

    while (unlikely(thread->next_point < thread->points->count)) {
        struct switch_point point = thread->points->items[thread->next_point];

        if (point.time_ns + is_earlier > event.time_ns)
            break;
        filter_end_calls(&thread->filter, point.time_ns);
        thread->is_off = !point.on;
        thread->next_point++;
    }
    if (!thread->is_off)
        filter_take(&thread->filter, event);
}

/* The decoder shows pauses only in its clock. */
static void take_pause(struct filtered_thread *thread, uint64_t end_ns, uint64_t amount)
{
    if (amount)
        take(thread,
             (struct stored_event){.operation = OP_PAUSE, .time_ns = end_ns, .amount = amount});
}

ALWAYS_INLINE struct stored_event as_stored(const struct call_event *event, uint32_t first_function)
{
    static const uint32_t entries[] = {OP_ENTER, OP_RESUME, OP_INHERIT};
    struct stored_event stored = {.time_ns = event->time_ns};

    if (event->kind == EVENT_ENTER) {
        stored.operation = entries[event->call->origin];
        stored.function = event->call->function - first_function;
        if (event->call->origin == CALL_RESUMED) {
            stored.id = event->call->id;
            stored.amount = event->call->piece;
        }
    } else if (event->kind == EVENT_LEAVE) {
        stored.operation = event->end;
        stored.id = event->end == CALL_SUSPENDED ? event->id : 0;
    } else if (event->kind == EVENT_NOTE) {
        stored.operation = OP_NOTE;
        stored.id = event->note_type;
        stored.note = event->note;
    } else {
        stored.operation = event->kind == EVENT_STALL ? OP_STALL
                           : event->kind == EVENT_GAP ? OP_GAP
                                                      : OP_ABANDON;
        stored.id = event->id;
        stored.amount = event->amount;
    }
    return stored;
}

/* A thread's first block, or the first after damage, can start inside calls. */
static void take_context(struct filtered_thread *thread, const struct call_decoder *decoder,
                         bool follows_damage)
{
    uint64_t ns = decoder->stack.now_ns;

    if (follows_damage)
        take(thread, (struct stored_event){.operation = OP_GAP, .time_ns = ns});
    array_for_each(call, &decoder->stack.calls) {
        struct call_event event = {.kind = EVENT_ENTER, .time_ns = ns, .call = call};

        take(thread, as_stored(&event, decoder->functions.first));
    }
}

static void filter_block(void *argument, struct call_decoder *decoder,
                         const struct calls_block *calls)
{
    struct filtering *filtering = argument;
    bool is_new = !map_get(&filtering->threads, calls->thread);
    struct filtered_thread *thread = thread_of(filtering, calls->thread);
    uint32_t first_function = decoder->functions.first;
    uint64_t uncharged_ns = 0;
    bool has_switches = true;
    struct call_event event = {0};

    if (is_new || calls->follows_damage)
        take_context(thread, decoder, calls->follows_damage);
    for (struct call_reader reader = reader_begin(decoder); reader_next(&reader, &event);) {
        bool is_plain = !has_switches && reader.top.stalled_ns == uncharged_ns;

        if (likely(is_plain && event.kind == EVENT_ENTER && event.call->origin == CALL_ENTERED)) {
            filter_take(&thread->filter,
                        (struct stored_event){OP_ENTER, event.call->function - first_function,
                                              .time_ns = event.time_ns});
        } else if (likely(is_plain && event.kind == EVENT_LEAVE && event.end == CALL_RETURNED)) {
            filter_take(&thread->filter,
                        (struct stored_event){CALL_RETURNED, .time_ns = event.time_ns});
        } else {
            uncharged_ns += event.kind == EVENT_STALL ? event.amount : 0;
            take_pause(thread, event.time_ns, reader.top.stalled_ns - uncharged_ns);
            uncharged_ns = reader.top.stalled_ns;
            take(thread, as_stored(&event, first_function));
            has_switches = thread->is_off || thread->next_point < thread->points->count;
        }
    }
    take_pause(thread, decoder->stack.now_ns, decoder->stack.stalled_ns - uncharged_ns);
    filter_settle(&thread->filter);
    if (filtering->trace->threads.items[calls->thread].last_offset == calls->block.offset)
        thread_destroy(map_remove(&filtering->threads, calls->thread));
}

static void make_rules(struct filtering *filtering, const struct muted_set *hidden)
{
    struct trace *trace = filtering->trace;
    struct id_range functions = filtering->run->functions;

    for (uint32_t i = functions.first; i < functions.first + functions.count; i++) {
        const struct function_entry *function = &trace->functions.items[i];
        const struct module_entry *module = &trace->modules.items[function->module];
        struct function_rule *rule =
            rulebook_add(&filtering->rules, function, module, trace->traits.items[i].muted);

        if (muted_set_has(hidden, function, module))
            rule->effects |= EFFECT_HIDE;
        if (rule->effects & EFFECT_COLOR)
            trace->traits.items[i].color = rule->color;
    }
}

static bool hides_any(const struct rulebook *rules)
{
    array_for_each(rule, &rules->functions)
        if (rule->effects & HIDING_EFFECTS || rule->conditional.count)
            return true;
    return false;
}

static int compare_thread_names(const void *left, const void *right, void *threads)
{
    const struct trace_thread *all = threads;

    return strcmp(all[*(const uint32_t *)left].entry.name,
                  all[*(const uint32_t *)right].entry.name);
}

/* Threads of one name share a row. No pattern matches it. */
static void add_thread_rows(struct filtering *filtering, uint32_t run)
{
    struct id_range range = filtering->run->threads;
    struct trace_thread *threads = filtering->trace->threads.items + range.first;
    AUTO_FREE uint32_t *order = allocate(range.count, sizeof *order);
    ARRAY(struct function_entry) rows = {0};

    for (uint32_t i = 0; i < range.count; i++)
        order[i] = i;
    qsort_r(order, range.count, sizeof *order, compare_thread_names, threads);
    filtering->thread_rows = allocate(range.count, sizeof *filtering->thread_rows);
    for (uint32_t i = 0; i < range.count; i++) {
        if (!i || compare_thread_names(&order[i - 1], &order[i], threads)) {
            array_add(&rows, {.module = filtering->run->modules.first,
                              .kind = FUNCTION_OTHER,
                              .symbol = format_text("[thread %s]", threads[order[i]].entry.name),
                              .file = copy_text("")});
            array_add(&filtering->rules.functions, {.kind = FUNCTION_OTHER});
        }
        filtering->thread_rows[order[i]] = filtering->run->functions.count + rows.count - 1;
    }
    trace_add_functions(filtering->trace, run, rows.items, rows.count);
    array_free(&rows);
}

/* After the search for switches, which act from any thread. */
static void choose_threads(struct trace *trace, struct id_range range, struct filters *filters)
{
    for (uint32_t i = range.first; i < range.first + range.count; i++)
        trace->threads.items[i].is_hidden |=
            !filters_keep_thread(filters, &trace->threads.items[i].entry);
}

/* Returns 0, or the errno of a failed write. */
static int filter_run(struct trace *trace, uint32_t run, struct filters *filters,
                      const struct muted_set *hidden, int descriptor)
{
    struct filtering filtering = {.trace = trace, .run = &trace->runs.items[run]};

    rulebook_init(&filtering.rules, filters);
    filtering.rules.is_of_series = trace_fact(trace, filtering.run, "series", NULL);
    filters->has_met_series |= filtering.rules.is_of_series;
    make_rules(&filtering, hidden);
    switching_find(&filtering.processes, trace, run, &filtering.rules);
    choose_threads(trace, filtering.run->threads, filters);
    if (filters->keeps_thread_time && !filtering.run->may_lack_functions &&
        hides_any(&filtering.rules))
        add_thread_rows(&filtering, run);
    trace_writer_init(&filtering.writer, descriptor, &(struct run_start){0});
    walk_blocks(trace, &(struct walk){filter_block, {&filtering}, 1, run});
    for (struct filtered_thread *thread; (thread = map_pop(&filtering.threads));)
        thread_destroy(thread);
    trace_writer_deinit(&filtering.writer, NULL);
    free(filtering.thread_rows);
    switching_free(&filtering.processes);
    rulebook_deinit(&filtering.rules);
    return filtering.writer.failure;
}

bool trace_filter(struct trace *trace, struct filters *filters, const struct muted_set *hidden,
                  struct error *error)
{
    struct lens lens = trace->lens;
    int descriptor, failure = 0;

    if (!hidden->count && !needs_copy(trace, *filters)) {
        choose_threads(trace, (struct id_range){0, trace->threads.count}, filters);
        return true;
    }
    descriptor = open_scratch_file(error);
    if (descriptor < 0)
        return false;
    filters_resolve_labels(filters, trace);
    /* How long a call lasts, and what it leads to, can be told only from the whole trace. */
    trace_set_lens(trace, &(struct lens){0});
    for (uint32_t run = 0; run < trace->runs.count && !failure; run++)
        failure = filter_run(trace, run, filters, hidden, descriptor);
    if (failure) {
        close(descriptor);
        return fail(error,
                    "cannot keep the filtered calls of %s in a temporary file: %s; set TMPDIR",
                    trace->path, strerror(failure));
    }
    trace_replace_calls(trace, descriptor);
    trace_set_lens(trace, &lens);
    filters->has_copied_calls = true;
    array_for_each(thread, &trace->threads)
        filters->has_kept_calls |= !thread->is_hidden;
    return true;
}
