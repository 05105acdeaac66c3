#include "utils/filter/read_filter.h"

#include "utils/base/activity.h"
#include "utils/filter/group_filter.h"
#include "utils/filter/switching.h"
#include "utils/trace/read/walk.h"

struct run_rules {
    struct rule_table rules;
    uint32_t *thread_rows; /* by thread; null if there are none */
    struct map switches;   /* by process */
};

struct read_filter {
    struct block_filter stage;
    ARRAY(struct run_rules) runs;
    uint64_t *group_limits_ns;
};

struct switched_thread {
    struct thread_filter filter;
    const switch_points_t *points;
    size_t next_point;
    bool is_off;
};

/* The state of one pass. */
struct filtering {
    const struct read_filter *filter;
    struct trace whole; /* without the filter, the range or compensation */
    struct decoder_set decoders;
    struct map threads;
    struct trace_writer writer;
    bool has_workers;
    struct grouper *grouper; /* null until it is needed */
    /* While a block is being taken. */
    const struct calls_block *source;
    struct block_queue *kept;
};

static void start_filter(struct thread_filter *filter, const struct filtering *filtering,
                         const struct calls_block *calls, struct trace_writer *writer)
{
    const struct run_rules *rules = &filtering->filter->runs.items[calls->block.run];
    uint32_t id = calls->block.header.thread;

    filter_init(filter, &rules->rules, filtering->whole.runs.items[calls->block.run].hook_costs,
                writer, id);
    filter->thread_row = rules->thread_rows ? rules->thread_rows[id] : 0;
}

static struct switched_thread *thread_of(struct filtering *filtering,
                                         const struct calls_block *calls)
{
    const struct run_rules *rules = &filtering->filter->runs.items[calls->block.run];
    struct switched_thread *thread = map_get(&filtering->threads, calls->thread);

    if (thread)
        return thread;
    map_put(&filtering->threads, calls->thread, thread = allocate(1, sizeof *thread));
    start_filter(&thread->filter, filtering, calls, &filtering->writer);
    thread->points =
        map_get(&rules->switches, filtering->whole.threads.items[calls->thread].entry.pid);
    return thread;
}

static void thread_destroy(void *thread)
{
    filter_deinit(&((struct switched_thread *)thread)->filter);
    free(thread);
}

/* A call that returns at the moment of a switch was over before it. */
static void take(struct switched_thread *thread, struct stored_event event)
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

static bool take_group(struct switched_thread *thread, const struct call_decoder *decoder,
                       const struct call_group *group)
{
    if (thread->next_point < thread->points->count &&
        thread->points->items[thread->next_point].time_ns <= group->end_ns)
        return false;
    return thread->is_off || filter_take_group(&thread->filter, decoder->block.grouped, group);
}

static void take_events(struct switched_thread *thread, struct call_decoder *decoder)
{
    uint32_t first_function = decoder->functions.first;
    struct call_event event = {0};
    bool has_switches = true;

    for (struct fast_decoder fast = fast_decoder_take(decoder); fast_decoder_next(&fast, &event);) {
        const struct call_group *group = fast_decoder_group(&fast);

        if (likely(!has_switches && event.kind == EVENT_ENTER &&
                   event.call->origin == CALL_ENTERED)) {
            filter_take(&thread->filter,
                        (struct stored_event){OP_ENTER, event.call->site,
                                              event.call->function - first_function,
                                              .time_ns = event.time_ns});
        } else if (likely(!has_switches && event.kind == EVENT_LEAVE &&
                          event.end == CALL_RETURNED)) {
            filter_take(&thread->filter,
                        (struct stored_event){CALL_RETURNED, .time_ns = event.time_ns});
        } else {
            take(thread, as_stored(event, first_function));
            has_switches = thread->is_off || thread->next_point < thread->points->count;
        }
        if (group && take_group(thread, decoder, group))
            fast_decoder_skip(&fast, group);
    }
}

