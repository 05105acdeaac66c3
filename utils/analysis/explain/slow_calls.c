#include "utils/analysis/explain/slow_calls.h"

#include "utils/base/heap.h"

enum { TYPICAL_FROM_PERCENT = 40, TYPICAL_TO_PERCENT = 60 };

/* One call's values and sums by node, until its duration says whether they are wanted. */
struct call_sums {
    struct call_values values;
    uint64_t preempted_ns;
    uint64_t hidden_hooks_ns;
    uint64_t before_window_ns;
    ARRAY(struct tree_sums) sums;
    ARRAY(uint32_t) touched;
};

struct thread_state {
    size_t depth; /* below the start of the chosen call; 0 outside one */
    uint32_t node;
    ARRAY(uint32_t) path; /* the nodes of its callers */
    struct call_sums scratch;
    uint64_t cut_off_ns; /* when a window last ended inside a chosen call */
};

/* What the hot loop needs of a function of the trace. */
struct searched_function {
    uint32_t index;
    bool is_chosen;
    bool is_preemption;
    bool is_muted;
};

struct call_search {
    struct slow_calls *calls;
    struct thread_state *threads;
    struct pieces pieces;
    struct map suspended; /* the scratch of calls that are in pieces */
    const struct searched_function *functions;
    ARRAY(struct early_call_entry) early_calls; /* the chosen ones, sorted */
    size_t blocks;                              /* so far */
    /* The first pass keeps the slowest. */
    size_t most;
    heap_t slowest;
    /* The second compares. */
    const struct whole_call *compared;
    uint64_t compared_before_window_ns;
    bool has_met_compared;
    uint32_t first_bucket;
    uint32_t last_bucket;
};

static bool is_zero(struct tree_sums sums)
{
    return !sums.calls && !sums.total_ns && !sums.self_ns;
}

static void values_add(struct call_values *into, const struct call_values *values)
{
    if (!into->arguments.count)
        bytes_put(&into->arguments, values->arguments.items, values->arguments.count);
    if (!into->result.count)
        bytes_put(&into->result, values->result.items, values->result.count);
}

static void values_free(struct call_values *values)
{
    array_free(&values->arguments);
    array_free(&values->result);
}

ALWAYS_INLINE void scratch_add(struct call_sums *scratch, uint32_t node, struct tree_sums sums)
{
    struct tree_sums *into;

    array_extend(&scratch->sums, node + 1);
    into = &scratch->sums.items[node];
    if (is_zero(*into) && !is_zero(sums))
        array_add(&scratch->touched, node);
    tree_sums_add(into, sums);
}

static void scratch_clear(struct call_sums *scratch)
{
    array_for_each(node, &scratch->touched)
        scratch->sums.items[*node] = (struct tree_sums){0};
    scratch->touched.count = scratch->values.arguments.count = scratch->values.result.count = 0;
    scratch->preempted_ns = scratch->hidden_hooks_ns = scratch->before_window_ns = 0;
}

static void scratch_free(struct call_sums *scratch)
{
    scratch_clear(scratch);
    values_free(&scratch->values);
    array_free(&scratch->sums);
    array_free(&scratch->touched);
}

/* Whether an earlier window of its thread, which ended at `cut_off_ns`, has the same call. */
static bool was_seen_before(uint64_t cut_off_ns, const struct whole_call *call,
                            uint64_t before_window_ns)
{
    return before_window_ns && cut_off_ns && cut_off_ns <= call->start_ns &&
           cut_off_ns + before_window_ns >= call->start_ns;
}

static void add_peer(struct slow_calls *calls, const struct call_sums *scratch)
{
    array_extend(&calls->peers, calls->tree.nodes.count);
    array_for_each(node, &scratch->touched) {
        calls->peers.items[*node].peers++;
        tree_sums_add(&calls->peers.items[*node].sums, scratch->sums.items[*node]);
    }
}

