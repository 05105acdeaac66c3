#include "utils/analysis/explain/block_search.h"

/* What the hot loop needs of a function of the trace. */
struct searched_function {
    uint32_t index;
    bool is_chosen;
    bool is_preemption;
    bool is_muted;
};

struct search_worker {
    const struct search_goal *goal;
    struct function_stats stats;
    bool is_recursive;
    /* Of its own blocks. They came before the next one, so what they rule out is out for all. */
    heap_t slowest;
    bool has_met_typical;
    /* Of the block. */
    const struct call_decoder *decoder;
    struct block_findings *findings;
    enum note_type arguments_type; /* in `sums` they are as stored, until the call is handed on */
    size_t depth;                  /* below the start of the chosen call; 0 outside one */
    bool is_continued;
    uint32_t node;
    ARRAY(uint32_t) path; /* the nodes of its callers */
    struct call_sums sums;
};

void call_sums_free(struct call_sums *call)
{
    call_sums_clear(call);
    call_values_free(&call->extras.values);
    array_free(&call->by_node);
    array_free(&call->touched);
}

static int compare_early_calls(const void *left, const void *right)
{
    const struct early_call_entry *a = left, *b = right;

    return a->thread != b->thread       ? COMPARE(a->thread, b->thread)
           : a->function != b->function ? COMPARE(a->function, b->function)
                                        : COMPARE(a->inherited_ns, b->inherited_ns);
}

void search_goal_init(struct search_goal *goal, const struct slow_calls *calls)
{
    const struct trace *trace = calls->trace;

    goal->group_by = calls->group_by;
    goal->group = calls->group;
    goal->functions = allocate(trace->functions.count, sizeof *goal->functions);
    for (size_t i = 0; i < trace->functions.count; i++)
        goal->functions[i] = (struct searched_function){
            calls->indexes[i], calls->chosen[calls->indexes[i]],
            trace->functions.items[i].kind == FUNCTION_PREEMPTED, trace->traits.items[i].muted};
    array_for_each(early, &trace->early_calls)
        if (goal->functions[early->function].is_chosen)
            array_add(&goal->early_calls, *early);
    array_sort(&goal->early_calls, compare_early_calls);
}

void search_goal_deinit(struct search_goal *goal)
{
    free(goal->functions);
    array_free(&goal->early_calls);
}

struct search_worker *search_worker_create(const struct search_goal *goal)
{
    struct search_worker *worker = allocate(1, sizeof *worker);

    worker->goal = goal;
    return worker;
}

void search_worker_finish(struct search_worker *worker, struct slow_calls *calls)
{
    stats_merge(&calls->stats, &worker->stats);
    calls->is_recursive |= worker->is_recursive;
    histogram_deinit(&worker->stats.totals);
    array_free(&worker->slowest);
    array_free(&worker->path);
    call_sums_free(&worker->sums);
    free(worker);
}

size_t block_findings_bytes(const void *result)
{
    const struct block_findings *findings = result;

    return findings->parts.count * sizeof(struct call_part) +
           findings->tree.nodes.count * (sizeof(struct tree_node) + sizeof(struct peer_sums));
}

void block_findings_destroy(struct block_findings *findings)
{
    array_for_each(part, &findings->parts) {
        call_values_free(&part->extras.values);
        array_free(&part->nodes);
        array_free(&part->callers);
    }
    array_free(&findings->parts);
    call_tree_deinit(&findings->tree);
    array_free(&findings->peers);
    free(findings);
}

static struct call_part *add_part(struct search_worker *worker, enum part_kind kind,
                                  struct call_event event, bool goes_on)
{
    array_add(&worker->findings->parts, {kind, goes_on, .event = event});
    if (event.kind == EVENT_LEAVE)
        array_last(&worker->findings->parts)->call = *event.call;
    return array_last(&worker->findings->parts);
}

static bytes_t unpacked(const struct search_worker *worker, enum note_type type,
                        struct cursor stored)
{
    struct cursor fields = decoder_unpack(worker->decoder, type, stored);
    bytes_t copy = {0};

