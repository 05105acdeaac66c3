#include "utils/filter/filter.h"

enum { LONGEST_BACKTRACE = 64 };
/* Calls that carry more than this are kept, since waiting would take ever more memory. */
enum { MOST_HELD = 1 << 17 };

void filter_init(struct thread_filter *filter, const struct rule_table *rules,
                 const struct hook_cost *costs, struct trace_writer *writer, uint32_t thread)
{
    *filter = (struct thread_filter){.rules = rules, .costs = costs};
    backlog_init(&filter->backlog, writer, thread);
}

void filter_deinit(struct thread_filter *filter)
{
    filter_end_calls(filter, filter->now_ns);
    backlog_deinit(&filter->backlog);
    array_free(&filter->calls);
    array_free(&filter->deferred);
    array_free(&filter->attached);
    lookahead_deinit(&filter->lookahead);
}

static const struct function_rule *rule_of(const struct thread_filter *filter, uint32_t function)
{
    return &filter->rules->functions.items[function];
}

static uint64_t own_ns(const struct thread_filter *filter)
{
    return filter->now_ns - filter->uncharged_ns;
}

static void emit(struct thread_filter *filter, const struct stored_event *event, uint32_t hook_ps)
{
    bool is_counted =
        event->operation == OP_ENTER && !is_kernel_side(rule_of(filter, event->function)->kind);

    (filter->undecided ? backlog_hold : backlog_write)(&filter->backlog, event, hook_ps,
                                                       is_counted);
}

static void emit_note(struct thread_filter *filter, enum note_type type, const bytes_t *note,
                      uint32_t hook_ps)
{
    emit(filter,
         &(struct stored_event){.operation = OP_NOTE,
                                .time_ns = filter->now_ns,
                                .id = type,
                                .note = cursor_over(note->items, note->count)},
         hook_ps);
}

/* The first to be written has the step, and so the hook's cost. */
static void emit_with_note(struct thread_filter *filter, const struct stored_event *event,
                           enum note_type type, uint32_t hook_ps)
{
    bool has_note = filter->attached_type == type;

    if (has_note)
        emit_note(filter, type, &filter->attached, hook_ps);
    emit(filter, event, has_note ? 0 : hook_ps);
}

static bool is_undecided(const struct thread_filter *filter, size_t depth)
{
    const struct filtered_call *call = &filter->calls.items[depth];

    return depth >= filter->decided && call->is_visible && !call->is_carried;
}

static void keep_open_calls(struct thread_filter *filter)
{
    if (filter->undecided)
        backlog_release(&filter->backlog, backlog_end(&filter->backlog));
    filter->undecided = 0;
    filter->decided = filter->calls.count;
}

static uint32_t effects_on_call(const struct thread_filter *filter,
                                const struct function_rule *rule)
{
    struct cursor arguments =
        cursor_over(filter->attached.items,
                    filter->attached_type == NOTE_ARGUMENTS ? filter->attached.count : 0);
    uint32_t effects = rule->effects | (rule->needs_result ? filter->result_effects : 0);

    array_for_each(trigger, &rule->conditional)
        if (!(*trigger)->condition.needs_result &&
            condition_holds(&(*trigger)->condition, arguments, (struct cursor){0}))
            effects |= (*trigger)->rule.effects;
    return effects;
}

static struct filtered_call outside_any_call(const struct thread_filter *filter)
{
    const struct filters *filters = filter->rules->filters;

    return (struct filtered_call){.least_ns = filters->least_ns,
                                  .levels = filters->depth ? filters->depth : UINT32_MAX,
                                  .is_inside = !(filter->rules->effects & EFFECT_FILTER)};
}