static void compare_call(struct call_search *search, const struct whole_call *call,
                         const struct call_sums *scratch)
{
    struct slow_calls *calls = search->calls;
    uint32_t bucket = bucket_of(call->total_ns);
    bool is_compared = search->compared->thread == call->thread &&
                       search->compared->start_ns == call->start_ns &&
                       search->compared->end_ns == call->end_ns && !search->has_met_compared;

    search->has_met_compared |= is_compared;
    is_compared |=
        search->compared->thread == call->thread && !search->has_met_compared &&
        was_seen_before(call->end_ns, search->compared, search->compared_before_window_ns);
    if (!is_compared && scratch->before_window_ns)
        return;
    if (!is_compared && call->total_ns < search->compared->total_ns / 2)
        add_peer(calls, scratch);
    if (is_compared)
        array_extend(&calls->compared, calls->tree.nodes.count);
    else if (bucket >= search->first_bucket && bucket <= search->last_bucket)
        calls->typical_calls++;
    else
        return;
    if (is_compared)
        calls->hidden_hooks_ns += scratch->hidden_hooks_ns;
    else if (calls->typical_calls == 1)
        values_add(&calls->typical_values, &scratch->values);
    array_for_each(node, &scratch->touched)
        tree_sums_add(is_compared ? &calls->compared.items[*node]
                                  : &calls->tree.nodes.items[*node].sums,
                      scratch->sums.items[*node]);
}

/* `leave` is null for a call that was left suspended. */
static void rank_call(struct call_search *search, const struct whole_call *call,
                      const struct call_sums *scratch, const struct call_event *leave)
{
    struct slow_calls *calls = search->calls;
    struct slow_call *slow;

    if (!scratch ||
        !was_seen_before(search->threads[call->thread].cut_off_ns, call, scratch->before_window_ns))
        stats_add_call(&calls->stats, call->total_ns, call->self_ns, DETAIL_PERCENTILES);
    if (leave && leave->end == CALL_UNFINISHED)
        search->threads[call->thread].cut_off_ns = call->end_ns;
    if (search->slowest.count == search->most && call->total_ns <= heap_least_key(&search->slowest))
        return;
    slow = search->slowest.count == search->most ? heap_pop(&search->slowest).value
                                                 : allocate(1, sizeof *slow);
    slow->call = *call;
    slow->before_window_ns = scratch ? scratch->before_window_ns : 0;
    slow->preempted_ns = scratch ? scratch->preempted_ns : 0;
    values_free(&slow->values);
    if (scratch)
        values_add(&slow->values, &scratch->values);
    slow->finished = leave && (leave->end == CALL_RETURNED || leave->end == CALL_UNWOUND);
    slow->depth = leave ? leave->depth : 0;
    slow->caller_count = MIN(slow->depth, MOST_CALLERS);
    for (size_t i = 0; i < slow->caller_count; i++)
        slow->callers[i] = calls->indexes[(leave->call - 1 - i)->function];
    heap_push(&search->slowest, (struct heap_entry){call->total_ns, ~call->start_ns, slow});
}

static void take_pieced_call(struct call_search *search, const struct whole_call *call,
                             const struct call_event *leave)
{
    AUTO_FREE struct call_sums *scratch = map_remove(&search->suspended, call->key);

    if (call->entered && !search->compared)
        rank_call(search, call, scratch, leave);
    if (!scratch)
        return;
    if (call->entered && search->compared)
        compare_call(search, call, scratch);
    scratch_free(scratch);
}

static void set_aside(struct call_search *search, uint64_t key, const struct call_sums *piece)
{
    struct call_sums *whole = map_intern(&search->suspended, key, sizeof *whole);

    values_add(&whole->values, &piece->values);
    whole->preempted_ns += piece->preempted_ns;
    whole->hidden_hooks_ns += piece->hidden_hooks_ns;
    array_for_each(node, &piece->touched)
        scratch_add(whole, *node, piece->sums.items[*node]);
}

static void end_chosen_call(struct call_search *search, struct call_event event)
{
    const struct call_event *leave = &event;
    struct call_sums *scratch = &search->threads[leave->thread].scratch;
    struct whole_call call = {.function = leave->call->function,
                              .entered = true,
                              .thread = leave->thread,
                              .start_ns = leave->call->start_ns,
                              .end_ns = leave->time_ns,
                              .total_ns = leave->total_ns + scratch->before_window_ns,
                              .self_ns = leave->self_ns};

    if (leave->values.left)
        bytes_put(&scratch->values.result, leave->values.next, leave->values.left);
    if (is_piece(leave)) {
        if (search->compared || scratch->preempted_ns || scratch->values.arguments.count ||
            scratch->values.result.count)
            set_aside(search, piece_key(leave), scratch);
        if (pieces_add(&search->pieces, leave, &call))
            take_pieced_call(search, &call, leave);
    } else if (search->compared) {
        compare_call(search, &call, scratch);
    } else {
        rank_call(search, &call, scratch, leave);
    }
    scratch_clear(scratch);
}

