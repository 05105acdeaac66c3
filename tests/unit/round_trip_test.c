/* What the encoder is given is what the decoder gives back. */
#include "tests/support/unit.h"

#include "tests/support/memory_trace.h"

struct trip {
    struct trace_writer writer;
    struct call_encoder encoder;
    uint64_t now_ns;
    events_t open;
    events_t expected;
};

static void trip_init(struct trip *trip, uint32_t functions)
{
    *trip = (struct trip){0};
    memory_writer_init(&trip->writer);
    trace_writer_add_module(&trip->writer, (struct module_entry){0});
    for (uint32_t i = 0; i < functions; i++)
        trace_writer_add_function(&trip->writer, (struct function_entry){.address = i});
    encoder_init(&trip->encoder, &trip->writer,
                 trace_writer_add_thread(&trip->writer, (struct thread_entry){0}));
}

static void enter(struct trip *trip, uint64_t step_ns, uint32_t function)
{
    struct kept_event event = {.kind = EVENT_ENTER,
                               .function = function,
                               .depth = trip->open.count,
                               .time_ns = trip->now_ns += step_ns};

    encoder_enter(&trip->encoder, event.time_ns, function);
    array_add(&trip->open, event);
    array_add(&trip->expected, event);
}

static void leave(struct trip *trip, uint64_t step_ns)
{
    struct kept_event event = trip->open.items[--trip->open.count];

    trip->now_ns += step_ns;
    event.kind = EVENT_LEAVE;
    event.total_ns = trip->now_ns - event.time_ns;
    event.time_ns = trip->now_ns;
    encoder_leave(&trip->encoder, event.time_ns, CALL_RETURNED);
    array_add(&trip->expected, event);
}

static void trip_check(struct trip *trip)
{
    struct trace trace;
    struct error error;
    events_t events;
    bytes_t file;

    while (trip->open.count)
        leave(trip, 1);
    encoder_deinit(&trip->encoder);
    assert_int_equal(2 * trip->writer.calls, trip->expected.count);
    file = memory_writer_finish(&trip->writer);
    assert_true(memory_trace_open(&trace, file.items, file.count, &error));
    events = read_events(&trace, IN_THREAD_ORDER);
    assert_true(trace_is_complete(&trace));
    assert_int_equal(events.count, trip->expected.count);
    array_for_each(event, &events) {
        const struct kept_event *expected = &trip->expected.items[event - events.items];

        assert_int_equal(event->kind, expected->kind);
        assert_int_equal(event->function, expected->function);
        assert_int_equal(event->depth, expected->depth);
        assert_int_equal(event->time_ns, expected->time_ns);
        if (event->kind == EVENT_LEAVE)
            assert_int_equal(event->total_ns, expected->total_ns);
    }
    trace_close(&trace);
    array_free(&events);
    array_free(&file);
    array_free(&trip->open);
    array_free(&trip->expected);
}

TEST(more_functions_than_an_operation_holds)
{
    const uint32_t functions = 70000;
    struct trip trip;

    trip_init(&trip, functions);
    enter(&trip, 0, functions - 1);
    for (uint32_t function = 0; function < functions; function++) {
        enter(&trip, function % 300, function);
        leave(&trip, 1);
    }
    trip_check(&trip);
}

TEST(steps_of_every_length)
{
    struct trip trip;

    trip_init(&trip, 1);
    for (int shift = 0; shift < 60; shift++) {
        enter(&trip, (UINT64_C(1) << shift) - 1, 0);
        enter(&trip, STEP_ESCAPE - 1, 0);
        leave(&trip, UINT64_C(1) << shift);
        if (shift % 7 == 0)
            encoder_flush(&trip.encoder);
    }
    trip_check(&trip);
}

TEST(stack_deeper_than_a_block)
{
    struct trip trip;

    trip_init(&trip, 3);
    for (uint32_t depth = 0; depth < MAX_BLOCK_EVENTS + 1000; depth++)
        enter(&trip, 2, depth % 3);
    trip_check(&trip);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(more_functions_than_an_operation_holds),
        cmocka_unit_test(steps_of_every_length),
        cmocka_unit_test(stack_deeper_than_a_block),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
