#include "cmd/record/nesting/tracker.h"

#include "cmd/record/nesting/locate.h"
#include "libmcount/abi/ring.h"

/* Stacks that interrupt each other this deep are a sign of records that make no sense. */
enum { MAX_SEGMENTS = 64 };

void open_calls_add(struct open_calls *calls, uint32_t kind, uint32_t function, uint64_t slot)
{
    const struct stack_frame *top = calls->frames.count ? array_last(&calls->frames) : NULL;

    if (!top)
        array_add(&calls->segments, {0, STACK_OWN});
    array_add(&calls->frames, top && is_nested_tail_call(top, kind, slot)
                                  ? tail_frame(top, function, slot)
                                  : call_frame(kind, function, slot, !top));
}

void open_calls_copy(struct open_calls *copy, const struct open_calls *calls)
{
    copy->frames.count = copy->segments.count = 0;
    array_for_each(frame, &calls->frames)
        array_add(&copy->frames, *frame);
    array_for_each(segment, &calls->segments)
        array_add(&copy->segments, *segment);
}

void open_calls_free(struct open_calls *calls)
{
    array_free(&calls->frames);
    array_free(&calls->segments);
}

void tracker_init(struct tracker *tracker, struct trace_writer *writer, struct image *image,
                  struct thread_entry thread, struct stack_range own_stack)
{
    *tracker = (struct tracker){.thread = thread, .image = image, .own_stack = own_stack};
    encoder_init(&tracker->encoder, writer, 0);
}

void tracker_deinit(struct tracker *tracker)
{
    encoder_deinit(&tracker->encoder);
    if (tracker->announced)
        trace_writer_end_thread(tracker->encoder.writer, tracker->thread.id);
    open_calls_free(&tracker->open);
    context_destroy(tracker->context);
}

void tracker_announce(struct tracker *tracker)
{
    if (tracker->announced)
        return;
    tracker->announced = true;
    tracker->thread.id = trace_writer_add_thread(tracker->encoder.writer, tracker->thread);
    tracker->encoder.header.thread = tracker->thread.id;
}

static void drop_frame(struct open_calls *open)
{
    if (open->frames.items[--open->frames.count].is_root)
        open->segments.count--;
}

static void end_calls(struct tracker *tracker, uint64_t ns, size_t kept, enum call_end end)
{
    while (tracker->open.frames.count > kept) {
        if (tracker->watcher.notify && end == CALL_RETURNED)
            tracker->watcher.notify(tracker->watcher.context, &tracker->encoder,
                                    array_last(&tracker->open.frames)->function);
        drop_frame(&tracker->open);
        encoder_leave(&tracker->encoder, ns, end);
    }
}

static void end_context(struct tracker *tracker, uint64_t ns, size_t kept, enum call_end end)
{
    for (; tracker->context_depth > kept; tracker->context_depth--) {
        context_forget_fits(tracker->context);
        encoder_leave(&tracker->encoder, ns, end);
    }
}

void tracker_show_context(struct tracker *tracker, uint64_t ns, size_t depth)
{
    struct context *context = tracker->context;

    end_context(tracker, ns, depth, CALL_RETURNED);
    for (; tracker->context_depth < depth; tracker->context_depth++) {
        tracker_announce(tracker);
        context_forget_fits(context);
        encoder_inherit(&tracker->encoder, ns,
                        probes_function_of(context->probes,
                                           &context->frames.items[tracker->context_depth].target));
    }
}

void tracker_end_all(struct tracker *tracker, uint64_t ns, enum call_end end)
{
    end_calls(tracker, ns, 0, end);
    /* Their returns make no records, so the lack of one shows nothing. */
    end_context(tracker, ns, 0, end == CALL_UNWOUND ? CALL_RETURNED : end);
}

static void abandon(struct tracker *tracker, uint64_t ns, struct parked_stack *stack)
{
    tracker_announce(tracker);
    for (size_t i = 0; i < stack->count; i++)
        if (stack->calls[i].id)
            encoder_abandon(&tracker->encoder, ns, stack->calls[i].id, stack->calls[i].pieces);
    free(stack);
}