    if (fields.left)
        bytes_put(&copy, fields.next, fields.left);
    return copy;
}

static void hand_on_call(struct search_worker *worker, struct call_event leave, bool goes_on)
{
    struct call_part *part = add_part(worker, PART_CHOSEN, leave, goes_on);
    struct call_sums *sums = &worker->sums;
    const bytes_t *arguments = &sums->extras.values.arguments;

    part->extras = sums->extras;
    part->extras.values = (struct call_values){
        unpacked(worker, worker->arguments_type, cursor_over(arguments->items, arguments->count)),
        unpacked(worker, leave.note_type, leave.values)};
    array_for_each(node, &sums->touched)
        array_add(&part->nodes, {*node, sums->by_node.items[*node]});
    for (size_t i = 0; !worker->goal->compared && i < MIN(leave.depth, MOST_CALLERS); i++)
        array_add(&part->callers, worker->goal->functions[(leave.call - 1 - i)->function].index);
}

/* The compared call takes in any that it has met before its ring's window. */
ALWAYS_INLINE bool may_be_compared(const struct search_worker *worker, uint64_t end_ns)
{
    return window_has(worker->goal->compared_window, end_ns) &&
           worker->findings->thread == worker->goal->compared->thread;
}

/* For a whole call of the block's: whether it may be one of those that are handed on. */
ALWAYS_INLINE bool stands_out(const struct search_worker *worker, uint64_t total_ns,
                              uint64_t end_ns, bool compares)
{
    const struct search_goal *goal = worker->goal;

    if (!compares)
        return worker->slowest.count < goal->most || total_ns > worker->slowest.items[0].key;
    return may_be_compared(worker, end_ns) ||
           (!worker->has_met_typical && is_typical(goal, total_ns));
}

static void raise_standard(struct search_worker *worker, uint64_t total_ns, uint64_t end_ns)
{
    const struct search_goal *goal = worker->goal;

    if (goal->compared) {
        worker->has_met_typical |= !may_be_compared(worker, end_ns);
        return;
    }
    if (worker->slowest.count == goal->most)
        heap_pop(&worker->slowest);
    heap_push(&worker->slowest, (struct heap_entry){.key = total_ns});
}

static bool is_of_other_group(const struct search_worker *worker, struct call_event leave)
{
    const struct value_name *name = worker->goal->group_by;
    const bytes_t *arguments = &worker->sums.extras.values.arguments;
    struct cursor fields = name->is_result
                               ? decoder_unpack(worker->decoder, leave.note_type, leave.values)
                               : decoder_unpack(worker->decoder, worker->arguments_type,
                                                cursor_over(arguments->items, arguments->count));

    return !value_has_text(group_of_call(name, fields, fields), worker->goal->group);
}

ALWAYS_INLINE void count_typical(struct block_findings *findings, uint64_t start_ns,
                                 uint64_t end_ns)
{
    if (unlikely(findings->typical_calls < SAMPLES_OF_A_BLOCK))
        findings->typical_samples[findings->typical_calls] =
            (struct call_sample){findings->thread, start_ns, end_ns};
    findings->typical_calls++;
}

ALWAYS_INLINE void end_chosen_call(struct search_worker *worker, const struct call_event *leave,
                                   bool compares, bool goes_on)
{
    struct block_findings *findings = worker->findings;
    bool is_ordinary = !goes_on && !worker->is_continued && leave->call->origin == CALL_ENTERED &&
                       (leave->end == CALL_RETURNED || leave->end == CALL_UNWOUND);

    if (unlikely(worker->goal->group) && is_ordinary && is_of_other_group(worker, *leave)) {
        /* It does not count. */
    } else if (unlikely(!is_ordinary ||
                        stands_out(worker, leave->total_ns, leave->time_ns, compares))) {
        if (is_ordinary)
            raise_standard(worker, leave->total_ns, leave->time_ns);
        hand_on_call(worker, *leave, goes_on);
    } else if (compares) {
        if (add_other_call(worker->goal, &findings->tree, &findings->peers, leave->total_ns,
                           &worker->sums))
            count_typical(findings, leave->call->start_ns, leave->time_ns);
    } else {
        stats_add_call(&worker->stats, leave->total_ns, leave->self_ns, DETAIL_PERCENTILES);
    }
    worker->is_continued = false;
    call_sums_clear(&worker->sums);
}

