/*
 * Decides -F, -N, -D and `every` in the program, so that a call which is left out costs no record.
 *
 * The recorder's filter, utils/filter/filter.c, still judges all that is recorded. This only leaves
 * out calls that it is sure the recorder would drop, and that make no difference to the others.
 *
 * A thread keeps a *frame* for each open call that changes what is kept inside it. While nothing
 * is, the hooks skip the calls below the innermost frame by themselves: see struct hook_filter.
 * They know those calls only by their slots, so that holds only on the thread's own stack. After an
 * exception or a longjmp, all is kept inside the frames that may be over, and the next call is
 * recorded to show where the thread is. A thread that switches stacks gives up, and keeps all.
 *
 * A call that -N leaves out has a frame and a stub, but no record. If something inside it must be
 * recorded after all, its entry is recorded first, so that the recorder can drop the two.
 */
#include "libmcount/hooks/hooks.h"

__thread struct hook_filter ftr_filter = {.counts_epoch = NO_EPOCH};

static const struct reach everything = {ANY_LEVELS, .is_inside = true};

#define in_order() __atomic_signal_fence(__ATOMIC_SEQ_CST)

static bool is_reached(struct reach reach)
{
    return reach.is_inside && !reach.is_blocked && reach.levels;
}

static struct filter_frame *top_of(struct call_filter *filter)
{
    uint32_t index = filter->count - 1;

    return index < MOST_FILTER_FRAMES ? &filter->frames[index] : NULL;
}

static struct reach reach_now(struct call_filter *filter)
{
    const struct filter_frame *top = top_of(filter);
    struct reach reach = top ? top->reach
                             : (struct reach){runtime.settings.filter.levels,
                                              .is_inside = runtime.settings.filter.starts_inside};

    if (filter->ignores_levels && reach.levels)
        reach.levels = ANY_LEVELS;
    return filter->has_given_up ? everything : reach;
}

/* A call that is counted as a level costs as much more as three skipped ones save. */
static void weigh_levels(struct call_filter *filter)
{
    const uint32_t cost = 3, most_debt = 1 << 20;
    uint16_t saved = ftr_filter.skipped - filter->skipped;

    filter->skipped += saved;
    filter->debt = filter->debt + cost > saved ? filter->debt + cost - saved : 0;
    filter->ignores_levels |= filter->debt > most_debt;
}

void filter_record_passed_over(uint32_t tag, uintptr_t slot)
{
    struct record hint = record_make(pool_ticks(), 0, RECORD_PASSED_OVER);

    ftr_record_with(tag, slot, &hint, sizeof hint);
}

/* Only the innermost can be without a record. */
static void record_top(struct call_filter *filter)
{
    struct filter_frame *top = top_of(filter);

    if (!top || top->is_recorded)
        return;
    top->is_recorded = true;
    (top->is_passed_over ? filter_record_passed_over : ftr_record)(top->tag, top->slot);
}

static void keep_all_inside(struct filter_frame *frame)
{
    frame->has_skipped |= !is_reached(frame->reach);
    frame->reach = everything;
}

static void give_up(struct call_filter *filter)
{
    record_top(filter);
    filter->has_given_up = true;
    for (uint32_t index = 0; index < filter->count && index < MOST_FILTER_FRAMES; index++) {
        filter->frames[index].may_be_over = true;
        keep_all_inside(&filter->frames[index]);
    }
}

/* An exit of -finstrument-functions that has no entry could end an outer call of its function. */
static bool awaits_lone_exits(const struct filter_frame *top)
{
    return top && top->has_skipped && has_paired_sites;
}

/* With the gate shut, a signal handler's hooks come here, and change nothing. */
static bool begin(struct call_filter *filter)
{
    uint32_t gate = shared_load(&ftr_gate);

    if (filter->is_busy || !gate || gate == GATE_OFF)
        return false;
    filter->is_busy = true;
    in_order();
    ftr_filter.gate = 0;
    in_order();
    if (filter->gate != gate) {
        struct stream_origin origin;

        if (!filter->gate) {
            origin_find_stack(&origin);
            filter->stack_low = origin.stack_low;
            filter->stack_size = origin.stack_high - origin.stack_low;
        }
        filter->gate = gate;
        filter->count = filter->open_spans = 0;
        /* The recorder follows a thread, and its time off the CPU, from its first call. */
        filter->must_record = true;
    }
    return true;
}

