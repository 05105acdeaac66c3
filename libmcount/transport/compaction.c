/*
 * Copies a ring's chunk without the finished calls that -t or -C would leave out.
 *
 * An entry is *deferred* until something shows that it must stay. If its exit comes first, and soon
 * enough, both go, and only their cost is kept for compensation. Whatever is not plain nesting on
 * the thread's own stack stays, with the calls around it: the recorder's filter has the last word.
 */
#include "libmcount/abi/ring.h"
#include "libmcount/transport/transport.h"

/* Sums over all that has been left out so far. */
struct left_out {
    uint64_t hooks;
    uint64_t paused_ticks;
};

/* Places in the source: a record, and the start of its payload if it has one. */
struct source_record {
    uint32_t first;
    uint32_t last;
};

struct open_entry {
    uint64_t slot;
    struct source_record place;
    struct left_out before;
};

/* The stack is in the last quarter of the new chunk. A copy that reaches that has gained little. */
enum {
    STACK_SIZE = LARGE_CHUNK_SIZE / 4,
    MOST_OPEN = STACK_SIZE / sizeof(struct open_entry),
    MOST_KEPT = (LARGE_CHUNK_SIZE - STACK_SIZE - sizeof(struct chunk)) / RECORD_SIZE,
};

struct compaction {
    const struct record *source;
    uint32_t size;
    uint32_t fresh; /* the first that the thread has added since the source was opened */
    uint64_t limit_ticks;
    const struct stream_origin *origin;
    struct record *kept;
    uint32_t kept_count;
    struct open_entry *stack;
    uint32_t depth;
    uint32_t decided; /* the entries from here on are deferred */
    struct left_out left_out;
    struct left_out written;
    uint32_t stepping_until; /* no stretch is skipped before this */
    bool follows_hint;       /* which can be about the call after it */
    bool has_failed;
};

static void put(struct compaction *work, struct record record)
{
    if (work->kept_count == MOST_KEPT)
        work->has_failed = true;
    else
        work->kept[work->kept_count++] = record;
}

/* The source's record before `next` is the last that was left out. */
static void put_left_out(struct compaction *work, struct left_out sums, uint32_t next)
{
    uint64_t paused_ticks = sums.paused_ticks - work->written.paused_ticks;
    uint64_t hooks = sums.hooks - work->written.hooks;

    if (!(hooks || paused_ticks) || !next || !work->kept_count)
        return;
    if (paused_ticks)
        put(work, record_make(record_ticks_since(&work->kept[work->kept_count - 1], 0),
                              paused_ticks, record_tag(RECORD_LEFT_OUT, LEFT_OUT_PAUSES)));
    put(work, record_make(record_ticks_since(&work->source[next - 1], 0), hooks,
                          record_tag(RECORD_LEFT_OUT, LEFT_OUT_HOOKS)));
    work->written = sums;
}

/* The stack is in the pool, so a place that has been on it may be a stray write of the program's.
 */
static bool is_sound(const struct compaction *work, struct source_record place)
{
    return place.first <= place.last && place.last < work->size;
}

static void put_from_source(struct compaction *work, struct source_record place,
                            struct left_out before)
{
    work->has_failed |= !is_sound(work, place);
    if (work->has_failed)
        return;
    put_left_out(work, before, place.first);
    for (uint32_t i = place.first; i <= place.last; i++)
        put(work, work->source[i]);
}

static void keep_deferred(struct compaction *work)
{
    for (; work->decided < work->depth; work->decided++)
        put_from_source(work, work->stack[work->decided].place, work->stack[work->decided].before);
}

static inline uint64_t innermost_slot(const struct compaction *work)
{
    return work->depth ? work->stack[work->depth - 1].slot : UINT64_MAX;
}

static inline void push(struct compaction *work, uint64_t value, struct source_record place)
{
    uint64_t slot = slot_inside(innermost_slot(work), value, work->origin->stack_high);

    if (work->depth == MOST_OPEN)
        work->has_failed = true;
    else
        work->stack[work->depth++] = (struct open_entry){slot, place, work->left_out};
}

static void keep(struct compaction *work, struct source_record place, bool is_on_own_stack)
{
    uint32_t kind = (uint8_t)work->source[place.last].tag;
    uint64_t slot = record_value(&work->source[place.last]);

    keep_deferred(work);
    put_from_source(work, place, work->left_out);
    if (record_forgets_calls(kind))
        work->depth = 0;
    if (kind <= RECORD_JUMP && is_on_own_stack) {
        while (work->depth && innermost_slot(work) < lowest_alive_after(kind, slot))
            work->depth--;
        if (record_enters(kind))
            push(work, slot, place);
        else if (kind == RECORD_EXIT_PAIRED && work->depth)
            work->depth--;
    }
    work->decided = work->depth;
}

