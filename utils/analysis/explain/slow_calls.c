#include "utils/analysis/explain/slow_calls.h"

#include "utils/analysis/explain/block_search.h"

enum { TYPICAL_FROM_PERCENT = 40, TYPICAL_TO_PERCENT = 60, MOST_SAMPLES = 100000 };

struct searched_thread {
    /* Of its chosen call, in the blocks so far. */
    struct call_sums sums;
    uint64_t total_ns;
    uint64_t self_ns;
    ARRAY(uint64_t) left_out_ns; /* likewise of the calls that are left out, by their depth */
    uint64_t cut_off_ns;         /* when a window last ended inside a chosen call */
};

/* It takes what the workers have found, in the order of the blocks. */
struct call_search {
    struct search_goal goal;
    struct slow_calls *calls;
    struct searched_thread *threads;
    struct pieces pieces;
    struct map suspended; /* the sums of calls that are in pieces */
    heap_t slowest;
    uint64_t compared_before_window_ns;
    bool has_met_compared;
};

static void values_add(struct call_values *into, const struct call_values *values)
{
    if (!into->arguments.count)
        bytes_put(&into->arguments, values->arguments.items, values->arguments.count);
    if (!into->result.count)
        bytes_put(&into->result, values->result.items, values->result.count);
}

static void extras_add(struct call_extras *into, const struct call_extras *from)
{
    values_add(&into->values, &from->values);
    into->preempted_ns += from->preempted_ns;
    into->hidden_hooks_ns += from->hidden_hooks_ns;
}

static struct shown_value group_of(const struct slow_calls *calls, const struct call_values *values)
{
    return group_of_call(calls->group_by,
                         cursor_over(values->arguments.items, values->arguments.count),
                         cursor_over(values->result.items, values->result.count));
}

bool is_in_group(const struct slow_calls *calls, const struct call_values *values)
{
    return !calls->group || value_has_text(group_of(calls, values), calls->group);
}

/* Whether an earlier window of its thread, which ended at `cut_off_ns`, has the same call. */
static bool was_seen_before(uint64_t cut_off_ns, const struct whole_call *call,
                            uint64_t before_window_ns)
{
    return before_window_ns && cut_off_ns && cut_off_ns <= call->start_ns &&
           cut_off_ns + before_window_ns >= call->start_ns;
}

static void add_sample(struct slow_calls *calls, struct call_sample sample)
{
    if (calls->typical_samples.count < MOST_SAMPLES)
        array_add(&calls->typical_samples, sample);
}

static void compare_call(struct call_search *search, const struct whole_call *call,
                         const struct call_sums *sums)
{
    const struct whole_call *compared = search->goal.compared;
    struct slow_calls *calls = search->calls;
    bool is_compared = compared->thread == call->thread && compared->start_ns == call->start_ns &&
                       compared->end_ns == call->end_ns && !search->has_met_compared;

    search->has_met_compared |= is_compared;
    is_compared |= compared->thread == call->thread && !search->has_met_compared &&
                   was_seen_before(call->end_ns, compared, search->compared_before_window_ns);
    if (is_compared) {
        array_extend(&calls->compared, calls->tree.nodes.count);
        calls->hidden_hooks_ns += sums->extras.hidden_hooks_ns;
        array_for_each(node, &sums->touched)
            tree_sums_add(&calls->compared.items[*node], sums->by_node.items[*node]);
    } else if (!sums->extras.before_window_ns && is_in_group(calls, &sums->extras.values) &&
               add_other_call(&search->goal, &calls->tree, &calls->peers, call->total_ns, sums)) {
        if (!calls->typical_calls++)
            values_add(&calls->typical_values, &sums->extras.values);
        add_sample(calls, (struct call_sample){call->thread, call->start_ns, call->end_ns});
    }
}

/* `last` is null for a call that was left suspended. */
static void rank_call(struct call_search *search, const struct whole_call *call,
                      const struct call_extras *extras, const struct call_part *last)
{
    uint64_t *cut_off_ns = &search->threads[call->thread].cut_off_ns;
    bool is_full = search->slowest.count == search->goal.most;
    struct slow_call *slow;

    if (!was_seen_before(*cut_off_ns, call, extras->before_window_ns) &&
        is_in_group(search->calls, &extras->values))
        stats_add_call(&search->calls->stats, call->total_ns, call->self_ns, DETAIL_PERCENTILES);
    if (last && last->event.end == CALL_UNFINISHED)
        *cut_off_ns = call->end_ns;
    if (is_full && call->total_ns <= heap_least_key(&search->slowest))
        return;
    slow = is_full ? heap_pop(&search->slowest).value : allocate(1, sizeof *slow);
    slow->call = *call;
    slow->before_window_ns = extras->before_window_ns;
    slow->preempted_ns = extras->preempted_ns;
    call_values_free(&slow->values);
    values_add(&slow->values, &extras->values);
    slow->finished = last && (last->event.end == CALL_RETURNED || last->event.end == CALL_UNWOUND);
    slow->depth = last ? last->event.depth : 0;
    slow->caller_count = MIN(slow->depth, MOST_CALLERS);
    for (size_t i = 0; i < slow->caller_count; i++)
        slow->callers[i] = last->callers.items[i];
    heap_push(&search->slowest, (struct heap_entry){call->total_ns, ~call->start_ns, slow});
}

