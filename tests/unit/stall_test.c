/* A thread that loses its CPU inside the runtime has not been waiting for the recorder. */
#include "tests/support/unit.h"

#include <unistd.h>

#include "tests/support/memory_trace.h"
#include "tests/support/plain_pool.h"
#include "utils/base/units.h"

enum { SLOT = 64, OFF_CPU_US = 50000 };

/* What is taken from a call by a stall that is all time off the CPU, but for `own_us`. */
static uint64_t uncharged_by_stall(enum mode mode, uint64_t own_us, uint64_t *off_cpu_ns)
{
    struct kernel_functions functions = {0};
    struct mode_frame frame = {.mode = mode, .ended = true};
    struct plain_pool plain;
    struct stream *stream;
    struct trace trace;
    struct error error;
    uint64_t uncharged_ns, end_ns;
    events_t events;
    bytes_t file;

    plain_pool_init(&plain);
    plain_pool_record(&plain, 0, RECORD_ENTER, 1, plain_stack_top(0) - SLOT);
    drain_round(&plain.recorder->drain, false);
    stream = plain.recorder->streams.all.items[0];
    usleep(OFF_CPU_US + own_us);
    plain_pool_record(&plain, 0, RECORD_STALL, 0, (OFF_CPU_US + own_us) * NS_PER_US);
    end_ns = record_ticks_since(
        &((struct chunk *)pool_chunk(plain.pool, plain.threads[0].chunk))->records[1],
        stream->last_ns);
    end_ns += stream->last_ns - own_us * NS_PER_US / 2;
    frame.start_ns = end_ns - OFF_CPU_US * NS_PER_US;
    off_cpu_enter(&stream->off_cpu, &frame, 1, kernel_function_of(&functions, &frame));
    off_cpu_leave(&stream->off_cpu, &frame, 1, end_ns);
    plain_pool_record(&plain, 0, RECORD_EXIT, 1, plain_stack_top(0) - SLOT);

    file = plain_pool_finish(&plain);
    assert_true(memory_trace_open(&trace, file.items, file.count, &error));
    events = read_events(&trace, IN_THREAD_ORDER);
    *off_cpu_ns = 0;
    array_for_each(event, &events)
        if (event->kind == EVENT_LEAVE && event->depth)
            *off_cpu_ns += event->total_ns;
    uncharged_ns =
        array_last(&events)->time_ns - events.items->time_ns - array_last(&events)->total_ns;
    array_free(&events);
    array_free(&file);
    trace_close(&trace);
    kernel_functions_deinit(&functions);
    return uncharged_ns;
}

TEST(only_brief_work_gives_up_its_preemption)
{
    uint64_t off_cpu_ns;

    assert_int_equal(uncharged_by_stall(MODE_PREEMPTED, 100, &off_cpu_ns), 100 * NS_PER_US);
    assert_int_equal(off_cpu_ns, OFF_CPU_US * NS_PER_US);
    assert_int_equal(uncharged_by_stall(MODE_ASLEEP, 100, &off_cpu_ns),
                     (OFF_CPU_US + 100) * NS_PER_US);
    assert_int_equal(off_cpu_ns, 0);
    assert_int_equal(uncharged_by_stall(MODE_PREEMPTED, 5000, &off_cpu_ns),
                     (OFF_CPU_US + 5000) * NS_PER_US);
    assert_int_equal(off_cpu_ns, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_brief_work_gives_up_its_preemption)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
