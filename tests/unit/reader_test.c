/* Every order and every pass gives the same events, whether a filter runs in it or was cached. */
#include "tests/support/unit.h"

#include "tests/support/memory_trace.h"
#include "utils/filter/read_filter.h"

enum { THREADS = 3, FUNCTIONS = 5, DEEPEST = 8, EVENTS = 4 * THREADS * MAX_BLOCK_EVENTS };

/* The last thread makes only outermost calls of no length, so that -t leaves nothing of it. */
static bytes_t random_trace(void)
{
    struct call_encoder threads[THREADS + 1];
    struct trace_writer writer;
    uint64_t seed = 1, ns = 1;

    memory_writer_init(&writer);
    trace_writer_add_module(&writer, (struct module_entry){0});
    trace_writer_add(&writer, ENTRY_HOOK_COST,
                     &(struct hook_cost){FUNCTION_PG, .inside_ps = 2500, .outside_ps = 3300});
    for (uint32_t i = 0; i < FUNCTIONS; i++)
        trace_writer_add_function(&writer,
                                  (struct function_entry){.address = i, .kind = FUNCTION_PG});
    for (uint32_t i = 0; i <= THREADS; i++)
        encoder_init(&threads[i], &writer,
                     trace_writer_add_thread(&writer, (struct thread_entry){.tid = 1 + i}));
    encoder_enter(&threads[THREADS], ns, 0);
    encoder_leave(&threads[THREADS], ns, CALL_RETURNED);
    for (int i = 0; i < EVENTS; i++) {
        struct call_encoder *thread = &threads[random_below(&seed, THREADS)];

        ns += 1 + random_below(&seed, 20);
        if (random_below(&seed, DEEPEST) >= thread->stack.calls.count)
            encoder_enter(thread, ns, random_below(&seed, FUNCTIONS));
        else
            encoder_leave(thread, ns, CALL_RETURNED);
        if (!random_below(&seed, EVENTS / 40))
            encoder_flush(thread);
    }
    for (uint32_t i = 0; i <= THREADS; i++)
        encoder_deinit(&threads[i]);
    return memory_writer_finish(&writer);
}

static void open_trace(struct trace *trace, const struct timing *timing)
{
    bytes_t file = random_trace();
    struct error error;

    assert_true(memory_trace_open_through(trace, file.items, file.count, timing, &error));
    array_free(&file);
}

/* Keeps each thread's events in their order. */
static events_t by_thread(events_t events)
{
    events_t sorted = {0};

    for (uint32_t thread = 0; thread <= THREADS; thread++)
        array_for_each(event, &events)
            if (event->thread == thread)
                array_add(&sorted, *event);
    array_free(&events);
    return sorted;
}

/* Frees both. */
static void assert_same_events(events_t found, events_t expected)
{
    assert_true(expected.count > MAX_BLOCK_EVENTS);
    assert_int_equal(found.count, expected.count);
    assert_memory_equal(found.items, expected.items, found.count * sizeof *found.items);
    array_free(&found);
    array_free(&expected);
}

TEST(every_order_has_the_same_events)
{
    struct trace trace;
    events_t in_time;

    open_trace(&trace, NULL);
    in_time = read_events(&trace, IN_TIME_ORDER);
    for (size_t i = 1; i < in_time.count; i++)
        assert_true(in_time.items[i - 1].time_ns <= in_time.items[i].time_ns);
    assert_same_events(by_thread(in_time), by_thread(read_events(&trace, IN_FILE_ORDER)));
    assert_same_events(by_thread(read_events(&trace, IN_THREAD_ORDER)),
                       by_thread(read_events(&trace, IN_FILE_ORDER)));
    trace_close(&trace);
}