static void end(struct call_filter *filter)
{
    const struct filter_frame *top = top_of(filter);
    struct reach reach = reach_now(filter);
    bool must_be_asked =
        awaits_lone_exits(top) ||
        (!filter->has_given_up && (filter->must_record || filter->open_spans ||
                                   (is_reached(reach) && reach.levels != ANY_LEVELS)));
    uintptr_t high = top ? top->slot : filter->stack_low + filter->stack_size;

    filter->is_blocked = reach.is_blocked;
    ftr_filter.high = filter->has_given_up ? UINTPTR_MAX : high - sizeof high;
    ftr_filter.low = is_reached(reach) ? ftr_filter.high : filter->stack_low;
    ftr_filter.function = top ? top->function : 0;
    in_order();
    ftr_filter.gate = must_be_asked ? 0 : filter->gate;
    in_order();
    filter->is_busy = false;
}

/* The frames stand still for a handler that has come in mid-change, or has a stack of its own. */
static bool begin_at(struct call_filter *filter, uintptr_t slot)
{
    if (!begin(filter))
        return false;
    if (slot - filter->stack_low < filter->stack_size)
        return true;
    if (!filter->has_given_up && slot - filter->signal_stack_low >= filter->signal_stack_size)
        give_up(filter);
    end(filter);
    return false;
}

static bool blocks_handlers(const struct call_filter *filter)
{
    return filter->is_blocked && filter->gate == shared_load(&ftr_gate);
}

/* If one has ended with no sign of an unwinder or a jump, the thread may have changed stacks. */
static void drop_frames_below(struct call_filter *filter, uintptr_t lowest_alive)
{
    for (struct filter_frame *top; (top = top_of(filter)) && top->slot < lowest_alive;) {
        if (top->may_be_over)
            filter->count--;
        else
            give_up(filter);
    }
}

static bool is_passed_over(const struct plan *plan)
{
    return plan->actions & ACTION_EVERY && plan->every &&
           (shared_add(&runtime.pool->call_counts[plan->count % CALL_COUNTS], 1) - 1) % plan->every;
}

/* As the recorder's, but for the rules that only it can apply. Returns whether the call is shown.
 */
static bool judge(struct filter_frame *frame, const struct plan *plan)
{
    struct reach *reach = &frame->reach;
    bool is_shown;

    if (plan->actions & ACTION_EVERY && !reach->is_chosen && !reach->is_blocked) {
        frame->is_passed_over = is_passed_over(plan);
        reach->is_chosen = !frame->is_passed_over;
    }
    reach->is_blocked |= plan->actions & ACTION_NOTRACE || frame->is_passed_over;
    reach->is_inside |= plan->actions & (ACTION_FILTER | ACTION_KEEP_ALL);
    if (plan->actions & ACTION_FILTER)
        reach->levels = runtime.settings.filter.levels;
    if (plan->actions & ACTION_DEPTH)
        reach->levels = plan->levels;
    if (plan->actions & ACTION_KEEP_ALL)
        reach->levels = ANY_LEVELS;
    is_shown = is_reached(*reach) && !(plan->actions & ACTION_HIDE);
    reach->levels -= is_shown && reach->levels != ANY_LEVELS;
    return is_shown;
}

static bool is_same_reach(struct reach one, struct reach other)
{
    return one.levels == other.levels && one.is_inside == other.is_inside &&
           one.is_blocked == other.is_blocked && one.is_chosen == other.is_chosen;
}

/* Filtering goes on once the innermost frame has returned. */
static void overflow(struct call_filter *filter)
{
    record_top(filter);
    keep_all_inside(top_of(filter));
    top_of(filter)->has_skipped = false;
}

/* A tail call, an inlined one, and the second hook of a function that has both kinds. */
static bool shares_slot(const struct filter_frame *top, const struct filter_frame *frame)
{
    return top && top->slot == frame->slot &&
           (frame->function ? frame->is_inlined || !top->function
                            : (uint8_t)frame->tag == RECORD_ENTER_TAIL);
}

