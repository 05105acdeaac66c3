/* Turns this process's tracing on and off, ends the recording, and asks for snapshots. */
#include <signal.h>

#include "libmcount/abi/ring.h"
#include "libmcount/counters.h"

static bool finished;

uint32_t control_pass(void)
{
    if (!shared_load(&ftr_gate.pass) && !ftr_is_off) {
        tables_lock();
        if (!ftr_gate.pass && !ftr_is_off)
            shared_store(&ftr_gate.pass, pool_new_id());
        tables_unlock();
    }
    return shared_load(&ftr_gate.pass);
}

void control_switch(bool on)
{
    struct guard guard;
    bool turned_off;

    if (runtime.phase != PHASE_RECORDING || on != ftr_is_off)
        return;
    counters_mark(false);
    signals_block(&guard);
    tables_lock();
    turned_off = !on && !ftr_is_off;
    shared_store(&ftr_is_off, !on || finished);
    if (turned_off)
        shared_swap(&ftr_gate.pass, 0);
    tables_unlock();
    signals_restore(&guard);
    if (turned_off)
        stream_append(0, RECORD_OFF, 0, NULL, 0);
}

void control_finish(void)
{
    struct guard guard;

    if (runtime.phase != PHASE_RECORDING || shared_swap(&finished, true))
        return;
    control_switch(false);
    shared_store(&runtime.pool->finish_asked, 1);
    pool_ring_doorbell();
    signals_block(&guard);
    sites_mute_all();
    signals_restore(&guard);
}

void control_detach(void)
{
    runtime.phase = PHASE_DETACHED;
    ftr_is_off = true;
    shared_store(&ftr_gate.pass, 0);
}

void control_snapshot(enum snapshot_cause cause, uint32_t detail)
{
    if (runtime.phase == PHASE_RECORDING && runtime.settings.ring_chunks &&
        pool_ask_for_snapshot(runtime.pool, record_tag(cause, detail)))
        pool_ring_doorbell();
}

static void on_signal(int number)
{
    uint32_t actions = runtime.settings.signal_actions[number];

    if (actions & ACTION_FINISH)
        control_finish();
    else if (actions & (ACTION_TRACE_ON | ACTION_TRACE_OFF))
        control_switch(!(actions & ACTION_TRACE_OFF));
    if (actions & ACTION_SNAPSHOT)
        control_snapshot(SNAPSHOT_SIGNAL, number);
}

void control_start(void)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART | SA_ONSTACK};

    if (runtime.settings.ring_chunks && runtime.settings.ring_space &&
        pool_size(&runtime.settings) == runtime.pool_size)
        streams_start_rings();
    ftr_is_off = runtime.settings.starts_off;
    if (ftr_is_off)
        ftr_gate.pass = 0;
    for (int number = 1; number < SIGNAL_COUNT; number++)
        if (runtime.settings.signal_actions[number])
            NEXT(sigaction)(number, &action, NULL);
    ignored_signals_start();
}
