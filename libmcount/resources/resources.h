/*
 * Records what --heap and --locks ask for, around the calls of abi/wrapped.h.
 *
 * Each event has its true stack, so it does not depend on which calls are traced. A *frame* is a
 * probe for a return address, which names the frame of its caller. So one number stands for a whole
 * stack in every process, and any record can be read alone.
 *
 * A wrapped call may be left by an exception, a jump or a cancellation, and the recorder may leave
 * meanwhile. So nothing is kept across it but on the stack.
 */
#ifndef FTR_LIBMCOUNT_RESOURCES_RESOURCES_H
#define FTR_LIBMCOUNT_RESOURCES_RESOURCES_H

#include "arch/contract/wrapping.h"
#include "libmcount/hooks/hooks.h"

#pragma GCC visibility push(hidden)

/* return_addresses.c */
struct known_address {
    uintptr_t address; /* 0 once its library may have been unloaded */
    uint32_t next;     /* in its bucket */
    uint32_t number;
    uint32_t offset;
    uint16_t binary;
    bool permanent;
    struct frame_step step;
};

enum { ADDRESS_BUCKETS = 1 << 14, MOST_ADDRESSES = 1 << 20, RECENT_FRAMES = 1 << 16 };

struct address_table {
    uint32_t unloads; /* that it has followed */
    uint32_t count;
    uint32_t buckets[ADDRESS_BUCKETS];
    uint64_t recent_frames[RECENT_FRAMES];
    LAZY_ARRAY(struct known_address) items;
};
extern struct address_table *address_table;

/* Brings the table up to date with the libraries that are loaded. False without memory. */
bool addresses_refresh(void);
/* Null if it is in no binary, or there is no room. */
const struct known_address *address_learn(uintptr_t address);
/* The frame of a call from there, or 0 if there is no room. `caller` may be 0. */
uint32_t frame_of(uint32_t caller, const struct known_address *known, bool is_callee);

static inline uint32_t *address_bucket(uintptr_t address)
{
    return &address_table->buckets[(address ^ address >> 14) % ADDRESS_BUCKETS];
}

/* Takes no lock: an item is complete before it is linked in, and is never unlinked. */
static inline struct known_address *address_find(uintptr_t address)
{
    for (uint32_t number = shared_load(address_bucket(address)); number;) {
        struct known_address *known = lazy_item(&address_table->items, number);

        if (shared_load(&known->address) == address)
            return known;
        number = known->next;
    }
    return NULL;
}

/* stack_walk.c */
#define INSIDE_ALLOCATOR UINT32_MAX

/*
 * The frame of a call of the function at `callee`, or 0. `link` has the caller's frame pointer, and
 * then the return address. For an allocation, it gives INSIDE_ALLOCATOR if that is another's work.
 */
uint32_t stack_walk(const uintptr_t *link, const void *callee, bool is_allocation);

/* heap.c */
void wrap_allocator(struct wrapped_call *call, const struct wrapped_function *function);

/* locks.c */
void wrap_lock_function(struct wrapped_call *call, const struct wrapped_function *function);
/* In place of libc's syscall(SYS_futex, ...). */
long watched_futex(long number, void *address, long operation, long count, long other_count,
                   long other_address, long mask);

static inline bool resources_are_recorded(void)
{
    /* With no hook running, nothing else would notice that tracing is to be switched on. */
    if (ftr_is_off && runtime.phase == PHASE_RECORDING && !is_helper())
        follow_changes();
    return !ftr_is_off && runtime.phase == PHASE_RECORDING && !is_helper();
}

/* A value of 0 takes no room. */
static inline void record_resource(enum resource_event_kind kind, unsigned detail, uint32_t frame,
                                   uintptr_t address, uint64_t value)
{
    uint32_t tag = record_tag(record_kind_of(kind, detail), frame);

    if (value) {
        struct number_payload payload = {{.tag = record_tag(RECORD_DATA, RECORD_SIZE)},
                                         {PART_NUMBER, .size = sizeof value},
                                         value};

        ftr_record_with(tag, address, &payload.head, sizeof payload);
    } else {
        ftr_record(tag, address);
    }
}

#pragma GCC visibility pop

#endif