static void take_block(void *state, const struct calls_block *calls, struct block_queue *kept)
{
    struct filtering *filtering = state;
    struct switched_thread *thread = thread_of(filtering, calls);
    struct call_decoder *decoder = decoder_start(&filtering->decoders, calls);
    size_t count_before = kept->blocks.count;

    filtering->source = calls;
    filtering->kept = kept;
    take_events(thread, decoder);
    decoder_finish(&filtering->decoders, decoder);
    filter_settle(&thread->filter);
    if (filtering->whole.threads.items[calls->thread].last_offset == calls->block.offset) {
        thread_destroy(map_remove(&filtering->threads, calls->thread));
        /* An encoder writes a full block only when another event comes, so this one is new. */
        if (kept->blocks.count > count_before)
            array_last(&kept->blocks)->is_last = true;
    }
    filtering->kept = NULL;
}

static void filter_ahead(const void *state, const struct calls_block *calls)
{
    const struct filtering *filtering = state;
    struct thread_filter model;

    start_filter(&model, filtering, calls, &(struct trace_writer){0});
    filter_groups_ahead(&filtering->whole, &model, calls);
}

static bool next_source(void *state, struct pass *pass, struct calls_block *block)
{
    struct filtering *filtering = state;

    if (!filtering->has_workers)
        return pass_next_source(pass, block);
    if (!filtering->grouper)
        filtering->grouper =
            grouper_create(&filtering->whole,
                           &(struct group_rules){filtering->filter->group_limits_ns, NULL,
                                                 filter_ahead, filtered_groups_destroy, filtering});
    do {
        while (grouper_has_room(filtering->grouper) && pass_next_source(pass, block))
            grouper_push(filtering->grouper, block);
        if (!grouper_pop(filtering->grouper, block))
            return false;
    } while (pass->skips_thread[block->thread]);
    return true;
}

static void keep_block(void *state, struct block_header header, bytes_t payload)
{
    const struct filtering *filtering = state;

    /* A pass that ends early has threads left over. */
    if (!filtering->kept) {
        array_free(&payload);
        return;
    }
    header.size = payload.count;
    array_add(&filtering->kept->blocks,
              {{filtering->source->block.offset, filtering->source->block.run, header},
               payload,
               .thread = filtering->source->thread,
               .is_first = !header.sequence});
}

static struct trace whole_trace(const struct trace *trace)
{
    struct trace whole = *trace;

    whole.timing = (struct timing){0};
    whole.filter = NULL;
    return whole;
}

static void *start_pass(const struct trace *trace)
{
    struct filtering *filtering = allocate(1, sizeof *filtering);

    filtering->filter = (const struct read_filter *)trace->filter;
    filtering->whole = whole_trace(trace);
    filtering->has_workers = trace_worker_count(trace) > 1;
    filtering->writer = (struct trace_writer){.sink = {filtering, keep_block},
                                              .has_sites = trace->sites,
                                              .block_events = MAX_BLOCK_EVENTS};
    decoder_set_init(&filtering->decoders, &filtering->whole, BLOCKS_IN_TURN,
                     WITH_OPEN_CALLS | WITH_ALL_NOTES | WITH_PAUSES);
    return filtering;
}

static void end_pass(void *state)
{
    struct filtering *filtering = state;

    if (filtering->grouper)
        grouper_destroy(filtering->grouper);
    map_clear(&filtering->threads, thread_destroy);
    trace_writer_deinit(&filtering->writer, NULL);
    decoder_set_deinit(&filtering->decoders);
    free(filtering);
}

static void destroy(struct block_filter *stage)
{
    struct read_filter *filter = (struct read_filter *)stage;

    array_for_each(run, &filter->runs) {
        free(run->thread_rows);
        switching_free(&run->switches);
        rule_table_deinit(&run->rules);
    }
    array_free(&filter->runs);
    free(filter->group_limits_ns);
    block_queue_free(&stage->cache);
    free(filter);
}