static void take_pieced_call(struct call_search *search, const struct whole_call *call,
                             const struct call_part *last)
{
    AUTO_FREE struct call_sums *sums = map_remove(&search->suspended, call->key);

    if (call->entered && !search->goal.compared)
        rank_call(search, call, sums ? &sums->extras : &(struct call_extras){0}, last);
    if (!sums)
        return;
    if (call->entered && search->goal.compared)
        compare_call(search, call, sums);
    call_sums_free(sums);
}

static void set_aside(struct call_search *search, uint64_t key, const struct call_sums *piece)
{
    struct call_sums *whole = map_intern(&search->suspended, key, sizeof *whole);

    extras_add(&whole->extras, &piece->extras);
    array_for_each(node, &piece->touched)
        call_sums_add(whole, *node, piece->by_node.items[*node]);
}

static void end_chosen_call(struct call_search *search, const struct call_part *last)
{
    const struct searched_thread *thread = &search->threads[last->event.thread];
    const struct call_extras *extras = &thread->sums.extras;
    struct call_event leave = last->event;
    struct whole_call call = {.function = last->call.function,
                              .entered = true,
                              .thread = leave.thread,
                              .start_ns = last->call.start_ns,
                              .end_ns = leave.time_ns,
                              .total_ns = thread->total_ns + extras->before_window_ns,
                              .self_ns = thread->self_ns};

    leave.call = &last->call;
    leave.total_ns = thread->total_ns;
    leave.self_ns = thread->self_ns;
    if (is_piece(&leave)) {
        if (search->goal.compared || extras->preempted_ns || extras->values.arguments.count ||
            extras->values.result.count)
            set_aside(search, piece_key(&leave), &thread->sums);
        if (pieces_add(&search->pieces, &leave, &call))
            take_pieced_call(search, &call, last);
    } else if (search->goal.compared) {
        compare_call(search, &call, &thread->sums);
    } else {
        rank_call(search, &call, extras, last);
    }
}

/* `places` says where the nodes of the part's block are in the whole tree. */
static void take_chosen(struct call_search *search, const struct call_part *part,
                        const uint32_t *places)
{
    struct searched_thread *thread = &search->threads[part->event.thread];

    extras_add(&thread->sums.extras, &part->extras);
    thread->sums.extras.before_window_ns = part->extras.before_window_ns;
    thread->total_ns += part->event.total_ns;
    thread->self_ns += part->event.self_ns;
    array_for_each(node, &part->nodes)
        call_sums_add(&thread->sums, places[node->node], node->sums);
    if (part->goes_on)
        return;
    end_chosen_call(search, part);
    call_sums_clear(&thread->sums);
    thread->total_ns = thread->self_ns = 0;
}

static void take_left_out(struct call_search *search, const struct call_part *part)
{
    struct searched_thread *thread = &search->threads[part->event.thread];
    uint64_t *total_ns;

    /* Samples are inherited calls too, but not such as have lost their start. */
    if (search->calls->trace->traits.items[part->call.function].lacks_durations)
        return;
    array_extend(&thread->left_out_ns, part->event.depth + 1);
    total_ns = &thread->left_out_ns.items[part->event.depth];
    *total_ns += part->event.total_ns;
    if (part->goes_on)
        return;
    if (*total_ns > search->calls->left_out_ns) {
        search->calls->left_out_ns = *total_ns;
        search->calls->left_out_is_inherited = part->call.origin == CALL_INHERITED;
    }
    *total_ns = 0;
}

static void reset_thread(struct searched_thread *thread)
{
    call_sums_free(&thread->sums);
    array_free(&thread->left_out_ns);
    thread->total_ns = thread->self_ns = 0;
}

static void take_block(void *argument, void *result)
{
    struct call_search *search = argument;
    struct slow_calls *calls = search->calls;
    struct block_findings *block = result;
    AUTO_FREE uint32_t *places = call_tree_graft(&calls->tree, &block->tree);
    struct whole_call call;

    array_for_each(part, &block->parts) {
        if (part->kind == PART_CHOSEN)
            take_chosen(search, part, places);
        else if (part->kind == PART_LEFT_OUT)
            take_left_out(search, part);
        else if (pieces_add(&search->pieces, &part->event, &call))
            take_pieced_call(search, &call, NULL);
    }
    /* Only now, since the first typical call is among the parts. */
    calls->typical_calls += block->typical_calls;
    for (size_t i = 0; i < MIN(block->typical_calls, SAMPLES_OF_A_BLOCK); i++)
        add_sample(calls, block->typical_samples[i]);
    array_extend(&calls->peers, calls->tree.nodes.count);
    for (size_t node = 0; node < block->tree.nodes.count; node++)
        tree_sums_add(&calls->tree.nodes.items[places[node]].sums,
                      block->tree.nodes.items[node].sums);
    for (size_t node = 0; node < block->peers.count; node++) {
        calls->peers.items[places[node]].peers += block->peers.items[node].peers;
        tree_sums_add(&calls->peers.items[places[node]].sums, block->peers.items[node].sums);
    }
    if (block->ends_thread)
        reset_thread(&search->threads[block->thread]);
    block_findings_destroy(block);
}