/* A function that calls itself stays at its node, or its time would be split over every depth. */
ALWAYS_INLINE void descend(struct slow_calls *calls, struct thread_state *thread,
                           const struct searched_function *callee)
{
    uint32_t function = callee->index;

    array_add(&thread->path, thread->node);
    if (callee->is_muted && !callee->is_chosen)
        return;
    if (thread->node ? calls->tree.nodes.items[thread->node].function != function
                     : !calls->chosen[function])
        thread->node = call_tree_child(&calls->tree, thread->node, function);
}

ALWAYS_INLINE struct tree_sums sums_of(const struct searched_function *function,
                                       const struct call_event *leave)
{
    return (struct tree_sums){leave->call->origin == CALL_ENTERED &&
                                  (!function->is_muted || function->is_chosen),
                              leave->total_ns, leave->self_ns};
}

ALWAYS_INLINE void ascend(struct thread_state *thread, struct tree_sums sums)
{
    uint32_t node = thread->node;

    if (thread->path.count) {
        thread->node = thread->path.items[--thread->path.count];
        sums.total_ns = thread->node == node ? 0 : sums.total_ns;
    }
    scratch_add(&thread->scratch, node, sums);
}

static void thread_state_free(struct thread_state *thread)
{
    scratch_free(&thread->scratch);
    array_free(&thread->path);
    thread->depth = 0;
}

static int compare_early_calls(const void *left, const void *right)
{
    const struct early_call_entry *a = left, *b = right;

    return a->thread != b->thread       ? COMPARE(a->thread, b->thread)
           : a->function != b->function ? COMPARE(a->function, b->function)
                                        : COMPARE(a->inherited_ns, b->inherited_ns);
}

/* Whether it is known when the call started. If that was before its window, it notes how long. */
static bool can_be_timed(struct call_search *search, uint32_t thread, const struct open_call *call)
{
    struct early_call_entry key = {thread, call->function, call->start_ns, 0};
    const struct early_call_entry *early;

    if (call->origin != CALL_INHERITED || !search->early_calls.count)
        return call->origin == CALL_ENTERED || call->origin == CALL_RESUMED;
    early = bsearch(&key, search->early_calls.items, search->early_calls.count, sizeof key,
                    compare_early_calls);
    if (early)
        search->threads[thread].scratch.before_window_ns = early->age_ns;
    return early;
}

static void start_chosen_call(struct thread_state *thread, struct cursor arguments)
{
    thread->depth = 1;
    thread->node = 0;
    if (arguments.left)
        bytes_put(&thread->scratch.values.arguments, arguments.next, arguments.left);
}

/* An event that is no entry or exit. */
static void take_rare(struct call_search *search, struct call_event event)
{
    struct thread_state *thread = &search->threads[event.thread];
    struct whole_call call;

    if (event.kind == EVENT_ABANDON && pieces_add(&search->pieces, &event, &call))
        take_pieced_call(search, &call, NULL);
    if (event.kind == EVENT_NOTE && event.note_type == NOTE_HIDDEN_COST && thread->depth)
        thread->scratch.hidden_hooks_ns += cursor_varint(&event.values);
}

/* Returns whether the block has any part of a chosen call. */
ALWAYS_INLINE bool read_block(struct call_search *search, struct call_decoder *decoder,
                              bool compares)
{
    struct thread_state *thread = &search->threads[decoder->block.thread];
    const struct searched_function *functions = search->functions;
    struct call_event event = {0};
    bool has_calls = thread->depth;

    for (struct fast_decoder fast = fast_decoder_take(decoder); fast_decoder_next(&fast, &event);) {
        if (event.kind == EVENT_ENTER) {
            const struct searched_function *function = &functions[event.call->function];

            if (thread->depth) {
                thread->depth++;
                search->calls->is_recursive |= function->is_chosen;
                if (compares)
                    descend(search->calls, thread, function);
            } else if (unlikely(function->is_chosen) &&
                       can_be_timed(search, event.thread, event.call)) {
                start_chosen_call(thread, event.values);
                has_calls = true;
            }
        } else if (unlikely(event.kind != EVENT_LEAVE)) {
            has_calls |= event.kind == EVENT_ABANDON;
            take_rare(search, event);
        } else if (thread->depth) {
            if (compares)
                ascend(thread, sums_of(&functions[event.call->function], &event));
            else if (unlikely(functions[event.call->function].is_preemption))
                thread->scratch.preempted_ns += event.total_ns;
            if (--thread->depth == 0)
                end_chosen_call(search, event);
        } else if (unlikely(event.call->origin >= CALL_INHERITED) &&
                   functions[event.call->function].is_chosen &&
                   event.total_ns > search->calls->left_out_ns) {
            search->calls->left_out_ns = event.total_ns;
            search->calls->left_out_is_inherited = event.call->origin == CALL_INHERITED;
        }
    }
    if (decoder->block.is_last || decoder->malformed)
        thread_state_free(thread);
    return has_calls;
}