static void make_rules(struct rule_table *rules, struct trace *trace, struct id_range functions,
                       const struct muted_set *hidden)
{
    for (uint32_t i = functions.first; i < functions.first + functions.count; i++) {
        const struct function_entry *function = &trace->functions.items[i];
        const struct module_entry *module = &trace->modules.items[function->module];
        struct function_rule *rule;

        /* It is no level, and no pattern matches it. */
        if (trace->traits.items[i].frame == FRAME_SITE) {
            array_add(&rules->functions,
                      {.kind = FUNCTION_OTHER, .effects = EFFECT_CARRIED, .name = copy_text("")});
            continue;
        }
        rule = rule_table_add(rules, function, module, trace->traits.items[i].muted);
        if (muted_set_has(hidden, function, module))
            rule->effects |= EFFECT_HIDE;
        if (rule->effects & EFFECT_COLOR)
            trace->traits.items[i].color = rule->color;
    }
}

static bool hides_any(const struct rule_table *rules)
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
static void add_thread_rows(struct run_rules *rules, struct trace *trace, uint32_t index)
{
    const struct run *run = &trace->runs.items[index];
    struct trace_thread *threads = trace->threads.items + run->threads.first;
    AUTO_FREE uint32_t *order = allocate(run->threads.count, sizeof *order);
    ARRAY(struct function_entry) rows = {0};

    for (uint32_t i = 0; i < run->threads.count; i++)
        order[i] = i;
    qsort_r(order, run->threads.count, sizeof *order, compare_thread_names, threads);
    rules->thread_rows = allocate(run->threads.count, sizeof *rules->thread_rows);
    for (uint32_t i = 0; i < run->threads.count; i++) {
        if (!i || compare_thread_names(&order[i - 1], &order[i], threads)) {
            array_add(&rows, {.module = run->modules.first,
                              .kind = FUNCTION_OTHER,
                              .symbol = format_text("[thread %s]", threads[order[i]].entry.name),
                              .file = copy_text("")});
            array_add(&rules->rules.functions, {.kind = FUNCTION_OTHER});
        }
        rules->thread_rows[order[i]] = run->functions.count + rows.count - 1;
    }
    trace_add_functions(trace, index, rows.items, rows.count);
    array_free(&rows);
}

static void choose_threads(struct trace *trace, struct filters *filters)
{
    trace->is_filtered = filters_change_calls(filters);
    array_for_each(thread, &trace->threads)
        thread->is_hidden |= !filters_keep_thread(filters, &thread->entry);
}

static void prepare_run(struct run_rules *rules, struct trace *trace, uint32_t index,
                        struct filters *filters, const struct muted_set *hidden)
{
    const struct run *run = &trace->runs.items[index];
    struct trace whole = whole_trace(trace);

    rule_table_init(&rules->rules, filters);
    rules->rules.is_of_series = trace_fact(trace, run, "series", NULL);
    filters->has_met_series |= rules->rules.is_of_series;
    make_rules(&rules->rules, trace, run->functions, hidden);
    switching_find(&rules->switches, &whole, index, &rules->rules);
    if (filters->keeps_thread_time && !run->may_lack_functions && hides_any(&rules->rules))
        add_thread_rows(rules, trace, index);
}

static uint64_t *find_group_limits(const struct read_filter *filter, const struct trace *trace)
{
    uint64_t *limits_ns = allocate(trace->functions.count, sizeof *limits_ns);

    for (size_t run = 0; run < trace->runs.count; run++) {
        struct id_range functions = trace->runs.items[run].functions;

        for (uint32_t i = 0; i < functions.count; i++)
            if (rule_allows_groups(&filter->runs.items[run].rules.functions.items[i]))
                limits_ns[functions.first + i] = UINT64_MAX;
    }
    return limits_ns;
}

/* Whether a condition may yet have to be reported: it lacks a value, or has to give up. */
static bool awaits_values(const struct filters *filters)
{
    array_for_each(trigger, &filters->triggers)
        if (trigger->condition.needs_result || condition_unseen_values(&trigger->condition))
            return true;
    return false;
}

/* Going by the part of the file that has been read, so that little work is lost if it will not. */
static bool will_fit(const struct trace *trace, const struct block *last, size_t cache_bytes)
{
    double part_read = (double)(last->offset + last->header.size) / trace->size;

    return trace->calls_size <= MAX(part_read, 1.0 / 16) * cache_bytes;
}

