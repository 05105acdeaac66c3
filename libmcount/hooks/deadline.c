/* --snapshot-over: times the calls of a few functions here, as the recorder sees none of them. */
#include "libmcount/abi/ring.h"
#include "libmcount/hooks/hooks.h"

__thread uintptr_t ftr_timed_slot;

/* A clock that stands still while the runtime holds the thread up. */
static uint64_t own_ticks(const struct thread *thread)
{
    return pool_ticks() - thread->stalled_ticks;
}

/* The first `count` are still open. */
static void keep_timed(struct thread *thread, uint32_t count)
{
    shared_store(&thread->timed_count, count);
    ftr_timed_slot = count ? thread->timed[count - 1].slot : 0;
}

void deadline_replace(struct thread *thread, const struct timed_call *timed, uint32_t count)
{
    keep_timed(thread, 0);
    for (uint32_t i = 0; i < count; i++)
        thread->timed[i] = timed[i];
    keep_timed(thread, count);
}

static uintptr_t timed_slot_of(const struct hooked_call *call)
{
    return slot_inside(ftr_timed_slot ?: UINTPTR_MAX, (uintptr_t)call->slot, UINTPTR_MAX);
}

void deadline_start(const struct hooked_call *call)
{
    uintptr_t slot = timed_slot_of(call);
    /* Tail calls and inlined ones share their caller's slot. */
    uintptr_t lowest_alive = slot + ((uint8_t)call->tag == RECORD_ENTER);
    struct thread *thread = call->plan.actions & ACTION_TIMED ? thread_obtain() : this_thread;
    struct timed_call timed;
    uint64_t now;
    uint32_t place;

    if (!thread || runtime.phase != PHASE_RECORDING)
        return;
    place = thread->timed_count;
    /* Even a call that is not timed shows which were unwound, and must not end in their stead. */
    while (place && thread->timed[place - 1].slot < lowest_alive)
        place--;
    keep_timed(thread, place);
    if (place == MOST_TIMED || !(call->plan.actions & ACTION_TIMED))
        return;
    now = own_ticks(thread);
    timed = (struct timed_call){slot, now, now + call->plan.limit_ticks,
                                call->tag >> RECORD_DETAIL_SHIFT};
    /* A signal handler may take the place before it is counted, but not after. */
    thread->timed[place] = timed;
    shared_store(&thread->timed_count, place + 1);
    thread->timed[place] = timed;
    ftr_timed_slot = slot;
}

void deadline_check(const struct hooked_call *call)
{
    bool is_paired = (uint8_t)call->tag == RECORD_EXIT_PAIRED;
    uintptr_t slot = timed_slot_of(call);
    struct thread *thread = this_thread;
    uint32_t place;

    if (!thread || (is_paired && !(call->plan.actions & ACTION_TIMED)))
        return;
    place = thread->timed_count;
    while (place && thread->timed[place - 1].slot < slot)
        place--;
    while (place && (is_paired || thread->timed[place - 1].slot == slot)) {
        struct timed_call ended = thread->timed[--place];
        uint64_t now = own_ticks(thread);

        if (!ftr_is_off && now > ended.deadline) {
            pool_note_slow_call(runtime.pool, ended.probe, now - ended.start, pool_ticks());
            control_snapshot(SNAPSHOT_SLOW_CALL, ended.probe);
        }
        if (is_paired)
            break;
    }
    keep_timed(thread, place);
}