static struct filtered_call judge(const struct thread_filter *filter,
                                  const struct function_rule *rule, uint32_t effects)
{
    struct filtered_call call =
        filter->calls.count ? *array_last(&filter->calls) : outside_any_call(filter);
    bool is_reached, is_under_notrace = call.is_blocked;

    call.is_carried = effects & EFFECT_CARRIED && call.has_user_caller &&
                      !(effects & (EFFECT_FILTER | EFFECT_CALLER));
    call.stands_for_thread = false;
    call.has_user_caller |= !is_kernel_side(rule->kind);
    if (call.is_carried) {
        call.is_visible = filter->visible;
        call.is_candidate = false;
        return call;
    }
    call.is_blocked |=
        effects & EFFECT_NOTRACE || (rule->kind == FUNCTION_KERNEL && !call.has_user_caller &&
                                     !filter->rules->filters->kernel_full);
    if (effects & EFFECT_EVERY && !call.is_chosen) {
        call.is_blocked |= filter->passes_over;
        call.is_chosen = !filter->passes_over;
    }
    if (effects & EFFECT_FILTER) {
        call.is_inside = true;
        call.levels = outside_any_call(filter).levels;
    }
    if (effects & EFFECT_DEPTH)
        call.levels = rule->depth;
    if (effects & EFFECT_TIME)
        call.least_ns = rule->least_ns;
    is_reached = call.is_inside && !call.is_blocked;
    call.is_visible = is_reached && call.levels && !(effects & (EFFECT_HIDE | EFFECT_MUTED));
    call.levels -= call.is_visible;
    if (filter->thread_row && !filter->visible && call.is_inside && !is_under_notrace &&
        effects & HIDING_EFFECTS && !is_kernel_side(rule->kind))
        call.is_visible = call.stands_for_thread = true;
    call.is_candidate = filter->rules->effects & EFFECT_CALLER
                            ? is_reached && effects & EFFECT_CALLER
                            : call.is_visible;
    return call;
}

/* The callers that the other filters may be hiding. */
static void emit_backtrace(struct thread_filter *filter, uint32_t hook_ps)
{
    size_t count = filter->calls.count, first = count - MIN(count, LONGEST_BACKTRACE);
    bytes_t note = {0};

    field_put(&note, (struct field){.text = first ? "backtrace: ... >" : "backtrace:"});
    for (size_t depth = first; depth < count; depth++) {
        if (depth > first)
            field_put(&note, (struct field){.text = ">"});
        field_put(&note, (struct field){
                             .text = rule_of(filter, filter->calls.items[depth].function)->name});
    }
    emit_note(filter, NOTE_MARK, &note, hook_ps);
    array_free(&note);
}

/* How long such a call lasts is not known from this piece of it. */
static bool is_piece(const struct thread_filter *filter, uint32_t operation)
{
    return operation == OP_RESUME || operation == CALL_SUSPENDED ||
           (filter->rules->is_of_series &&
            (operation == OP_INHERIT || operation == CALL_UNFINISHED));
}

static void enter(struct thread_filter *filter, const struct stored_event *event, uint32_t hook_ps)
{
    const struct function_rule *rule = rule_of(filter, event->function);
    uint32_t effects = effects_on_call(filter, rule);
    struct filtered_call judged = judge(filter, rule, effects), *call;
    bool is_wanted = judged.is_candidate && (!judged.least_ns || effects & EFFECT_TRACE ||
                                             is_piece(filter, event->operation));

    filter->passes_over &= !(effects & EFFECT_EVERY);
    call = array_push(&filter->calls);
    *call = judged;
    call->function = event->function;
    call->start_ns = own_ns(filter);
    if (is_wanted)
        keep_open_calls(filter);
    filter->undecided += is_undecided(filter, filter->calls.count - 1);
    filter->visible += call->is_visible;
    call->held_from = backlog_end(&filter->backlog);
    if (unlikely(call->stands_for_thread)) {
        emit(filter,
             &(struct stored_event){.operation = OP_INHERIT,
                                    .function = filter->thread_row,
                                    .time_ns = event->time_ns},
             0);
        call->held_end = backlog_end(&filter->backlog);
        return;
    }
    if (unlikely(call->is_visible && effects & EFFECT_BACKTRACE)) {
        emit_backtrace(filter, hook_ps);
        hook_ps = 0;
    }
    if (call->is_visible)
        emit_with_note(filter, event, NOTE_ARGUMENTS, hook_ps);
    call->held_end = backlog_end(&filter->backlog);
}

static bool has_lasted(const struct thread_filter *filter, const struct filtered_call *call)
{
    return call->is_candidate && own_ns(filter) - call->start_ns >= call->least_ns;
}

