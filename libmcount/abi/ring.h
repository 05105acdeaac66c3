/*
 * --ring. The chunks after the pool stay with their threads, which write over their oldest. The
 * recorder only copies them, and checks afterwards that a chunk is still the one that it was. Each
 * starts with the entries of the calls that are open at that point, and their arguments, so it can
 * be read alone.
 *
 * Under -t or -C, a thread that has filled a chunk goes on in a *compacted* copy of it, which lacks
 * the calls that the filter would leave out. The copy has the same sequence number and the next
 * turn. The original stays readable until the turn after, so a kill or a snapshot always finds one
 * of them. A place that the recorder has noted in a chunk must not move, so it pins the chunk
 * first. A pin that comes too late is of a full chunk, whose end is the copy's `fresh`, and pins
 * the copy.
 */
#ifndef FTR_LIBMCOUNT_ABI_RING_H
#define FTR_LIBMCOUNT_ABI_RING_H

#include "libmcount/abi/counts.h"

enum { MOST_CONTEXT = LARGE_CHUNK_SIZE / 2 / RECORD_SIZE, LONGEST_CHAIN = 256 };

static inline struct chunk *ring_chunk(struct pool *pool, uint32_t index)
{
    return (struct chunk *)((char *)(pool + 1) + (size_t)index * LARGE_CHUNK_SIZE);
}

enum { PIN_OF_PLACE = 1 };

/* Snapshots have all of the chunk. With the turn, a pin that comes too late says nothing false. */
static inline uint32_t pin_of_copied(uint32_t turn)
{
    return turn << 2 | 2;
}

static inline size_t pool_size(const struct pool_settings *settings)
{
    return sizeof(struct pool) + (settings->counts_calls
                                      ? sizeof(struct count_table)
                                      : (size_t)settings->ring_space * LARGE_CHUNK_SIZE);
}

/* False if one is asked for already, which will have this moment too. */
static inline bool pool_ask_for_snapshot(struct pool *pool, uint32_t cause)
{
    for (uint32_t old; !(old = shared_load(&pool->snapshot_asked)) || old == SNAPSHOT_COPYING;)
        if (shared_replace(&pool->snapshot_asked, old, cause))
            return true;
    return false;
}

/* One word has a call's duration, in these units, above its probe. So the greater is the slower. */
enum { SLOW_CALL_UNIT_TICKS = 64 };

static inline void pool_note_slow_call(struct pool *pool, uint32_t probe, uint64_t ticks,
                                       uint64_t end_ticks)
{
    uint64_t call = ticks / SLOW_CALL_UNIT_TICKS * MAX_PROBES + probe;

    for (uint64_t old; (old = shared_load(&pool->slow_call)) < call;)
        if (shared_replace(&pool->slow_call, old, call))
            shared_store(&pool->slow_call_end_ticks, end_ticks);
}

static inline const struct record *chunk_end(const struct chunk *chunk, uint32_t used)
{
    return (const struct record *)((const char *)chunk + used);
}

/* In records, with its payload if it has one. */
static inline uint32_t record_length(const struct record *record)
{
    uint32_t tag = record->tag, size = (tag >> RECORD_DETAIL_SHIFT) % (MAX_PAYLOAD_SIZE + 1);

    return (uint8_t)tag == RECORD_DATA ? 1 + (size + RECORD_SIZE - 1) / RECORD_SIZE : 1;
}

/* It belongs to the record after it, and is copied with that one's entry. */
static inline bool record_is_prefix(uint32_t kind)
{
    return kind == RECORD_DATA || kind == RECORD_PASSED_OVER;
}

static inline bool record_enters(uint32_t kind)
{
    return kind == RECORD_ENTER || kind == RECORD_ENTER_TAIL || kind == RECORD_ENTER_PAIRED;
}

static inline bool record_forgets_calls(uint32_t kind)
{
    return kind == RECORD_LOST || kind == RECORD_RESUME || kind == RECORD_THREAD_EXIT;
}

/* The calls whose slots are below this are over. */
static inline uint64_t lowest_alive_after(uint32_t kind, uint64_t slot)
{
    return slot + (kind == RECORD_ENTER || kind == RECORD_EXIT || kind == RECORD_UNWIND);
}

/* The slot of an entry, inside the call whose slot is `top`: UINT64_MAX for none. */
static inline uint64_t slot_inside(uint64_t top, uint64_t value, uint64_t stack_high)
{
    if (!(value & SLOT_SHARED))
        return value;
    return top < stack_high ? top : stack_high - sizeof top;
}

