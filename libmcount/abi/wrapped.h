/*
 * The allocators and lock functions that --heap and --locks *wrap*. Each is patched, so that every
 * caller is seen. Its trampoline goes to the runtime with a description of the function, and the
 * runtime calls the rest of the trampoline, which follows that description.
 */
#ifndef FTR_LIBMCOUNT_ABI_WRAPPED_H
#define FTR_LIBMCOUNT_ABI_WRAPPED_H

#include "libmcount/abi/pool.h"
#include "libmcount/abi/resources.h"

enum wrapped_role {
    WRAP_ALLOCATE = 1,
    WRAP_FREE,
    WRAP_LOCK,
    WRAP_TRY_LOCK,
    WRAP_UNLOCK,
    WRAP_WAIT, /* on a condition variable or a semaphore, or for a thread */
    WRAP_WAKE_ONE,
    WRAP_WAKE_ALL,
    WRAP_DESTROY,
};

enum wrapped_flag {
    WRAP_FOR_READING = 1,
    WRAP_IS_TIMED = 2,
    WRAP_STORES_RESULT = 4, /* through its first argument, and returns 0 */
    WRAP_MAY_USE_STACK = 8, /* for further arguments */
    WRAP_RETURNS_TEXT = 16, /* which gives the size */
};

struct wrapped_function {
    uint64_t address; /* of its patch */
    /* Of WRAP_LOCK: the distance from here to the description of its WRAP_TRY_LOCK, or 0. */
    int32_t attempt;
    uint32_t factor; /* of the size, unless it is 0 */
    uint8_t role;
    uint8_t detail; /* of its events */
    uint8_t flags;
    /* Which of the argument registers has each, from 1; or 0. */
    uint8_t block;
    uint8_t size;
    uint8_t count;
    /* At the top of their registers. */
    uint8_t unused_size_bytes;
    uint8_t unused_count_bytes;
};

/* How to get from a frame to its caller's. The return address is just below the frame's end. */
enum step_kind {
    STEP_NONE,
    STEP_FROM_STACK,   /* the end is at `end` from the stack pointer */
    STEP_FROM_POINTER, /* or from the frame pointer */
    /* The end is stored at `end` from the frame pointer, and the caller's is where that points. */
    STEP_REALIGNED,
};

struct frame_step {
    int32_t end;
    int16_t saved_pointer; /* where the caller's frame pointer is, from the end; 0 if unchanged */
    uint16_t kind;
};

/* REQUEST_STEP, for a return address. */
struct step_request {
    uint32_t binary;
    uint32_t offset;
    struct frame_step step;
};

/* An event's record has the probe of its innermost frame as detail, and its address as value. */
enum { DETAILS_PER_EVENT = 16 };
_Static_assert((HEAP_ALLOCATE + 1) * DETAILS_PER_EVENT == RECORD_RESOURCE &&
                   (LOCK_DESTROY + 2) * DETAILS_PER_EVENT <= UINT8_MAX + 1 &&
                   (int)MOST_ALLOCATORS <= DETAILS_PER_EVENT,
               "every event of the runtime's has a kind of record");

static inline uint32_t record_kind_of(enum resource_event_kind kind, unsigned detail)
{
    return (kind + 1) * DETAILS_PER_EVENT + detail % DETAILS_PER_EVENT;
}

/* An event's value is its payload. */
struct number_payload {
    struct record head;
    struct part_header part;
    uint64_t number;
};

#endif
