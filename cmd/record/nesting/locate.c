#include "cmd/record/nesting/locate.h"

/* A call this far below an open one is more likely on another stack than under a large frame. */
enum { FAR_BYTES = 12 << 10 };

#define ELSEWHERE UINT64_MAX

size_t frames_at_or_above(struct stack_place place, uint64_t address)
{
    size_t low = 0, high = place.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (place.frames[middle].slot >= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct stack_place open_place(const struct tracker *tracker, size_t index)
{
    const struct open_calls *open = &tracker->open;
    size_t first = open->segments.items[index].first;
    size_t end = index + 1 < open->segments.count ? open->segments.items[index + 1].first
                                                  : open->frames.count;

    return (struct stack_place){open->frames.items + first, end - first, index, NULL};
}

/* The open segments from the innermost out, then the parked stacks on either side of `address`. */
static struct stack_place candidate(struct tracker *tracker, uint64_t address, size_t index)
{
    size_t open = tracker->open.segments.count;
    struct parked_stack *parked;

    if (index < open)
        return open_place(tracker, open - 1 - index);
    parked = index == open ? map_at_or_below(&tracker->image->parked, address)
                           : map_at_or_above(&tracker->image->parked, address + 1);
    return parked ? (struct stack_place){parked->frames, parked->count, 0, parked}
                  : (struct stack_place){0};
}

static size_t candidate_count(const struct tracker *tracker)
{
    return tracker->open.segments.count + 2;
}

/* The lower, the likelier that `address` is on this stack. */
static uint64_t distance_to(struct stack_place place, uint64_t address, struct stack_range declared)
{
    uint64_t innermost = place.frames[place.count - 1].slot;

    if (range_has(declared, innermost))
        return 0;
    /* Stacks given to makecontext may lie nearer to each other than any guess allows. */
    if (place.parked && declared.high)
        return ELSEWHERE;
    /* Far above the next frame down is the inside of a frame: a stack carved out of this one. */
    if (address >= innermost)
        return address - place.frames[frames_at_or_above(place, address + 1)].slot <= NEAR_BYTES
                   ? 1
                   : ELSEWHERE;
    if (declared.high || innermost - address > (place.parked ? NEAR_BYTES : FAR_BYTES))
        return ELSEWHERE;
    return innermost - address;
}

/* The nearest stack wins, and of equals the innermost, as candidates come in that order. */
struct stack_place locate_stack(struct tracker *tracker, uint64_t address, bool jumped)
{
    struct stack_range declared = range_has(tracker->signal_stack, address)
                                      ? tracker->signal_stack
                                      : image_declared_stack(tracker->image, address);
    uint64_t least = ELSEWHERE;
    struct stack_place best = {0};

    for (size_t i = 0; i < candidate_count(tracker) && least; i++) {
        struct stack_place place = candidate(tracker, address, i);
        uint64_t found = place.count ? distance_to(place, address, declared) : ELSEWHERE;

        if (found < least) {
            least = found;
            best = place;
        }
    }
    /* The thread's own stack is known, so a frame of any size fits there. */
    if (!best.count && !declared.high && range_has(tracker->own_stack, address) &&
        tracker->open.segments.count && tracker->open.segments.items[0].kind == STACK_OWN) {
        struct stack_place own = open_place(tracker, 0);

        if (jumped || address < own.frames[own.count - 1].slot)
            best = own;
    }
    return best;
}

/* The depth of the call that ends, or 0. Inlined and tail calls share their caller's slot. */
static size_t match_call(struct stack_place place, uint32_t kind, uint32_t function,
                         uint64_t address)
{
    size_t nearest = frames_at_or_above(place, address);

    for (size_t depth = nearest; depth; depth--) {
        const struct stack_frame *frame = &place.frames[depth - 1];

        if (frame->slot != (kind == RECORD_EXIT_PAIRED ? place.frames[nearest - 1].slot : address))
            break;
        if (kind == RECORD_UNWIND ? !frame->is_paired : frame->function == function)
            return depth;
    }
    /* An exit hook's return address is where that of a call was which an exception has ended. */
    if (kind == RECORD_EXIT_PAIRED && nearest && place.frames[nearest - 1].slot == address)
        return match_call(place, kind, function, address + 1);
    return 0;
}

struct stack_place locate_call(struct tracker *tracker, uint32_t kind, uint32_t function,
                               uint64_t address, size_t *depth)
{
    uint64_t least = ELSEWHERE;
    struct stack_place best = {0};

    for (size_t i = 0; i < candidate_count(tracker) && least; i++) {
        struct stack_place place = candidate(tracker, address, i);
        size_t found = place.count ? match_call(place, kind, function, address) : 0;

        if (found && place.frames[found - 1].slot - address < least) {
            least = place.frames[found - 1].slot - address;
            best = place;
            *depth = found;
        }
    }
    return best;
}
