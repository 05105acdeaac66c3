/* The events of --heap and --locks. Traces store these numbers, so none may change its meaning. */
#ifndef FTR_LIBMCOUNT_ABI_RESOURCES_H
#define FTR_LIBMCOUNT_ABI_RESOURCES_H

#include <stdbool.h>
#include <stdint.h>

enum resource_event_kind {
    RESOURCE_GAP = 1,        /* some of the image's events were not recorded before this */
    RESOURCE_THREAD_END = 2, /* the last that is known of it; the value is an enum thread_end */

    HEAP_ALLOCATE = 3, /* the value is the size that was asked for */
    HEAP_FREE = 4,
    HEAP_RESIZE = 5,  /* as a free; the thread's next allocation takes the block's place */
    HEAP_RESTORE = 6, /* that resizing has failed, so the block is as it was */

    LOCK_ACQUIRE = 7,        /* which ends the thread's wait for it, if there is one */
    LOCK_ACQUIRE_SHARED = 8, /* for reading */
    LOCK_RELEASE = 9,        /* of a semaphore, a post by any thread */
    LOCK_WAIT = 10,          /* the value: the holder's or joined tid, a futex's word + 1, or 0 */
    LOCK_GIVE_UP = 11,       /* the wait has ended by a timeout, a signal or an error */
    LOCK_WOKEN = 12,         /* from a condition variable, a futex or a join */
    LOCK_WAKE = 13,          /* the value is how many at most, or 0 for all */
    LOCK_DESTROY = 14,
    LOCK_STALL = 15, /* the thread starts to wait for the recorder; the value is for how long */

    RESOURCE_EVENT_KINDS,
    RESOURCE_IMAGE_END, /* never stored: it follows the last event of an image */
};

enum thread_end {
    THREAD_WAS_CUT_OFF, /* by the end of its process or of the recording */
    THREAD_EXITED,
    THREAD_EXECUTED, /* another program */
};

enum lock_kind {
    LOCK_MUTEX = 1,
    LOCK_RWLOCK = 2,
    LOCK_CONDITION = 3,
    LOCK_SEMAPHORE = 4,
    LOCK_THREAD = 5, /* the address is its pthread_t */
    LOCK_FUTEX = 6,
    LOCK_KINDS,
    LOCK_OF_PROCESSES = 8, /* a flag: the images of one program may share it */
};

/* Number 0 is malloc with its kin, and those of --allocator follow. */
enum { MOST_ALLOCATORS = 16 };

static inline bool is_heap_event(unsigned kind)
{
    return kind >= HEAP_ALLOCATE && kind <= HEAP_RESTORE;
}

#endif