static void rank_block(void *argument, struct call_decoder *decoder)
{
    struct call_search *search = argument;

    array_add(&search->calls->has_calls, read_block(search, decoder, false));
}

static void compare_block(void *argument, struct call_decoder *decoder)
{
    struct call_search *search = argument;
    const struct slow_calls *calls = search->calls;
    size_t number = search->blocks++;

    /* With adjusted times, a block depends on the one before it. */
    if (timing_is_adjusted(&calls->trace->timing) || number >= calls->has_calls.count ||
        calls->has_calls.items[number])
        read_block(search, decoder, true);
}

static struct searched_function *describe_functions(const struct slow_calls *calls)
{
    const struct trace *trace = calls->trace;
    struct searched_function *functions = allocate(trace->functions.count, sizeof *functions);

    for (size_t i = 0; i < trace->functions.count; i++)
        functions[i] = (struct searched_function){
            calls->indexes[i], calls->chosen[calls->indexes[i]],
            trace->functions.items[i].kind == FUNCTION_PREEMPTED, trace->traits.items[i].muted};
    return functions;
}

static void run_search(struct call_search *search)
{
    const struct trace *trace = search->calls->trace;
    AUTO_FREE struct searched_function *functions = describe_functions(search->calls);
    struct whole_call call;

    search->functions = functions;
    array_for_each(early, &trace->early_calls)
        if (functions[early->function].is_chosen)
            array_add(&search->early_calls, *early);
    array_sort(&search->early_calls, compare_early_calls);
    search->threads = allocate(trace->threads.count, sizeof *search->threads);
    search->pieces = (struct pieces)PIECES_INITIALIZER;
    walk_blocks(trace, &(struct walk){search->compared ? compare_block : rank_block,
                                      {search},
                                      1,
                                      EVERY_RUN,
                                      .options = WITH_VALUES | WITH_HIDDEN_COSTS});
    while (pieces_take_rest(&search->pieces, &call))
        take_pieced_call(search, &call, NULL);
    for (size_t i = 0; i < trace->threads.count; i++)
        thread_state_free(&search->threads[i]);
    free(search->threads);
    array_free(&search->early_calls);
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
            values_free(&slow->values);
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
    struct call_search search = {.calls = calls, .most = most};

    call_tree_init(&calls->tree);
    run_search(&search);
    array_extend(&calls->slowest, search.slowest.count);
    while (search.slowest.count) {
        AUTO_FREE struct slow_call *slow = heap_pop(&search.slowest).value;

        calls->slowest.items[search.slowest.count] = *slow;
    }
    array_free(&search.slowest);
    remove_earlier_parts(calls);
    array_for_each(traits, &calls->trace->traits)
        calls->has_muting |= traits->muted;
}

void slow_calls_compare(struct slow_calls *calls, size_t rank)
{
    const struct histogram *totals = &calls->stats.totals;
    struct call_search search = {
        .calls = calls,
        .compared = &calls->slowest.items[rank].call,
        .compared_before_window_ns = calls->slowest.items[rank].before_window_ns,
        .first_bucket = histogram_percentile_bucket(totals, TYPICAL_FROM_PERCENT),
        .last_bucket = histogram_percentile_bucket(totals, TYPICAL_TO_PERCENT)};

    run_search(&search);
    array_extend(&calls->compared, calls->tree.nodes.count);
    array_extend(&calls->peers, calls->tree.nodes.count);
    /* A call that windows only inherit was made once, however many of them have it. */
    array_for_each(sums, &calls->compared)
        sums->calls += !sums->calls && sums->total_ns;
}

void slow_calls_deinit(struct slow_calls *calls)
{
    histogram_deinit(&calls->stats.totals);
    call_tree_deinit(&calls->tree);
    array_for_each(slow, &calls->slowest)
        values_free(&slow->values);
    values_free(&calls->typical_values);
    array_free(&calls->slowest);
    array_free(&calls->has_calls);
    array_free(&calls->compared);
    array_free(&calls->peers);
}