static enum verdict enter(struct call_filter *filter, struct filter_frame *frame,
                          const struct plan *plan)
{
    struct filter_frame *top = top_of(filter);
    struct reach outer = reach_now(filter);
    bool is_beside_top = frame->function && shares_slot(top, frame);
    /* Else its exit could not be told from another's. */
    bool needs_frame = (is_beside_top && top->function == frame->function) ||
                       (frame->function && awaits_lone_exits(top));
    bool is_needed =
        needs_frame || filter->must_record || filter->open_spans || plan->actions & ACTION_TIMED;
    enum verdict recorded;

    frame->reach = outer;
    /* The second hook of a function that has both kinds is no new call. */
    is_needed |= is_beside_top && !frame->is_inlined ? top->is_recorded : judge(frame, plan);
    is_needed |= plan->actions & ACTION_KEEP && !outer.is_blocked;
    recorded = frame->is_passed_over ? CALL_PASSED_OVER : CALL_RECORDED;
    if (filter->has_given_up) {
        frame->reach = everything;
        frame->may_be_over = is_needed = true;
    }
    if (filter->ignores_levels && frame->reach.levels)
        frame->reach.levels = ANY_LEVELS;
    else if (outer.levels && outer.levels != ANY_LEVELS && is_needed)
        weigh_levels(filter);
    filter->must_record = false;
    /* A tail call's stub takes the place of one whose exit is awaited. */
    frame->is_recorded = is_needed || (uint8_t)frame->tag == RECORD_ENTER_TAIL;
    needs_frame |= is_same_reach(frame->reach, outer)
                       ? is_needed && !(is_reached(outer) && outer.levels == ANY_LEVELS)
                       : is_needed || !outer.is_blocked;
    if (needs_frame && filter->count < MOST_FILTER_FRAMES) {
        if (frame->is_recorded)
            record_top(filter);
        filter->frames[filter->count++] = *frame;
        return frame->is_recorded ? recorded : CALL_FOLLOWED;
    }
    if (needs_frame)
        overflow(filter);
    is_needed |= needs_frame;
    if (top && top->function == frame->function && frame->slot > top->inner_slot)
        top->inner_slot = frame->slot;
    ftr_filter.skipped += !is_needed;
    return is_needed ? recorded : CALL_SKIPPED;
}

/* For a function with a rule, which the hook does not skip by itself. It may be a recursive one. */
static bool is_surely_blocked(const struct call_filter *filter, const struct hooked_call *call)
{
    uintptr_t below = (uintptr_t)(call->slot - 1);

    return filter->is_blocked && ftr_filter.gate == shared_load(&ftr_gate) &&
           below >= ftr_filter.low && below < ftr_filter.high &&
           (uint8_t)call->tag != RECORD_ENTER_PAIRED && !(call->plan.actions & ACTION_TIMED);
}

enum verdict filter_enter(const struct hooked_call *call, const struct site *site)
{
    struct thread *thread = this_thread ?: thread_obtain();
    struct filter_frame frame = {(uintptr_t)call->slot, .tag = call->tag};
    struct call_filter *filter = thread ? &thread->filter : NULL;
    enum verdict verdict;

    if (filter && is_surely_blocked(filter, call))
        return CALL_SKIPPED;
    if (!filter || !begin_at(filter, frame.slot))
        return filter && blocks_handlers(filter) ? CALL_SKIPPED : filter_without_frames(call);
    if ((uint8_t)call->tag == RECORD_ENTER_PAIRED) {
        frame.function = site_callee(site);
        frame.stack = arch_hooked_stack(call->registers);
        frame.is_inlined = pool_plan_word(site_probe(site)) & PLAN_INLINED;
    }
    drop_frames_below(filter, frame.slot);
    if (!shares_slot(top_of(filter), &frame))
        drop_frames_below(filter, frame.slot + 1);
    verdict = enter(filter, &frame, &call->plan);
    end(filter);
    return verdict;
}

enum verdict filter_without_frames(const struct hooked_call *call)
{
    return is_passed_over(&call->plan) ? CALL_PASSED_OVER : CALL_RECORDED;
}

