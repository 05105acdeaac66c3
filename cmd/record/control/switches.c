#include "cmd/record/control/switches.h"

#include "cmd/record/transport/session.h"
#include "libmcount/abi/ring.h"

void switches_init(struct switches *switches, struct pool *pool, const uint8_t *signal_actions,
                   uint32_t trigger_actions)
{
    *switches = (struct switches){pool, signal_actions, trigger_actions & ACTION_FINISH, false};
    for (int signal = 0; signal < SIGNAL_COUNT; signal++)
        switches->may_finish |= signal_actions[signal] & ACTION_FINISH;
}

void switches_take_signal(struct switches *switches, int signal)
{
    if (switches->signal_actions[signal] & ACTION_SNAPSHOT)
        pool_ask_for_snapshot(switches->pool, record_tag(SNAPSHOT_SIGNAL, signal));
    if (switches->signal_actions[signal] & ACTION_FINISH)
        shared_store(&switches->pool->finish_asked, 1);
    wake_recorder(switches->pool);
}

void switches_set_tracing(struct switches *switches, enum tracing tracing)
{
    pool_state_tracing(switches->pool, tracing);
    pool_publish_changes(switches->pool);
}

/* Where nothing can ask, the word was set by a stray write. */
bool switches_finish_is_asked(const struct switches *switches)
{
    return switches->may_finish && shared_load(&switches->pool->finish_asked);
}

void switches_release(struct switches *switches)
{
    /* First, so that the draining thread does not take the next store for damage. */
    shared_store(&switches->is_released, true);
    shared_store(&switches->pool->recorder_alive, 0);
}