TEST(an_event_has_its_stack)
{
    uint32_t stacks[THREADS + 1][DEEPEST] = {0};
    struct reader reader;
    struct trace trace;
    size_t deepest = 0;

    open_trace(&trace, &(struct timing){.start = {BOUND_ABSOLUTE, .ns = 5000000}});
    reader = reader_open(&trace, IN_TIME_ORDER, 0, NULL);
    for (struct call_event event = {0}; reader_next(&reader, &event);) {
        if (event.kind == EVENT_ENTER)
            stacks[event.thread][event.depth] = event.call->function;
        for (size_t up = 0; up <= event.depth; up++)
            assert_int_equal((event.call - up)->function, stacks[event.thread][event.depth - up]);
        deepest = MAX(deepest, event.depth);
    }
    assert_int_equal(deepest, DEEPEST - 1);
    reader_close(&reader);
    trace_close(&trace);
}

TEST(a_pass_does_not_change_the_next)
{
    struct trace trace;

    open_trace(&trace, &(struct timing){.compensate = true});
    /* So that compensation's debts are carried from block to block. */
    trace.calls_size = 0;
    assert_same_events(read_events(&trace, IN_TIME_ORDER), read_events(&trace, IN_TIME_ORDER));
    trace_close(&trace);
}

TEST(a_filter_that_runs_in_each_pass_gives_what_its_cache_does)
{
    const struct timing timings[] = {
        {.compensate = true},
        {{BOUND_ABSOLUTE, .ns = 3000000}, .end = {BOUND_ABSOLUTE, .ns = 9000000}}};

    for (size_t i = 0; i < COUNT_OF(timings); i++) {
        struct filters filters = {.least_ns = 30, .depth = 6};
        struct trace cached, running;

        open_trace(&cached, &timings[i]);
        open_trace(&running, &timings[i]);
        trace_add_filter(&cached, &filters, &(struct muted_set){0}, FILTER_CACHE_BYTES);
        trace_add_filter(&running, &filters, &(struct muted_set){0}, 0);
        assert_true(cached.filter->is_cached && !running.filter->is_cached);
        for (uint32_t thread = 0; thread <= THREADS; thread++)
            assert_int_equal(running.threads.items[thread].is_hidden, thread == THREADS);
        for (enum event_order order = IN_FILE_ORDER; order <= IN_THREAD_ORDER; order++)
            assert_same_events(read_events(&running, order), read_events(&cached, order));
        trace_close(&cached);
        trace_close(&running);
    }
}

TEST(a_filter_copies_a_deep_stack_only_now_and_then)
{
    enum { DEPTH = MAX_BLOCK_EVENTS / 2, CALLS = 4 * MAX_BLOCK_EVENTS };
    struct filters filters = {.depth = 2 * DEPTH};
    struct call_encoder thread;
    struct trace_writer writer;
    struct trace trace;
    struct error error;
    events_t whole;
    bytes_t file;

    memory_writer_init(&writer);
    trace_writer_add_module(&writer, (struct module_entry){0});
    trace_writer_add_function(&writer, (struct function_entry){0});
    encoder_init(&thread, &writer, trace_writer_add_thread(&writer, (struct thread_entry){0}));
    for (uint64_t ns = 0; ns < DEPTH + CALLS; ns++) {
        encoder_enter(&thread, ns, 0);
        if (ns >= DEPTH)
            encoder_leave(&thread, ns, CALL_RETURNED);
    }
    encoder_deinit(&thread);
    file = memory_writer_finish(&writer);
    assert_true(memory_trace_open(&trace, file.items, file.count, &error));
    whole = read_events(&trace, IN_FILE_ORDER);
    trace_add_filter(&trace, &filters, &(struct muted_set){0}, FILTER_CACHE_BYTES);
    assert_in_range(trace.filter->cache.blocks.count, 1, 2);
    assert_same_events(read_events(&trace, IN_FILE_ORDER), whole);
    trace_close(&trace);
    array_free(&file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_order_has_the_same_events),
        cmocka_unit_test(an_event_has_its_stack),
        cmocka_unit_test(a_pass_does_not_change_the_next),
        cmocka_unit_test(a_filter_that_runs_in_each_pass_gives_what_its_cache_does),
        cmocka_unit_test(a_filter_copies_a_deep_stack_only_now_and_then),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
