#include "utils/analysis/slow_calls.h"

#include "utils/base/heap.h"

enum { TYPICAL_FROM_PERCENT = 40, TYPICAL_TO_PERCENT = 60 };

/* One call's values and sums by node, until its duration says whether they are wanted. */
struct scratch {
    struct call_values values;
    ARRAY(struct tree_sums) sums;
    ARRAY(uint32_t) touched;
};

struct thread_state {
    size_t depth; /* below the start of the chosen call; 0 outside one */
    uint32_t node;
    ARRAY(uint32_t) path; /* the nodes of its callers */
    struct scratch scratch;
};

struct pass {
    struct slow_calls *calls;
    struct thread_state *threads;
    struct pieces pieces;
    struct map suspended; /* the scratch of calls that are in pieces */
    /* The first pass keeps the slowest. */
    size_t most;
    heap_t slowest;
    /* The second compares. */
    const struct whole_call *compared;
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

static void scratch_add(struct scratch *scratch, uint32_t node, struct tree_sums sums)
{
    struct tree_sums *into;

    array_extend(&scratch->sums, node + 1);
    into = &scratch->sums.items[node];
    if (is_zero(*into) && !is_zero(sums))
        array_add(&scratch->touched, node);
    tree_sums_add(into, sums);
}

static void scratch_clear(struct scratch *scratch)
{
    array_for_each(node, &scratch->touched)
        scratch->sums.items[*node] = (struct tree_sums){0};
    scratch->touched.count = scratch->values.arguments.count = scratch->values.result.count = 0;
}

static void scratch_free(struct scratch *scratch)
{
    values_free(&scratch->values);
    array_free(&scratch->sums);
    array_free(&scratch->touched);
}

static void compare_call(struct pass *pass, const struct whole_call *call,
                         const struct scratch *scratch)
{
    struct slow_calls *calls = pass->calls;
    uint32_t bucket = bucket_of(call->total_ns);
    bool is_compared = pass->compared->thread == call->thread &&
                       pass->compared->start_ns == call->start_ns &&
                       pass->compared->end_ns == call->end_ns && !calls->compared.count;

    if (is_compared)
        array_extend(&calls->compared, calls->tree.nodes.count);
    else if (bucket >= pass->first_bucket && bucket <= pass->last_bucket)
        calls->typical_calls++;
    else
        return;
    if (!is_compared && calls->typical_calls == 1)
        values_add(&calls->typical_values, &scratch->values);
    array_for_each(node, &scratch->touched)
        tree_sums_add(is_compared ? &calls->compared.items[*node]
                                  : &calls->tree.nodes.items[*node].sums,
                      scratch->sums.items[*node]);
}

/* `leave` is null for a call that was left suspended. */
static void rank_call(struct pass *pass, const struct whole_call *call,
                      const struct scratch *scratch, const struct call_event *leave, size_t depth)
{
    struct slow_calls *calls = pass->calls;
    struct slow_call *slow;

    stats_add_call(&calls->stats, call->total_ns, call->self_ns, DETAIL_PERCENTILES);
    if (pass->slowest.count == pass->most && call->total_ns <= heap_least_key(&pass->slowest))
        return;
    slow = pass->slowest.count == pass->most ? heap_pop(&pass->slowest).value
                                             : allocate(1, sizeof *slow);
    slow->call = *call;
    values_free(&slow->values);
    if (scratch)
        values_add(&slow->values, &scratch->values);
    slow->finished = leave && (leave->end == CALL_RETURNED || leave->end == CALL_UNWOUND);
    slow->depth = depth;
    slow->caller_count = leave ? MIN(depth, MOST_CALLERS) : 0;
    for (size_t i = 0; i < slow->caller_count; i++)
        slow->callers[i] = calls->indexes[(leave->call - 1 - i)->function];
    heap_push(&pass->slowest, (struct heap_entry){call->total_ns, ~call->start_ns, slow});
}

static void take_pieced_call(struct pass *pass, const struct whole_call *call,
                             const struct call_event *leave, size_t depth)
{
    AUTO_FREE struct scratch *scratch = map_remove(&pass->suspended, call->key);

    if (call->entered && !pass->compared)
        rank_call(pass, call, scratch, leave, depth);
    if (!scratch)
        return;
    if (call->entered && pass->compared)
        compare_call(pass, call, scratch);
    scratch_free(scratch);
}

static void set_aside(struct pass *pass, uint64_t key, const struct scratch *piece)
{
    struct scratch *whole = map_get(&pass->suspended, key);

    if (!whole)
        map_put(&pass->suspended, key, whole = allocate(1, sizeof *whole));
    values_add(&whole->values, &piece->values);
    array_for_each(node, &piece->touched)
        scratch_add(whole, *node, piece->sums.items[*node]);
}

static void end_chosen_call(struct pass *pass, const struct calls_block *block,
                            const struct call_event *leave, size_t depth)
{
    struct scratch *scratch = &pass->threads[block->thread].scratch;
    struct whole_call call = {.function = leave->call->function,
                              .entered = true,
                              .thread = block->thread,
                              .start_ns = leave->call->start_ns,
                              .end_ns = leave->time_ns,
                              .total_ns = leave->total_ns,
                              .self_ns = leave->self_ns};

    if (is_piece(leave)) {
        if (pass->compared || scratch->values.arguments.count || scratch->values.result.count)
            set_aside(pass, piece_key(block, leave), scratch);
        if (pieces_add(&pass->pieces, block, leave, &call))
            take_pieced_call(pass, &call, leave, depth);
    } else if (pass->compared) {
        compare_call(pass, &call, scratch);
    } else {
        rank_call(pass, &call, scratch, leave, depth);
    }
    scratch_clear(scratch);
}

/* A function that calls itself stays at its node, or its time would be split over every depth. */
static void descend(struct slow_calls *calls, struct thread_state *thread, uint32_t function)
{
    array_add(&thread->path, thread->node);
    if (thread->node ? calls->tree.nodes.items[thread->node].function != function
                     : !calls->chosen[function])
        thread->node = call_tree_child(&calls->tree, thread->node, function);
}

static void ascend(struct thread_state *thread, struct tree_sums sums)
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

/* `note` is what came just before. */
static void enter(struct pass *pass, struct thread_state *thread, const struct open_call *call,
                  const struct call_event *note)
{
    struct slow_calls *calls = pass->calls;
    uint32_t function = calls->indexes[call->function];

    if (thread->depth) {
        thread->depth++;
        calls->is_recursive |= calls->chosen[function];
        if (pass->compared)
            descend(calls, thread, function);
    } else if (calls->chosen[function] &&
               (call->origin == CALL_ENTERED || call->origin == CALL_RESUMED)) {
        thread->depth = 1;
        thread->node = 0;
        if (note->note_type == NOTE_ARGUMENTS)
            bytes_put(&thread->scratch.values.arguments, note->note.next, note->note.left);
    }
}

static void visit(void *argument, struct call_decoder *decoder, const struct calls_block *block)
{
    struct pass *pass = argument;
    struct thread_state *thread = &pass->threads[block->thread];
    struct call_event event, note = {0};
    struct whole_call call;

    for (struct call_reader reader = reader_begin(decoder); reader_next(&reader, &event);) {
        if (event.kind == EVENT_ENTER) {
            enter(pass, thread, event.call, &note);
        } else if (event.kind == EVENT_LEAVE && thread->depth) {
            if (pass->compared)
                ascend(thread, tree_sums_of(&event));
            if (thread->depth == 1 && note.note_type == NOTE_RESULT)
                bytes_put(&thread->scratch.values.result, note.note.next, note.note.left);
            if (--thread->depth == 0)
                end_chosen_call(pass, block, &event, reader_depth(&reader));
        } else if (event.kind == EVENT_ABANDON && pieces_add(&pass->pieces, block, &event, &call)) {
            take_pieced_call(pass, &call, NULL, 0);
        }
        if (event.kind == EVENT_ENTER || event.kind == EVENT_LEAVE)
            note.note_type = 0;
        else if (event.kind == EVENT_NOTE &&
                 (event.note_type == NOTE_ARGUMENTS || event.note_type == NOTE_RESULT))
            note = event;
    }
    if (block->is_last || decoder->malformed)
        thread_state_free(thread);
}

static void run_pass(struct pass *pass)
{
    struct trace *trace = pass->calls->trace;
    struct whole_call call;

    pass->threads = allocate(trace->threads.count, sizeof *pass->threads);
    pass->pieces = (struct pieces)PIECES_INITIALIZER;
    walk_blocks(trace, &(struct walk){visit, {pass}, 1, EVERY_RUN});
    while (pieces_take_rest(&pass->pieces, &call))
        take_pieced_call(pass, &call, NULL, 0);
    for (size_t i = 0; i < trace->threads.count; i++)
        thread_state_free(&pass->threads[i]);
    free(pass->threads);
}

void slow_calls_find(struct slow_calls *calls, size_t most)
{
    struct pass pass = {.calls = calls, .most = most};

    call_tree_init(&calls->tree);
    run_pass(&pass);
    array_extend(&calls->slowest, pass.slowest.count);
    while (pass.slowest.count) {
        AUTO_FREE struct slow_call *slow = heap_pop(&pass.slowest).value;

        calls->slowest.items[pass.slowest.count] = *slow;
    }
    array_free(&pass.slowest);
}

void slow_calls_compare(struct slow_calls *calls, size_t rank)
{
    const struct histogram *totals = &calls->stats.totals;
    struct pass pass = {.calls = calls,
                        .compared = &calls->slowest.items[rank].call,
                        .first_bucket = histogram_percentile_bucket(totals, TYPICAL_FROM_PERCENT),
                        .last_bucket = histogram_percentile_bucket(totals, TYPICAL_TO_PERCENT)};

    /* Compensation must take from each call what it took the first time. */
    if (calls->trace->owed_ps)
        memset(calls->trace->owed_ps, 0, calls->trace->functions.count * sizeof(uint64_t));
    run_pass(&pass);
    array_extend(&calls->compared, calls->tree.nodes.count);
}

void slow_calls_deinit(struct slow_calls *calls)
{
    histogram_deinit(&calls->stats.totals);
    call_tree_deinit(&calls->tree);
    array_for_each(slow, &calls->slowest)
        values_free(&slow->values);
    values_free(&calls->typical_values);
    array_free(&calls->slowest);
    array_free(&calls->compared);
}
