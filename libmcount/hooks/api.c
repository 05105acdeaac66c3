/* The runtime's end of ftr.h and of --signal. An event of a later release is ignored. */
#include <signal.h>

#define FTR_DISABLE /* only the numbers are wanted */
#include "libmcount/ftr.h"
#include "libmcount/hooks/hooks.h"

enum { LONGEST_NAME = 255 };

static void record_name(uint32_t kind, const char *name, uintptr_t stack_pointer)
{
    struct record records[3 + LONGEST_NAME / RECORD_SIZE];
    struct payload payload = payload_start(records, sizeof records / sizeof *records);
    size_t length = 0;
    volatile char *copy;

    while (name && length < LONGEST_NAME && name[length])
        length++;
    copy = payload_add(&payload, PART_NAME, length);
    for (size_t i = 0; i < length; i++)
        copy[i] = name[i];
    payload_record(&payload, kind, stack_pointer);
}

static void record_event(int event, const char *name, uintptr_t stack_pointer)
{
    if (event == FTR_EVENT_SPAN_BEGIN) {
        record_name(record_tag(RECORD_SPAN, filter_count_span(1)), name, stack_pointer);
    } else if (event == FTR_EVENT_SPAN_END) {
        ftr_record(RECORD_SPAN_END, stack_pointer);
        filter_count_span(-1);
    } else if (event == FTR_EVENT_MARK) {
        filter_count_span(0);
        record_name(RECORD_MARK, name, stack_pointer);
    }
}

EXPORT void ftr_event(int event, const char *name)
{
    uintptr_t stack_pointer = (uintptr_t)__builtin_dwarf_cfa();

    if (runtime.phase != PHASE_RECORDING)
        return;
    follow_changes();
    counters_mark(true);
    if (event == FTR_EVENT_TRACE_ON || event == FTR_EVENT_TRACE_OFF)
        control_switch(event == FTR_EVENT_TRACE_ON);
    else if (event == FTR_EVENT_SNAPSHOT)
        control_snapshot(SNAPSHOT_PROGRAM, 0);
    else if (ftr_is_off)
        return;
    else
        record_event(event, name, stack_pointer);
}

static void on_signal(int number)
{
    uint32_t actions = runtime.settings.signal_actions[number];
    bool is_wake;

    if (runtime.phase != PHASE_RECORDING)
        return;
    /* First, so that a later switch gets a signal of its own. */
    is_wake = listener_take_wake(number);
    follow_changes();
    if (is_wake)
        return;
    if (actions & ACTION_FINISH)
        control_act(ACTION_FINISH);
    else if (actions & (ACTION_TRACE_ON | ACTION_TRACE_OFF))
        control_switch_all(actions & ACTION_TRACE_ON);
    if (actions & ACTION_SNAPSHOT)
        control_snapshot(SNAPSHOT_SIGNAL, number);
}

bool is_control_handler(uintptr_t handler)
{
    return handler == (uintptr_t)on_signal;
}

void watch_control_signals(void)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART | SA_ONSTACK};

    for (int number = 1; number < SIGNAL_COUNT; number++)
        if (runtime.settings.signal_actions[number])
            NEXT(sigaction)(number, &action, NULL);
    listener_start();
}
