/* --snapshot-over: times the calls of a few functions here, as the recorder sees none of them. */
#include "libmcount/runtime.h"

/* Calls nested deeper than this among the timed ones are not timed. */
enum { MOST_TIMED = 16 };

struct timed_call {
    uintptr_t slot;
    uint64_t deadline; /* on the thread's own clock */
    uint32_t probe;
};

static __thread struct timed_call calls[MOST_TIMED];
static __thread uint32_t count;

void deadline_start(const struct hooked_call *call)
{
    uintptr_t slot = (uintptr_t)call->slot;
    /* Tail calls and inlined ones share their caller's slot. */
    uintptr_t lowest_alive = slot + ((uint8_t)call->tag == RECORD_ENTER);
    uint32_t place = count;
    struct timed_call timed;

    /* Even a call that is not timed shows which were unwound, and must not end in their stead. */
    while (place && calls[place - 1].slot < lowest_alive)
        place--;
    count = place;
    if (place == MOST_TIMED || !(call->plan.actions & ACTION_TIMED))
        return;
    timed = (struct timed_call){slot, stream_own_ticks() + call->plan.limit_ticks,
                                call->tag >> RECORD_DETAIL_SHIFT};
    /* A signal handler may take the place before it is counted, but not after. */
    calls[place] = timed;
    shared_store(&count, place + 1);
    calls[place] = timed;
}

void deadline_check(const struct hooked_call *call)
{
    bool is_paired = (uint8_t)call->tag == RECORD_EXIT_PAIRED;
    uintptr_t slot = (uintptr_t)call->slot;
    uint32_t place = count;

    if (is_paired && !(call->plan.actions & ACTION_TIMED))
        return;
    while (place && calls[place - 1].slot < slot)
        place--;
    while (place && (is_paired || calls[place - 1].slot == slot)) {
        struct timed_call ended = calls[--place];

        if (stream_own_ticks() > ended.deadline && !ftr_is_off)
            control_snapshot(SNAPSHOT_SLOW_CALL, ended.probe);
        if (is_paired)
            break;
    }
    count = place;
}