/* A call keeps one id through all its pieces, by which readers join them. */
static void park_innermost(struct tracker *tracker, uint64_t ns)
{
    struct open_calls *open = &tracker->open;
    size_t first = array_last(&open->segments)->first;
    struct parked_stack *stack =
        parked_stack_create(open->frames.items + first, open->frames.count - first);

    for (size_t i = stack->count; i-- > 0;) {
        const struct open_call *call = array_last(&tracker->encoder.stack.calls);

        if (call->origin == CALL_RESUMED)
            stack->calls[i] = (struct parked_call){call->id, .pieces = call->piece + 1};
        else if (call->origin == CALL_ENTERED)
            stack->calls[i] =
                (struct parked_call){++tracker->encoder.writer->suspended_calls, .pieces = 1};
        stack->calls[i].site = call->site;
        drop_frame(open);
        encoder_suspend(&tracker->encoder, ns, stack->calls[i].id);
    }
    /* A stack that was parked at the same place has been overwritten by this one. */
    stack = map_put(&tracker->image->parked, parked_stack_key(stack), stack);
    if (stack)
        abandon(tracker, ns, stack);
}

static void leave_segments(struct tracker *tracker, uint64_t ns, size_t kept)
{
    while (tracker->open.segments.count > kept) {
        const struct segment *segment = array_last(&tracker->open.segments);

        if (segment->kind == STACK_COROUTINE)
            park_innermost(tracker, ns);
        else
            end_calls(tracker, ns, segment->first, CALL_UNWOUND);
    }
}

/* The thread's own calls stay open: a coroutine runs on behalf of the call that resumed it. */
static void leave_other_stacks(struct tracker *tracker, uint64_t ns)
{
    const struct open_calls *open = &tracker->open;

    leave_segments(tracker, ns, open->segments.count && open->segments.items[0].kind == STACK_OWN);
}

static void resume(struct tracker *tracker, uint64_t ns, struct parked_stack *stack)
{
    array_add(&tracker->open.segments, {tracker->open.frames.count, STACK_COROUTINE});
    for (size_t i = 0; i < stack->count; i++) {
        const struct parked_call *call = &stack->calls[i];

        array_add(&tracker->open.frames, stack->frames[i]);
        if (call->id)
            encoder_resume(&tracker->encoder, ns, stack->frames[i].function, call->id,
                           call->pieces);
        else
            encoder_inherit(&tracker->encoder, ns, stack->frames[i].function);
        encoder_set_site(&tracker->encoder, call->site);
    }
    free(stack);
}

/* Moves the thread to a stack on which only the outermost `live` calls remain. */
static bool go_to(struct tracker *tracker, uint64_t ns, struct stack_place place, size_t live)
{
    if (!place.parked) {
        leave_segments(tracker, ns, place.segment + 1);
    } else {
        tracker_announce(tracker);
        map_remove(&tracker->image->parked, parked_stack_key(place.parked));
        leave_other_stacks(tracker, ns);
        if (!live || tracker_depth(tracker) + place.count > MAX_DEPTH) {
            abandon(tracker, ns, place.parked);
            return false;
        }
        resume(tracker, ns, place.parked);
    }
    end_calls(tracker, ns, array_last(&tracker->open.segments)->first + live, CALL_UNWOUND);
    return live > 0;
}

/* For a call on no known stack. Only where its stack is certain have the others been left. */
static void start_segment(struct tracker *tracker, uint64_t ns, uint64_t slot)
{
    enum stack_kind kind = STACK_COROUTINE;

    if (range_has(tracker->signal_stack, slot)) {
        kind = STACK_SIGNAL;
    } else if (image_declared_stack(tracker->image, slot).high) {
        leave_other_stacks(tracker, ns);
    } else if (range_has(tracker->own_stack, slot)) {
        leave_other_stacks(tracker, ns);
        if (!tracker->open.segments.count)
            kind = STACK_OWN;
    }
    /* Otherwise this may be only a large frame, so the calls before it stay open. */
    if (tracker->open.segments.count == MAX_SEGMENTS)
        leave_other_stacks(tracker, ns);
    array_add(&tracker->open.segments, {tracker->open.frames.count, kind});
}