/* One exit ends a whole chain of tail calls. */
static bool leave(struct call_filter *filter, uintptr_t slot)
{
    bool has_frame = false, is_recorded = false;

    drop_frames_below(filter, slot);
    for (struct filter_frame *top; (top = top_of(filter)) && top->slot == slot; filter->count--) {
        has_frame = true;
        is_recorded |= top->is_recorded;
    }
    return is_recorded || !has_frame;
}

/* `place` is above the slots of the calls that it has made, and at most its own. */
static bool leave_paired(struct call_filter *filter, uintptr_t function, uintptr_t place)
{
    const struct filter_frame *top;

    drop_frames_below(filter, place);
    top = top_of(filter);
    /* Inlined calls that an exception has ended may lie on top of it. */
    for (uint32_t index = filter->count; top && index-- > 0;) {
        const struct filter_frame *frame = &filter->frames[index];

        if (frame->function == function &&
            place > (frame == top ? frame->inner_slot : frame->stack - sizeof place)) {
            filter->count = index;
            return frame->is_recorded;
        }
        if (!frame->is_inlined || !frame->may_be_over)
            break;
    }
    if (awaits_lone_exits(top))
        return top->function && place > top->stack - sizeof place;
    return is_reached(reach_now(filter));
}

bool filter_exit(const struct hooked_call *call)
{
    struct call_filter *filter = this_thread ? &this_thread->filter : NULL;
    bool is_paired = (uint8_t)call->tag == RECORD_EXIT_PAIRED, is_recorded;
    uintptr_t slot = (uintptr_t)call->slot;

    if (!filter || !begin_at(filter, slot))
        return !filter || !blocks_handlers(filter);
    /* A jump to the exit hook finds the call's own slot. A call of it is where its callees' were.
     */
    is_recorded = is_paired
                      ? leave_paired(filter, arch_paired_function(call->registers),
                                     slot + (*call->slot != arch_paired_call_site(call->registers)))
                      : leave(filter, slot);
    end(filter);
    return is_recorded;
}

static struct call_filter *used_filter(void)
{
    return runtime.settings.filter.is_used && thread_obtain() ? &this_thread->filter : NULL;
}

bool filter_doubt(uintptr_t lowest_alive)
{
    struct call_filter *filter = used_filter();
    bool is_in_inner_call = false, is_ending = true;

    if (!filter || !begin_at(filter, lowest_alive ?: (uintptr_t)__builtin_frame_address(0))) {
        /* A handler that jumps may leave it half-way through a change. */
        if (filter && filter->is_busy && lowest_alive)
            filter_switch_stacks();
        return false;
    }
    record_top(filter);
    filter->must_record = true;
    for (uint32_t index = filter->count; index-- > 0;) {
        struct filter_frame *frame = &filter->frames[index];

        frame->may_be_over = true;
        if (is_ending && frame->slot >= lowest_alive) {
            is_in_inner_call = frame->stack > lowest_alive && lowest_alive;
            /* The stack does not show whether an inlined call has ended. */
            is_ending = frame->is_inlined && !is_in_inner_call;
        }
        if (is_ending)
            keep_all_inside(frame);
    }
    end(filter);
    return is_in_inner_call;
}

void filter_switch_stacks(void)
{
    struct call_filter *filter = used_filter();

    if (!filter)
        return;
    ftr_filter.gate = 0;
    filter->is_blocked = false;
    if (filter->gate != shared_load(&ftr_gate))
        filter->count = 0;
    give_up(filter);
}

void filter_set_signal_stack(uintptr_t low, size_t size)
{
    struct call_filter *filter = used_filter();

    if (!filter)
        return;
    filter->signal_stack_size = 0;
    in_order();
    filter->signal_stack_low = low;
    in_order();
    filter->signal_stack_size = size;
}

bool filter_count_span(int change)
{
    struct call_filter *filter = used_filter();
    bool was_skipping;

    if (!filter || !begin(filter))
        return false;
    was_skipping = !is_reached(reach_now(filter));
    record_top(filter);
    if (change > 0 || filter->open_spans)
        filter->open_spans += change;
    end(filter);
    return was_skipping;
}