static void run_search(struct call_search *search)
{
    struct slow_calls *calls = search->calls;
    const struct trace *trace = calls->trace;
    struct walk walk = {search_block,
                        .worker_count = walk_worker_count(trace),
                        .run = EVERY_RUN,
                        .options = WITH_STORED_VALUES | WITH_HIDDEN_COSTS,
                        .collect = take_block,
                        .context = search,
                        .bytes_of = block_findings_bytes};
    struct whole_call call;

    search_goal_init(&search->goal, calls);
    search->threads = allocate(trace->threads.count, sizeof *search->threads);
    search->pieces = (struct pieces)PIECES_INITIALIZER;
    for (size_t i = 0; i < walk.worker_count; i++)
        walk.workers[i] = search_worker_create(&search->goal);
    walk_blocks(trace, &walk);
    for (size_t i = 0; i < walk.worker_count; i++)
        search_worker_finish(walk.workers[i], calls);
    while (pieces_take_rest(&search->pieces, &call))
        take_pieced_call(search, &call, NULL);
    for (size_t i = 0; i < trace->threads.count; i++)
        reset_thread(&search->threads[i]);
    free(search->threads);
    search_goal_deinit(&search->goal);
}

/* A call that is in several windows is listed once, as the last has it. */
static void remove_earlier_parts(struct slow_calls *calls)
{
    struct slow_call *slowest = calls->slowest.items;
    ARRAY(size_t) early = {0};
    size_t kept = 0;

    array_for_each(slow, &calls->slowest) {
        bool is_part = false;

        array_for_each(rank, &early)
            is_part |= !slow->finished && slowest[*rank].call.thread == slow->call.thread &&
                       was_seen_before(slow->call.end_ns, &slowest[*rank].call,
                                       slowest[*rank].before_window_ns);
        if (is_part) {
            call_values_free(&slow->values);
            continue;
        }
        if (slow->before_window_ns)
            array_add(&early, kept);
        slowest[kept++] = *slow;
    }
    calls->slowest.count = kept;
    array_free(&early);
}

void slow_calls_find(struct slow_calls *calls, size_t most)
{
    struct call_search search = {.goal.most = most, .calls = calls};

    call_tree_init(&calls->tree);
    run_search(&search);
    array_extend(&calls->slowest, search.slowest.count);
    while (search.slowest.count) {
        AUTO_FREE struct slow_call *slow = heap_pop(&search.slowest).value;

        calls->slowest.items[search.slowest.count] = *slow;
    }
    array_free(&search.slowest);
    remove_earlier_parts(calls);
    array_for_each(traits, &calls->trace->traits) {
        calls->has_muting |= traits->muted;
        calls->has_samples |= traits->sample_ns != 0;
    }
}

/* Counts the calls again, as the median is now that of a group. */
static void choose_group(struct slow_calls *calls, const struct slow_call *slow)
{
    struct shown_value value = group_of(calls, &slow->values);
    struct call_search search = {.goal.most = 1, .calls = calls};

    calls->group = copy_prefix(value.text, value.length);
    histogram_deinit(&calls->stats.totals);
    calls->stats = (struct function_stats){0};
    run_search(&search);
    array_for_each(entry, &search.slowest) {
        call_values_free(&((struct slow_call *)entry->value)->values);
        free(entry->value);
    }
    array_free(&search.slowest);
}

void slow_calls_compare(struct slow_calls *calls, size_t rank)
{
    const struct histogram *totals = &calls->stats.totals;
    const struct slow_call *slow = &calls->slowest.items[rank];
    struct call_search search = {
        .calls = calls,
        .compared_before_window_ns = slow->before_window_ns,
        .goal.compared = &slow->call,
        .goal.compared_window = {slow_call_start_ns(slow, 0), slow->call.end_ns}};

    if (calls->group_by)
        choose_group(calls, slow);
    search.goal.first_bucket = histogram_percentile_bucket(totals, TYPICAL_FROM_PERCENT);
    search.goal.last_bucket = histogram_percentile_bucket(totals, TYPICAL_TO_PERCENT);
    run_search(&search);
    array_extend(&calls->compared, calls->tree.nodes.count);
    array_extend(&calls->peers, calls->tree.nodes.count);
    array_sort_by(&calls->typical_samples, start_ns);
    /* A call that windows only inherit was made once, however many of them have it. */
    array_for_each(sums, &calls->compared)
        sums->calls += !sums->calls && sums->total_ns;
}

void slow_calls_deinit(struct slow_calls *calls)
{
    histogram_deinit(&calls->stats.totals);
    call_tree_deinit(&calls->tree);
    free(calls->group);
    array_for_each(slow, &calls->slowest)
        call_values_free(&slow->values);
    call_values_free(&calls->typical_values);
    array_free(&calls->slowest);
    array_free(&calls->typical_samples);
    array_free(&calls->compared);
    array_free(&calls->peers);
}
