/* Turns this process's tracing on and off, ends the recording, and asks for snapshots. */
#include "libmcount/abi/ring.h"
#include "libmcount/control/control.h"

bool has_finished;

void control_switch(bool on)
{
    bool turned_off;

    if (runtime.phase != PHASE_RECORDING || on != ftr_is_off)
        return;
    counters_mark(false);
    with_tables_locked() {
        turned_off = !on && !ftr_is_off;
        shared_store(&ftr_is_off, !on || has_finished);
        /* No thread's epoch matches now, so each hook leaves its fast path. */
        if (turned_off)
            shared_swap(&ftr_process.epoch, 0);
    }
    if (turned_off)
        stream_append(0, RECORD_OFF, 0, NULL, 0);
}

static void finish(void)
{
    if (runtime.phase != PHASE_RECORDING || shared_swap(&has_finished, true))
        return;
    control_switch(false);
    shared_store(&runtime.pool->finish_asked, 1);
    pool_ring_doorbell();
    changes_apply();
}

void control_act(uint32_t actions)
{
    if (actions & ACTION_FINISH)
        finish();
    else if (actions & (ACTION_TRACE_ON | ACTION_TRACE_OFF))
        control_switch(!(actions & ACTION_TRACE_OFF));
}

void control_snapshot(enum snapshot_cause cause, uint32_t detail)
{
    if (runtime.phase == PHASE_RECORDING && runtime.settings.ring_chunks &&
        pool_ask_for_snapshot(runtime.pool, record_tag(cause, detail)))
        pool_ring_doorbell();
}