/* Ends the innermost call in the output. */
static void close_call(struct thread_filter *filter, const struct stored_event *event,
                       uint32_t hook_ps)
{
    struct filtered_call *call = array_last(&filter->calls);
    struct backlog *backlog = &filter->backlog;

    if (has_lasted(filter, call) || (call->is_candidate && is_piece(filter, event->operation)))
        keep_open_calls(filter);
    filter->visible -= call->is_visible;
    if (is_undecided(filter, filter->calls.count - 1)) {
        /* What it carried goes to its caller, if it has one. */
        backlog_drop(backlog, call->held_from,
                     filter->visible ? call->held_end : backlog_end(backlog));
        if (!--filter->undecided)
            backlog_release(backlog, backlog_end(backlog));
    } else if (call->is_visible && call->stands_for_thread) {
        emit(filter, &(struct stored_event){.operation = CALL_RETURNED, .time_ns = event->time_ns},
             0);
    } else if (call->is_visible) {
        emit_with_note(filter, event, NOTE_RESULT, hook_ps);
    }
    call->is_visible = call->is_candidate = false;
}

/* Once muted, a call with -finstrument-functions reports no exit, so it ends as soon as it can. */
static void close_if_muted(struct thread_filter *filter)
{
    const struct function_rule *rule;

    if (!filter->calls.count || !array_last(&filter->calls)->is_visible ||
        array_last(&filter->calls)->stands_for_thread)
        return;
    rule = rule_of(filter, array_last(&filter->calls)->function);
    if (unlikely(rule->effects & EFFECT_MUTED) && rule->kind == FUNCTION_PAIRED)
        close_call(filter,
                   &(struct stored_event){.operation = CALL_UNFINISHED, .time_ns = filter->now_ns},
                   0);
}

static void leave(struct thread_filter *filter, const struct stored_event *event)
{
    uint32_t function = array_last(&filter->calls)->function;

    close_call(filter, event,
               event->operation == CALL_RETURNED ? filter_charge_hook(filter, function, true) : 0);
    filter->calls.count--;
    filter->decided = MIN(filter->decided, filter->calls.count);
    filter->attached_type = 0;
    close_if_muted(filter);
}

static void add_counters(struct backlog *backlog, struct cursor note)
{
    for (uint32_t i = 0; note.left && i < MOST_COUNTERS; i++) {
        backlog->counters[i] += cursor_varint(&note);
        backlog->counter_count = MAX(backlog->counter_count, i + 1);
    }
}

static void take_note(struct thread_filter *filter, const struct stored_event *event)
{
    struct cursor note = event->note;
    bool picks_calls = filter->rules->effects & (EFFECT_FILTER | EFFECT_CALLER);

    if (event->id == NOTE_ARGUMENTS || event->id == NOTE_RESULT) {
        filter->attached_type = event->id;
        filter->attached.count = 0;
        bytes_put(&filter->attached, event->note.next, event->note.left);
    } else if (event->id == NOTE_COUNTERS) {
        add_counters(&filter->backlog, event->note);
    } else if (event->id == NOTE_PASSED_OVER) {
        filter->passes_over = true;
    } else if (event->id == NOTE_HIDDEN_COST) {
        filter->backlog.sums.hooks_ps += cursor_varint(&note) * PS_PER_NS;
    } else if (filter->calls.count ? filter->visible : !picks_calls) {
        emit(filter, event, 0);
    }
}

static void judge_deferred(struct thread_filter *filter)
{
    uint64_t now_ns = filter->now_ns, hooks_ps = filter->backlog.sums.hooks_ps;

    array_for_each(call, &filter->deferred) {
        filter->now_ns = call->time_ns;
        filter->backlog.sums.hooks_ps = call->hooks_ps;
        enter(filter,
              &(struct stored_event){.operation = OP_ENTER,
                                     .site = call->site,
                                     .function = call->function,
                                     .time_ns = call->time_ns},
              call->own_hook_ps);
    }
    filter->deferred.count = 0;
    filter->now_ns = now_ns;
    filter->backlog.sums.hooks_ps = hooks_ps;
}

static uint64_t defer_ns(const struct thread_filter *filter)
{
    struct filtered_call outside = outside_any_call(filter);
    const struct filtered_call *call = filter->calls.count ? array_last(&filter->calls) : &outside;

    if (filter->attached_type || filter->lookahead.depth)
        return 0;
    if (!reaches_callees(call) || filter->rules->effects & EFFECT_CALLER)
        return UINT64_MAX;
    return call->least_ns;
}