/*
 * Each of `open` has, in place of its time, where its entry is among the `size` records at `first`,
 * and how many records of payload come before that. This puts those records in their place.
 */
static inline uint32_t fetch_entries(const struct record *first, uint32_t size, struct record *open,
                                     uint32_t count)
{
    uint32_t total = count, place;

    for (uint32_t i = 0; i < count; i++) {
        if (total + open[i].ticks_high > MOST_CONTEXT)
            open[i].ticks_high = 0;
        total += open[i].ticks_high;
    }
    /* From the end, so that none is written over before it is read. */
    for (place = total; count--;) {
        uint32_t entry = open[count].ticks_low, payload = open[count].ticks_high;

        if (entry >= size || payload > entry || payload >= place)
            return 0;
        for (uint32_t i = 0; i <= payload; i++)
            open[--place] = first[entry - i];
    }
    return total;
}

static inline uint32_t follow_open_calls(const struct record *first, const struct record *end,
                                         const struct stream_origin *origin, struct record *open)
{
    const uint64_t low = origin->stack_low, size = origin->stack_high - low;
    uint64_t top = UINT64_MAX; /* the innermost one's slot */
    uint32_t count = 0;

    for (const struct record *next = first, *data = NULL, *after_data = NULL; next < end; next++) {
        uint32_t kind = (uint8_t)next->tag;
        uint64_t slot = record_value(next);

        if (__builtin_expect(kind > RECORD_JUMP, 0)) {
            if (record_is_prefix(kind)) {
                data = next;
                after_data = data + record_length(data);
                next = after_data - 1;
            }
            if (!record_forgets_calls(kind))
                continue;
            count = 0;
            top = UINT64_MAX;
        }
        if (slot - low >= size)
            continue;
        while (top < lowest_alive_after(kind, slot) && count)
            top = --count ? record_value(&open[count - 1]) : UINT64_MAX;
        /* An endless chain of tail calls must not fill the list. */
        if (kind == RECORD_ENTER_TAIL && count > LONGEST_CHAIN &&
            record_value(&open[count - LONGEST_CHAIN]) == slot)
            count--;
        if (record_enters(kind) && count < MOST_CONTEXT) {
            uint64_t payload = next == after_data ? next - data : 0;

            top = slot_inside(top, slot, origin->stack_high);
            open[count++] = record_make(payload << 32 | (next - first), top, kind);
        } else if (kind == RECORD_EXIT_PAIRED && count && count < MOST_CONTEXT &&
                   (uint8_t)open[count - 1].tag == RECORD_ENTER_PAIRED) {
            top = --count ? record_value(&open[count - 1]) : UINT64_MAX;
        }
    }
    return fetch_entries(first, end - first, open, count);
}

/*
 * Seen from the end, nearly every record is below a later one, so this is several times faster. It
 * gives up, with UINT32_MAX, at a deep stack and at what can only be read from the start.
 */
static inline uint32_t recall_open_calls(const struct record *first, const struct record *end,
                                         const struct stream_origin *origin, struct record *open)
{
    const uint64_t low = origin->stack_low, size = origin->stack_high - low;
    uint64_t lowest_alive = 0;
    uint32_t count = 0;

    while (end > first) {
        const struct record *record = --end;
        uint32_t kind = (uint8_t)record->tag;
        uint64_t slot = record_value(record);

        if (__builtin_expect(kind <= RECORD_EXIT && slot < lowest_alive, 1))
            continue;
        if (kind == RECORD_ENTER_PAIRED || kind == RECORD_EXIT_PAIRED || record_is_prefix(kind) ||
            record_forgets_calls(kind) || count == LONGEST_CHAIN)
            return UINT32_MAX;
        if (kind > RECORD_JUMP || slot < lowest_alive || slot - low >= size)
            continue;
        lowest_alive = lowest_alive_after(kind, slot);
        if (record_enters(kind))
            open[LONGEST_CHAIN - ++count] = *record;
    }
    for (uint32_t i = 0; i < count; i++)
        open[i] = open[LONGEST_CHAIN - count + i];
    return count;
}

/*
 * Copies to `open` the entries of the calls on the thread's own stack that are open after these
 * records, each after its payload. Returns how many records that makes: at most MOST_CONTEXT, for
 * the outermost calls.
 */
static inline uint32_t find_open_calls(const struct record *first, const struct record *end,
                                       const struct stream_origin *origin, struct record *open)
{
    uint32_t count = recall_open_calls(first, end, origin, open);

    return count == UINT32_MAX ? follow_open_calls(first, end, origin, open) : count;
}

#endif
