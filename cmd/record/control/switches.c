#include "cmd/record/control/switches.h"

#include <signal.h>
#include <unistd.h>

#include "cmd/record/host/procfs.h"
#include "cmd/record/transport/session.h"
#include "libmcount/abi/ring.h"
#include "utils/base/units.h"

int wake_signal_among(const uint8_t *signal_actions)
{
    for (int signal = 1; signal < SIGNAL_COUNT; signal++)
        if (signal_actions[signal] & (ACTION_TRACE_ON | ACTION_TRACE_OFF))
            return signal;
    return 0;
}

void switches_init(struct switches *switches, struct pool *pool, const uint8_t *signal_actions,
                   uint32_t trigger_actions)
{
    *switches =
        (struct switches){pool, signal_actions, .may_finish = trigger_actions & ACTION_FINISH};
    for (int signal = 0; signal < SIGNAL_COUNT; signal++)
        switches->may_finish |= signal_actions[signal] & ACTION_FINISH;
}

static void switch_all(struct switches *switches, bool on, uint64_t now_ns)
{
    pool_state_tracing(switches->pool, on ? TRACING_ON : TRACING_OFF, 0);
    pool_note_switch(switches->pool, on, now_ns);
}

void switches_start(struct switches *switches, bool on, uint64_t now_ns, uint64_t duration_ns)
{
    if (!on)
        switch_all(switches, false, now_ns);
    switches->passed_on = switches->pool->tracing;
    switches_limit(switches, now_ns, duration_ns);
}

void switches_limit(struct switches *switches, uint64_t now_ns, uint64_t duration_ns)
{
    uint64_t off_ns = MIN(pool_time_off_ns(switches->pool, now_ns), now_ns);

    shared_store(&switches->end_ns, duration_ns ? now_ns - off_ns + duration_ns : 0);
}

void switches_take_signal(struct switches *switches, int signal)
{
    uint8_t actions = switches->signal_actions[signal];

    if (actions & (ACTION_TRACE_ON | ACTION_TRACE_OFF))
        switch_all(switches, actions & ACTION_TRACE_ON, clock_ns(CLOCK_MONOTONIC));
    if (actions & ACTION_SNAPSHOT)
        pool_ask_for_snapshot(switches->pool, record_tag(SNAPSHOT_SIGNAL, signal));
    if (actions & ACTION_FINISH)
        shared_store(&switches->pool->finish_asked, 1);
    wake_recorder(switches->pool);
}

/* Only this thread frees a chunk, so none can become a request meanwhile. */
static void give_notice(struct switches *switches)
{
    struct pool *pool = switches->pool;
    uint32_t ring_end = shared_load(&pool->ring_end);

    for (uint32_t index = 0; index < CHUNKS; index++)
        if (shared_load(&pool->states[index]) == CHUNK_ACTIVE)
            shared_swap(&((struct chunk *)pool_chunk(pool, index))->notice, NOTICE_GIVEN);
    for (uint32_t index = 0; index < MIN(ring_end, switches->ring_space); index++)
        if (shared_load(&pool->ring_taken[index]))
            shared_swap(&ring_chunk(pool, index)->notice, NOTICE_GIVEN);
}

void switches_cut(struct switches *switches)
{
    shared_add(&switches->pool->cuts, 1);
    pool_publish_changes(switches->pool);
    give_notice(switches);
}

void switches_command(struct switches *switches, bool on)
{
    switch_all(switches, on, clock_ns(CLOCK_MONOTONIC));
    shared_store(&switches->passed_on, shared_load(&switches->pool->tracing));
    if (!on)
        switches_cut(switches);
}

static bool wake_process(void *context, int pid)
{
    struct switches *switches = context;
    int signal = wake_signal_among(switches->signal_actions);
    uint8_t *entry = &switches->pool->listeners[pid % MAX_PIDS];
    bool is_sent;

    /* One that has a signal pending will see this switch too. */
    if (pid == tracing_stated_by(shared_load(&switches->passed_on)) ||
        !shared_replace(entry, LISTENING, LISTENING | BEING_WOKEN | WAKE_IS_PENDING))
        return false;
    /* The entry may be a stray write, or that of a process which had this id and was killed. */
    is_sent = process_catches(pid, signal) && kill(pid, signal) == 0;
    __atomic_and_fetch(entry, ~(BEING_WOKEN | (is_sent ? 0 : WAKE_IS_PENDING)), __ATOMIC_SEQ_CST);
    return false;
}

void switches_signal(struct switches *switches, pid_t pid)
{
    if (wake_signal_among(switches->signal_actions))
        wake_process(switches, pid);
}

void switches_pass_on(struct switches *switches)
{
    uint64_t stated = shared_load(&switches->pool->tracing);

    if (stated == switches->passed_on || !wake_signal_among(switches->signal_actions))
        return;
    shared_store(&switches->passed_on, stated);
    process_any_descendant(getpid(), wake_process, switches);
}

uint64_t switches_deadline_ns(const struct switches *switches, uint64_t now_ns)
{
    /* The program can write anything there, but cannot have been off for longer than this. */
    return switches->end_ns
               ? switches->end_ns + MIN(pool_time_off_ns(switches->pool, now_ns), now_ns)
               : UINT64_MAX;
}

void switches_count_as_on(struct switches *switches, uint64_t from_ns, uint64_t to_ns)
{
    uint64_t since_ns = shared_load(&switches->pool->off_since_ns);

    if (switches->end_ns && since_ns && since_ns < to_ns)
        switches->end_ns -= MIN(to_ns - MAX(from_ns, since_ns), switches->end_ns - 1);
}

void switches_finish(struct switches *switches)
{
    pool_state_tracing(switches->pool, TRACING_FINISHED, 0);
    give_notice(switches);
}

/* Where nothing can ask, the word was set by a stray write. */
bool switches_finish_is_asked(const struct switches *switches)
{
    return switches->must_finish ||
           (switches->may_finish && shared_load(&switches->pool->finish_asked));
}

void switches_release(struct switches *switches)
{
    /* First, so that the draining thread does not take the next store for damage. */
    shared_store(&switches->is_released, true);
    shared_store(&switches->pool->recorder_alive, 0);
}