/*
 * A first pass finds the threads of which nothing is left, which the views leave out. What it keeps
 * is the cache. Once that is given up, the pass needs no more of a thread than one block.
 */
static void try_filter(struct trace *trace, struct filters *filters, size_t cache_bytes)
{
    struct filtering *filtering = start_pass(trace);
    struct block_queue *cache = &trace->filter->cache;
    AUTO_FREE bool *has_calls = allocate(trace->threads.count, sizeof *has_calls);
    struct pass pass;
    bool fits = true;

    compressors_init(&filtering->writer.compressors);
    pass_init(&pass, &filtering->whole, EVERY_RUN, NULL);
    activity_begin("filtering", trace->size);
    trace->calls_size = 0;
    for (struct calls_block calls; next_source(filtering, &pass, &calls);) {
        size_t next = cache->blocks.count;

        activity_reach(calls.block.offset);
        take_block(filtering, &calls, cache);
        for (; next < cache->blocks.count; next++) {
            trace->calls_size += BLOCK_HEADER_SIZE + cache->blocks.items[next].payload.count;
            has_calls[calls.thread] = filters->has_kept_calls = true;
        }
        fits &= will_fit(trace, &calls.block, cache_bytes);
        if (!fits) {
            block_queue_free(cache);
            pass.skips_thread[calls.thread] = has_calls[calls.thread] && !awaits_values(filters);
        }
    }
    pass_deinit(&pass);
    end_pass(filtering);
    trace->filter->is_cached = fits;
    array_for_each(count, &trace->counts)
        has_calls[count->thread] |= !trace->threads.items[count->thread].is_hidden;
    for (size_t i = 0; i < trace->threads.count; i++)
        trace->threads.items[i].is_hidden = !has_calls[i];
}

/* Counts stay true under filters that go by nothing but the function. */
static void keep_true_counts(struct trace *trace, const struct read_filter *filter,
                             const struct filters *filters)
{
    bool only_hides = !(filters_effects(filters) & ~(EFFECT_HIDE | EFFECT_COLOR)) &&
                      !filters->depth && !filters->least_ns && !filters->starts_off;
    size_t kept = 0;

    array_for_each(count, &trace->counts) {
        uint32_t run = trace->threads.items[count->thread].run;
        const struct function_rule *rule =
            &filter->runs.items[run]
                 .rules.functions.items[count->function - trace->runs.items[run].functions.first];

        only_hides &= !rule->conditional.count;
        if (!(rule->effects & EFFECT_HIDE))
            trace->counts.items[kept++] = *count;
    }
    trace->counts.count = kept;
    if (!only_hides)
        trace_drop_counts(trace);
}

/* A choice of threads needs no stage: their blocks are passed over. */
static bool needs_stage(const struct trace *trace, struct filters filters)
{
    array_for_each(function, &trace->functions)
        if (function->kind == FUNCTION_KERNEL && !filters.kernel_full)
            return true;
    filters.tids.count = filters.thread_names.count = 0;
    return filters_change_calls(&filters) || filters.triggers.count || filters.starts_off;
}

void trace_add_filter(struct trace *trace, struct filters *filters, const struct muted_set *hidden,
                      size_t cache_bytes)
{
    struct read_filter *filter;

    if (!hidden->count && !needs_stage(trace, *filters)) {
        choose_threads(trace, filters);
        return;
    }
    filter = allocate(1, sizeof *filter);
    filter->stage =
        (struct block_filter){start_pass, next_source, take_block, end_pass, .destroy = destroy};
    filters_resolve_labels(filters, trace);
    array_extend(&filter->runs, trace->runs.count);
    for (uint32_t run = 0; run < trace->runs.count; run++)
        prepare_run(&filter->runs.items[run], trace, run, filters, hidden);
    keep_true_counts(trace, filter, filters);
    filter->group_limits_ns = find_group_limits(filter, trace);
    /* Only now, since a switch acts from any thread. */
    choose_threads(trace, filters);
    trace->filter = &filter->stage;
    filters->has_filtered_calls = true;
    try_filter(trace, filters, cache_bytes);
}