/* A function that calls itself stays at its node, or its time would be split over every depth. */
ALWAYS_INLINE void descend(struct search_worker *worker, const struct searched_function *callee)
{
    struct call_tree *tree = &worker->findings->tree;

    array_add(&worker->path, worker->node);
    if (callee->is_muted && !callee->is_chosen)
        return;
    if (worker->node ? tree->nodes.items[worker->node].function != callee->index
                     : !callee->is_chosen)
        worker->node = call_tree_child(tree, worker->node, callee->index);
}

ALWAYS_INLINE void ascend(struct search_worker *worker, struct tree_sums sums)
{
    uint32_t node = worker->node;

    if (worker->path.count) {
        worker->node = worker->path.items[--worker->path.count];
        sums.total_ns = worker->node == node ? 0 : sums.total_ns;
    }
    call_sums_add(&worker->sums, node, sums);
}

/* Whether it is known when the call started. If that was before its window, it notes how long. */
static bool can_be_timed(struct search_worker *worker, const struct open_call *call)
{
    const struct search_goal *goal = worker->goal;
    struct early_call_entry key = {worker->findings->thread, call->function, call->start_ns, 0};
    const struct early_call_entry *early;

    if (call->origin != CALL_INHERITED || !goal->early_calls.count)
        return call->origin == CALL_RESUMED;
    early = bsearch(&key, goal->early_calls.items, goal->early_calls.count, sizeof key,
                    compare_early_calls);
    if (early)
        worker->sums.extras.before_window_ns = early->age_ns;
    return early;
}

ALWAYS_INLINE void take_entry(struct search_worker *worker, const struct open_call *call,
                              enum note_type type, struct cursor arguments, bool compares)
{
    const struct searched_function *function = &worker->goal->functions[call->function];

    if (worker->depth) {
        worker->depth++;
        worker->is_recursive |= function->is_chosen;
        if (compares)
            descend(worker, function);
    } else if (unlikely(function->is_chosen) &&
               (call->origin == CALL_ENTERED || can_be_timed(worker, call))) {
        worker->depth = 1;
        worker->arguments_type = type;
        if (arguments.left)
            bytes_put(&worker->sums.extras.values.arguments, arguments.next, arguments.left);
    }
}

ALWAYS_INLINE void take_leave(struct search_worker *worker, const struct call_event *leave,
                              bool compares, bool goes_on)
{
    const struct searched_function *function = &worker->goal->functions[leave->call->function];

    if (!worker->depth) {
        if (unlikely(leave->call->origin >= CALL_INHERITED) && function->is_chosen)
            add_part(worker, PART_LEFT_OUT, *leave, goes_on);
        return;
    }
    if (compares)
        ascend(worker, (struct tree_sums){!goes_on && leave->call->origin == CALL_ENTERED &&
                                              (!function->is_muted || function->is_chosen),
                                          leave->total_ns, leave->self_ns});
    else if (unlikely(function->is_preemption))
        worker->sums.extras.preempted_ns += leave->total_ns;
    if (--worker->depth == 0)
        end_chosen_call(worker, leave, compares, goes_on);
}