static inline bool is_wanted(uint32_t probe)
{
    const unsigned char *program;

    return runtime.settings.has_wanted_calls && pool_plan_word(probe) >= PLAN_ALIGNMENT &&
           pool_plan(probe, &program).actions & ACTION_WANTED;
}

/* An entry that shows other calls to be over must stay, or they would seem to last longer. */
static inline bool can_defer(const struct compaction *work, uint32_t tag, uint64_t slot)
{
    uint32_t kind = (uint8_t)tag;

    return record_enters(kind) && innermost_slot(work) >= lowest_alive_after(kind, slot) &&
           !is_wanted(tag >> RECORD_DETAIL_SHIFT);
}

/* The time in which its payload was gathered, where the runtime has timed that. */
static inline uint64_t pause_of(const struct compaction *work, struct source_record place)
{
    const struct record *data = &work->source[place.first];

    if (place.first == place.last || !record_value(data))
        return 0;
    return record_ticks_since(&work->source[place.last], record_ticks_since(data, 0));
}

/* Whether the exit ends just deferred calls, all short: one, or a chain of tail calls. */
static inline bool leave_out(struct compaction *work, struct source_record place)
{
    const struct record *exit = &work->source[place.last];
    uint64_t slot = record_value(exit), paused_ticks = pause_of(work, place);
    bool is_paired = (uint8_t)exit->tag == RECORD_EXIT_PAIRED;

    for (uint32_t depth = work->depth; depth-- > work->decided;) {
        struct open_entry open = work->stack[depth];
        const struct record *entry =
            is_sound(work, open.place) ? &work->source[open.place.last] : NULL;
        uint32_t kind = entry ? (uint8_t)entry->tag : 0;

        if (is_paired ? kind != RECORD_ENTER_PAIRED || open.slot < slot ||
                            !pool_probes_share_function(entry->tag >> RECORD_DETAIL_SHIFT,
                                                        exit->tag >> RECORD_DETAIL_SHIFT)
                      : (kind != RECORD_ENTER && kind != RECORD_ENTER_TAIL) || open.slot != slot)
            return false;
        paused_ticks += pause_of(work, open.place);
        if (kind == RECORD_ENTER_TAIL)
            continue;
        if ((uint64_t)record_ticks_since(exit, record_ticks_since(entry, 0)) >= work->limit_ticks)
            return false;
        work->left_out.hooks += work->depth - depth + 1;
        work->left_out.paused_ticks += paused_ticks;
        work->depth = depth;
        return true;
    }
    return false;
}

/* Defers the `open` calls that the stretch has left open. False if their slots tell otherwise. */
static bool defer_open_calls(struct compaction *work, uint32_t first, uint32_t end, uint32_t open)
{
    uint32_t count = 0, room = MOST_OPEN - work->depth;
    uint64_t lowest_alive = 0;

    /* They are found from the innermost outwards, and wait at the far end of the stack. */
    for (uint32_t i = end; open && i-- > first;) {
        uint32_t kind = (uint8_t)work->source[i].tag;
        uint64_t slot = record_value(&work->source[i]);

        if (__builtin_expect(slot < lowest_alive, 1))
            continue;
        lowest_alive = lowest_alive_after(kind, slot);
        if (kind == RECORD_EXIT)
            continue;
        if (count == room)
            return false;
        work->stack[MOST_OPEN - ++count] = (struct open_entry){slot, {i, i}, work->left_out};
        open -= kind == RECORD_ENTER;
    }
    if (open)
        return false;
    for (uint32_t i = 0; i < count; i++) {
        struct open_entry entry = work->stack[MOST_OPEN - count + i];

        entry.before.hooks += entry.place.first - first - i;
        work->stack[work->depth++] = entry;
    }
    work->left_out.hooks += end - first - count;
    return true;
}

/*
 * In a stretch of plain calls that is shorter than the limit, every call that is finished can go.
 * That needs no matching of exits to entries, whose branches the processor cannot predict.
 * Returns where the stretch ends.
 */