static void take(struct thread_filter *filter, const struct stored_event *event)
{
    if (operation_enters(event->operation)) {
        enter(filter, event,
              event->operation == OP_ENTER ? filter_charge_hook(filter, event->function, false)
                                           : 0);
        filter->attached_type = 0;
    } else if (operation_leaves(event->operation)) {
        if (filter->calls.count)
            leave(filter, event);
    } else if (event->operation == OP_NOTE) {
        take_note(filter, event);
    } else if (event->operation == OP_PAUSE) {
        filter->uncharged_ns += event->amount;
        filter->backlog.sums.paused_ns += event->amount;
        /* One of no length says that the open calls have lasted until now. */
        if (!event->amount && filter->visible)
            emit(filter, event, 0);
    } else {
        filter->uncharged_ns += event->operation == OP_STALL ? event->amount : 0;
        if (event->operation == OP_GAP || filter->visible || filter->backlog.encoder.has_started)
            emit(filter, event, 0);
    }
}

static void try_forwarding(struct thread_filter *filter)
{
    filter->is_forwarding = !filter->defer_ns && !filter->attached_type && !filter->undecided &&
                            filter->calls.count && backlog_owes_nothing(&filter->backlog, 0);
    if (!filter->is_forwarding)
        return;
    filter->batch = batch_begin(&filter->backlog.encoder);
    filter->depth_before_forwarding = filter->calls.count;
}

/* The hooks of calls that are kept are not added up, as the trace still has them. */
void filter_stop_forwarding(struct thread_filter *filter)
{
    struct call_encoder *encoder = &filter->backlog.encoder;
    const struct encoder_batch *batch = &filter->batch;
    bool returned;

    filter->is_forwarding = false;
    if (batch->next == encoder->count)
        return;
    returned = batch->operations[batch->next - 1] == CALL_RETURNED;
    filter_follow_hook(filter, filter->calls.items[filter->calls.count - !returned].function,
                       returned, batch->top.now_ns);
    filter->visible += filter->calls.count - filter->depth_before_forwarding;
    filter->decided = filter->calls.count;
    filter->defer_ns = defer_ns(filter);
    batch_end(encoder, batch);
}

/* The filter's own time stands still while the events wait. */
static void look_ahead(struct thread_filter *filter, const struct stored_event *event)
{
    struct lookahead *ahead = &filter->lookahead;
    struct held_events held;

    filter->now_ns = ahead->start_ns;
    if (!lookahead_take(ahead, filter->rules, event))
        return;
    held = (struct held_events){ahead->start_ns,
                                cursor_over(ahead->events.items, ahead->events.count)};
    filter->is_replaying = true;
    for (struct stored_event next; held_events_next(&held, &next, &filter->result_effects);)
        filter_take(filter, next);
    filter->is_replaying = false;
}

void filter_take_slowly(struct thread_filter *filter, struct stored_event event)
{
    if (unlikely(filter->lookahead.depth)) {
        look_ahead(filter, &event);
        return;
    }
    if (filter->deferred.count)
        judge_deferred(filter);
    if (operation_enters(event.operation) &&
        unlikely(rule_of(filter, event.function)->needs_result) && !filter->is_replaying) {
        lookahead_start(&filter->lookahead, filter->rules, &event,
                        filter->attached_type == NOTE_ARGUMENTS ? &filter->attached : NULL);
        filter->defer_ns = filter->attached_type = 0;
        return;
    }
    take(filter, &event);
    if (filter->backlog.held.count > MOST_HELD + filter->calls.count)
        keep_open_calls(filter);
    filter->defer_ns = defer_ns(filter);
    try_forwarding(filter);
}

void filter_end_calls(struct thread_filter *filter, uint64_t ns)
{
    while (filter->calls.count || filter->deferred.count || filter->lookahead.depth)
        filter_take(filter, (struct stored_event){.operation = CALL_UNFINISHED, .time_ns = ns});
}

void filter_catch_up(struct thread_filter *filter)
{
    if (filter->is_forwarding)
        filter_stop_forwarding(filter);
    judge_deferred(filter);
    close_if_muted(filter);
    filter->defer_ns = defer_ns(filter);
}

void filter_keep_open_calls(struct thread_filter *filter)
{
    keep_open_calls(filter);
}

void filter_settle(struct thread_filter *filter)
{
    size_t undecided = 0;
    uint64_t end;

    filter_catch_up(filter);
    end = backlog_end(&filter->backlog);
    for (size_t depth = filter->calls.count; depth-- > filter->decided;) {
        if (has_lasted(filter, &filter->calls.items[depth])) {
            backlog_release(&filter->backlog, end);
            filter->undecided = undecided;
            filter->decided = depth + 1;
            return;
        }
        if (is_undecided(filter, depth)) {
            end = filter->calls.items[depth].held_from;
            undecided++;
        }
    }
}