/* In a greenlet, an address of the thread's stack stands for one as far down the greenlet's. */
static uint64_t translated(const struct tracker *tracker, uint64_t address)
{
    struct stack_range stack = greenlet_stack(tracker->greenlet);

    return tracker->greenlet && range_has(tracker->own_stack, address)
               ? stack.high - MIN(tracker->own_stack.high - address, stack.high - stack.low)
               : address;
}

/* How many of the calls on a stack are still open when one is entered at this slot. */
static size_t callers_of(struct stack_place place, uint32_t kind, bool is_inlined, uint64_t slot)
{
    size_t above = frames_at_or_above(place, slot);

    return shares_slot(above ? &place.frames[above - 1] : NULL, kind, is_inlined)
               ? above
               : frames_at_or_above(place, slot + 1);
}

void tracker_enter(struct tracker *tracker, uint64_t ns, uint32_t kind, struct probe_meaning probe,
                   uint64_t address)
{
    uint64_t slot = translated(tracker, address);
    struct stack_place place = locate_stack(tracker, slot, false);
    size_t live = callers_of(place, kind, probe.inlined, slot);
    struct stack_frame frame;

    tracker_announce(tracker);
    frame =
        call_frame(kind, probe.function, slot, !place.count || !go_to(tracker, ns, place, live));
    if (!frame.is_root && array_last(&tracker->open.frames)->slot == slot) {
        const struct stack_frame *caller = array_last(&tracker->open.frames);

        /* Built with both -pg and -finstrument-functions. */
        if (frame.is_paired && !probe.inlined && caller->function == probe.function)
            return;
        if (kind == RECORD_ENTER_TAIL)
            frame = tail_frame(caller, probe.function, slot);
        if (frame.tail_calls > MAX_TAIL_CALLS) {
            frame.tail_calls = MAX_TAIL_CALLS;
            end_calls(tracker, ns, tracker->open.frames.count - 1, CALL_RETURNED);
        }
    }
    if (tracker_depth(tracker) == MAX_DEPTH) {
        tracker->too_deep++;
        return;
    }
    if (frame.is_root)
        start_segment(tracker, ns, slot);
    array_add(&tracker->open.frames, frame);
    encoder_enter(&tracker->encoder, ns, frame.function);
    encoder_set_site(&tracker->encoder, probe.site);
}

/* An exit that matches nothing belongs to a call from before a gap, an unseen fork or the attach.
 */
bool tracker_exit(struct tracker *tracker, uint64_t ns, uint32_t kind, uint32_t function,
                  uint64_t place)
{
    size_t depth = 0;
    struct stack_place found =
        locate_call(tracker, kind, function, translated(tracker, place), &depth);

    /* A function whose result is recorded keeps its own stub across its tail calls. */
    while (kind == RECORD_EXIT && depth < found.count && found.frames[depth].tail_calls)
        depth++;
    if (found.count && go_to(tracker, ns, found, depth))
        end_calls(tracker, ns,
                  first_ended(array_last(&tracker->open.frames)) - tracker->open.frames.items,
                  kind == RECORD_UNWIND ? CALL_UNWOUND : CALL_RETURNED);
    tracker->watcher.notify = NULL;
    return found.count;
}

void tracker_exit_shared(struct tracker *tracker, uint64_t ns, uint32_t function, enum call_end end)
{
    size_t depth = tracker->open.frames.count;

    while (depth && tracker->open.frames.items[depth - 1].function != function)
        depth--;
    if (!depth || greenlet_at(tracker->open.frames.items[depth - 1].slot) != tracker->greenlet)
        return;
    end_calls(tracker, ns, depth, end == CALL_RETURNED ? CALL_UNWOUND : end);
    end_calls(tracker, ns, depth - 1, end);
}

void tracker_move(struct tracker *tracker, uint64_t ns, uint64_t address)
{
    uint64_t stack_pointer = translated(tracker, address);
    struct stack_place place = locate_stack(tracker, stack_pointer, true);

    if (place.count)
        go_to(tracker, ns, place, frames_at_or_above(place, stack_pointer));
    else
        leave_other_stacks(tracker, ns);
}