/* A call that has made none. Returns false if it needs the full treatment. */
ALWAYS_INLINE bool take_leaf(struct search_worker *worker, const struct searched_function *function,
                             uint64_t total_ns, uint64_t end_ns, bool compares)
{
    struct block_findings *findings = worker->findings;
    struct tree_sums sums = {1, total_ns, total_ns};
    uint32_t node = worker->node;

    if (likely(!function->is_chosen)) {
        if (!worker->depth || !compares)
            return !function->is_preemption;
        if (function->is_muted ||
            (node && findings->tree.nodes.items[node].function == function->index))
            return false;
        call_sums_add(&worker->sums, call_tree_child(&findings->tree, node, function->index), sums);
        return true;
    }
    if (worker->depth || function->is_preemption || worker->goal->group ||
        stands_out(worker, total_ns, end_ns, compares))
        return false;
    if (!compares) {
        stats_add_call(&worker->stats, total_ns, total_ns, DETAIL_PERCENTILES);
        return true;
    }
    if (is_peer(worker->goal, total_ns))
        add_peer(findings->peers.items, sums);
    if (is_typical(worker->goal, total_ns)) {
        tree_sums_add(&findings->tree.nodes.items->sums, sums);
        count_typical(findings, end_ns - total_ns, end_ns);
    }
    return true;
}

/* Most calls are leaves, and these need not go through the decoder's stack. */
ALWAYS_INLINE void take_leaves(struct search_worker *worker, struct fast_decoder *fast,
                               bool compares)
{
    const struct searched_function *of_run = worker->goal->functions + fast->functions.first;

    if (fast->compensates || fast->top.end == fast->top.first)
        return;
    while (fast->next + 1 < fast->count && fast->operations[fast->next + 1] == CALL_RETURNED) {
        uint32_t function = fast->operations[fast->next] - OP_ENTER;
        uint64_t step_ns = fast->steps[fast->next], total_ns = fast->steps[fast->next + 1];
        uint64_t end_ns = fast->top.now_ns + step_ns + total_ns;

        if (function >= fast->functions.count || step_ns == STEP_ESCAPE ||
            total_ns == STEP_ESCAPE ||
            !take_leaf(worker, &of_run[function], total_ns, end_ns, compares))
            return;
        fast->next += 2;
        fast->top.now_ns = end_ns;
        fast->top.end[-1].children_ns += total_ns;
    }
}

/* An event that is no entry or exit. */
static void take_rare(struct search_worker *worker, struct call_event event)
{
    if (event.kind == EVENT_ABANDON)
        add_part(worker, PART_ABANDONED, event, false);
    if (event.kind == EVENT_NOTE && event.note_type == NOTE_HIDDEN_COST && worker->depth)
        worker->sums.extras.hidden_hooks_ns += cursor_varint(&event.values);
}

ALWAYS_INLINE void read_block(struct search_worker *worker, struct call_decoder *decoder,
                              bool compares)
{
    struct call_event event = {0};

    array_for_each(call, &decoder->stack.calls)
        take_entry(worker, call, 0, (struct cursor){0}, compares);
    worker->is_continued = worker->depth;
    for (struct fast_decoder fast = fast_decoder_take(decoder); fast_decoder_next(&fast, &event);) {
        if (event.kind == EVENT_ENTER)
            take_entry(worker, event.call, event.note_type, event.values, compares);
        else if (likely(event.kind == EVENT_LEAVE))
            take_leave(worker, &event, compares, false);
        else
            take_rare(worker, event);
        take_leaves(worker, &fast, compares);
    }
    for (size_t depth = decoder->stack.calls.count; depth-- > 0;) {
        struct call_event part = decoder_open_part(decoder, depth);

        /* Its last block will give all of its time. */
        if (!decoder->gives_parts)
            part.total_ns = part.self_ns = 0;
        take_leave(worker, &part, compares, true);
    }
}

void *search_block(void *argument, struct call_decoder *decoder)
{
    struct search_worker *worker = argument;
    struct block_findings *findings = worker->findings = allocate(1, sizeof *findings);

    worker->decoder = decoder;
    findings->thread = decoder->block.thread;
    call_tree_init(&findings->tree);
    array_extend(&findings->peers, 1);
    if (worker->goal->compared)
        read_block(worker, decoder, true);
    else
        read_block(worker, decoder, false);
    findings->ends_thread = decoder->block.is_last || decoder->malformed;
    return findings;
}