static uint32_t skip_stretch(struct compaction *work, uint32_t first)
{
    const uint64_t low = work->origin->stack_low, limit_ticks = work->limit_ticks;
    const uint64_t room = (work->depth ? innermost_slot(work) : work->origin->stack_high) - low;
    const uint64_t start_ticks = record_ticks_since(&work->source[first], 0);
    const struct record *next = work->source + first, *last = work->source + work->size;
    const bool has_wanted_calls = runtime.settings.has_wanted_calls;
    uint32_t open = 0, end;

    for (; next < last; next++) {
        uint32_t tag = next->tag, kind = (uint8_t)tag;

        if (kind - RECORD_ENTER > RECORD_EXIT - RECORD_ENTER || record_value(next) - low >= room ||
            (uint64_t)record_ticks_since(next, start_ticks) >= limit_ticks ||
            2 * open < kind - RECORD_ENTER ||
            (has_wanted_calls && is_wanted(tag >> RECORD_DETAIL_SHIFT)))
            break;
        /* One more for an entry, the same for a tail call, and one less for an exit. */
        open += RECORD_ENTER_TAIL - kind;
    }
    end = next - work->source;
    if (defer_open_calls(work, first, end, open))
        return end;
    work->stepping_until = end;
    return first;
}

/* Takes one record, with its payload, and returns the place of the next. */
static uint32_t step(struct compaction *work, uint32_t first)
{
    struct source_record place = {first, first};
    uint32_t tag = work->source[first].tag, kind;
    uint64_t value;
    bool is_own, is_call;

    if ((uint8_t)tag == RECORD_DATA) {
        place.last += record_length(&work->source[first]);
        work->has_failed |= place.last >= work->size;
        if (work->has_failed)
            return first;
        tag = work->source[place.last].tag;
    }
    kind = (uint8_t)tag;
    value = record_value(&work->source[place.last]);
    is_own = value - work->origin->stack_low < work->origin->stack_high - work->origin->stack_low;
    is_call = record_is_call(kind) && is_own;
    if (is_call && !work->follows_hint) {
        if (can_defer(work, tag, value))
            push(work, value, place);
        else if (record_enters(kind) || !leave_out(work, place))
            keep(work, place, true);
    } else if (kind == RECORD_LEFT_OUT) {
        *(tag >> RECORD_DETAIL_SHIFT == LEFT_OUT_HOOKS ? &work->left_out.hooks
                                                       : &work->left_out.paused_ticks) += value;
    } else if (kind == RECORD_STALL && first == work->fresh && !work->follows_hint &&
               value < shared_load(&runtime.pool->brief_stall_ticks)) {
        /* The last compaction's own, or else each would keep the calls that it was in. */
        work->left_out.paused_ticks += value;
    } else {
        keep(work, place, is_own);
        work->follows_hint = kind == RECORD_STALL ? work->follows_hint : !is_call;
    }
    return place.last + 1;
}

/* Those that an earlier compaction has kept for good are only copied. */
static void take_settled(struct compaction *work, uint32_t settled)
{
    uint32_t count =
        find_open_calls(work->source, work->source + settled, work->origin, work->kept);

    for (uint32_t i = 0; i < count; i += record_length(&work->kept[i]))
        if (record_enters((uint8_t)work->kept[i].tag))
            push(work, record_value(&work->kept[i]), (struct source_record){0});
    work->decided = work->depth;
    for (uint32_t i = 0; i < settled; i++)
        work->kept[i] = work->source[i];
    work->kept_count = settled;
}

bool chunk_compact(const struct chunk *full, const struct stream_origin *origin, struct chunk *copy)
{
    const uint32_t used = shared_load(&full->used), settled = shared_load(&full->settled);
    struct compaction work = {.source = full->records,
                              .size = (used - sizeof *full) / RECORD_SIZE,
                              .fresh = (full->fresh - sizeof *full) / RECORD_SIZE,
                              .limit_ticks = shared_load(&runtime.pool->short_call_ticks),
                              .origin = origin,
                              .kept = copy->records,
                              .stack = (void *)((char *)copy + LARGE_CHUNK_SIZE - STACK_SIZE),
                              .follows_hint = full->follows_hint};

    if (used < sizeof *full || used > LARGE_CHUNK_SIZE || settled > work.size ||
        settled > MOST_KEPT)
        return false;
    take_settled(&work, settled);
    for (uint32_t next = settled; next < work.size && !work.has_failed;) {
        if ((uint8_t)work.source[next].tag == RECORD_ENTER && !work.follows_hint &&
            next >= work.stepping_until)
            next = skip_stretch(&work, next);
        if (next < work.size)
            next = step(&work, next);
    }
    copy->context = full->context;
    copy->settled = work.kept_count;
    copy->follows_hint = work.follows_hint;
    keep_deferred(&work);
    put_left_out(&work, work.left_out, work.size);
    copy->used = sizeof *copy + work.kept_count * RECORD_SIZE;
    return !work.has_failed;
}