void tracker_follow_greenlet(struct tracker *tracker, uint64_t ns, uint64_t value)
{
    if (tracker->greenlet == greenlet_named(value))
        return;
    tracker->greenlet = greenlet_named(value);
    if (tracker->greenlet)
        tracker_move(tracker, ns, greenlet_stack(tracker->greenlet).low);
    else
        leave_other_stacks(tracker, ns);
}

static size_t count_without_inlined(const struct open_calls *open)
{
    const struct stack_frame *frames = open->frames.items;
    size_t count = open->frames.count;

    while (count > 1 && frames[count - 1].is_paired && frames[count - 2].is_paired &&
           frames[count - 2].slot == frames[count - 1].slot)
        count--;
    return count;
}

bool tracker_is_in_inlined(const struct tracker *tracker, uint32_t *function)
{
    size_t count = count_without_inlined(&tracker->open);

    if (count == tracker->open.frames.count)
        return false;
    *function = tracker->open.frames.items[count - 1].function;
    return true;
}

void tracker_end_inlined(struct tracker *tracker, uint64_t ns)
{
    end_calls(tracker, ns, count_without_inlined(&tracker->open), CALL_UNWOUND);
}

void tracker_unwind(struct tracker *tracker, uint64_t ns, uint32_t kind, struct probe_meaning probe,
                    uint64_t address)
{
    struct stack_place place;
    size_t live = 0;

    address = translated(tracker, address);
    if (record_enters(kind)) {
        place = locate_stack(tracker, address, false);
        live = callers_of(place, kind, probe.inlined, address);
    } else if (kind == RECORD_JUMP) {
        place = locate_stack(tracker, address, true);
        live = frames_at_or_above(place, address);
    } else {
        place = locate_call(tracker, kind, probe.function, address, &live);
    }
    while (live < place.count && place.frames[live].tail_calls && !record_enters(kind))
        live++;
    if (place.count && !place.parked && place.segment + 1 == tracker->open.segments.count)
        end_calls(tracker, ns, array_last(&tracker->open.segments)->first + live, CALL_UNWOUND);
}

void tracker_declare_stack(struct tracker *tracker, uint64_t ns, struct stack_range range)
{
    struct map *parked = &tracker->image->parked;
    struct parked_stack *stack;

    if (range.low == range.high)
        return;
    while ((stack = map_at_or_above(parked, range.low)) && parked_stack_key(stack) < range.high)
        abandon(tracker, ns, map_remove(parked, parked_stack_key(stack)));
    image_declare_stack(tracker->image, range);
}

void tracker_mark(struct tracker *tracker, uint64_t ns, const char *name, struct cursor fields)
{
    bytes_t note = {0};

    field_put(&note, (struct field){.text = name});
    if (fields.left)
        bytes_put(&note, fields.next, fields.left);
    tracker_announce(tracker);
    encoder_note(&tracker->encoder, ns, NOTE_MARK, note.items, note.count);
    array_free(&note);
}

void tracker_stall(struct tracker *tracker, uint64_t ns, uint64_t duration_ns)
{
    if (tracker->announced)
        (duration_ns < SHORTEST_STALL_NS ? encoder_pause : encoder_stall)(&tracker->encoder, ns,
                                                                          duration_ns);
}

void tracker_gap(struct tracker *tracker, uint64_t from_ns, uint64_t to_ns, uint64_t records)
{
    tracker_announce(tracker);
    tracker_end_all(tracker, from_ns, CALL_UNFINISHED);
    encoder_gap(&tracker->encoder, to_ns, records);
}

void tracker_inherit(struct tracker *tracker, uint64_t ns, const struct open_calls *calls,
                     const site_numbers_t *sites)
{
    open_calls_copy(&tracker->open, calls);
    array_for_each(frame, &calls->frames) {
        tracker_announce(tracker);
        tracker->greenlet = greenlet_at(frame->slot);
        encoder_inherit(&tracker->encoder, ns, frame->function);
        encoder_set_site(&tracker->encoder, sites->items[frame - calls->frames.items]);
    }
}

bool tracker_is_private(const struct tracker *tracker, uint64_t address)
{
    const struct open_calls *open = &tracker->open;

    return range_has(tracker->own_stack, address) &&
           (!open->segments.count || array_last(&open->segments)->kind == STACK_OWN);
}
