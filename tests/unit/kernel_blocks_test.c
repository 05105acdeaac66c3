#include "tests/support/unit.h"

#include "cmd/view/dump/event_rows.h"
#include "cmd/view/system/system_tables.h"
#include "tests/support/memory_trace.h"

enum { NAMES = 5 };

struct cast {
    struct kernel_symbols symbols;
    struct kernel_symbol *stack[NAMES];
    struct kernel_thread threads[NAMES];
};

static void cast_init(struct cast *cast)
{
    *cast = (struct cast){0};
    for (uint32_t i = 0; i < NAMES; i++) {
        cast->threads[i] = (struct kernel_thread){.pid = i, .tid = i, .name = {'a' + i}};
        cast->stack[i] = kernel_symbol_add(
            &cast->symbols, (struct kernel_symbol){
                                .name = cast->threads[i].name, .module = "m", .address = -(int)i});
    }
}

static struct kernel_event random_event(struct cast *cast, uint64_t *seed, uint64_t time_ns)
{
    static const int64_t numbers[] = {0, 1, 2, 3, -1, -2, INT64_MIN, INT64_MAX};
    struct kernel_event event = {.time_ns = time_ns, .stack = cast->stack};

    event.kind = 1 + random_below(seed, KERNEL_EVENT_KINDS - 1);
    event.mode = 1 + random_below(seed, STORED_MODES - 1);
    event.flags = random_below(seed, 2 * FLAG_NO_RESULT);
    event.cpu = random_below(seed, 3);
    event.thread = &cast->threads[random_below(seed, NAMES)];
    event.symbol = cast->stack[random_below(seed, NAMES)];
    event.id = numbers[random_below(seed, COUNT_OF(numbers))];
    event.value = numbers[random_below(seed, COUNT_OF(numbers))];
    event.address = numbers[random_below(seed, COUNT_OF(numbers))];
    event.fields = cursor_over("fields", random_below(seed, 7));
    event.stack_size = random_below(seed, NAMES + 1);
    return event;
}

/* Spoils the blocks before their checksums are made, as a faulty writer would. */
static bytes_t random_trace(uint64_t seed, int events, int spoilt_bytes)
{
    struct trace_writer writer;
    struct kernel_writer out;
    struct cast cast;

    cast_init(&cast);
    memory_writer_init(&writer);
    kernel_writer_init(&out, &writer, 0);
    for (int i = 1; i <= events; i++) {
        struct kernel_event event = random_event(&cast, &seed, 10 * i);

        kernel_writer_add(&out, &event);
        if (!spoilt_bytes || i % 50)
            continue;
        for (int spoilt = 0; spoilt < spoilt_bytes; spoilt++) {
            bytes_t *section = &out.sections[random_below(&seed, KERNEL_SECTIONS)];

            if (section->count)
                section->items[random_below(&seed, section->count)] = random_below(&seed, 256);
        }
        kernel_writer_flush(&out);
    }
    kernel_writer_finish(&out, 10 * events + 5);
    kernel_writer_deinit(&out);
    kernel_symbols_deinit(&cast.symbols);
    return memory_writer_finish(&writer);
}

static void assert_same_event(const struct kernel_event *a, const struct kernel_event *b)
{
    assert_true(a->time_ns == b->time_ns && a->kind == b->kind && a->mode == b->mode &&
                a->flags == b->flags && a->cpu == b->cpu && a->id == b->id &&
                a->value == b->value && a->address == b->address);
    assert_int_equal(a->thread->tid, b->thread->tid);
    assert_string_equal(a->thread->name, b->thread->name);
    assert_int_equal(a->symbol->address, b->symbol->address);
    assert_int_equal(a->fields.left, b->fields.left);
    assert_memory_equal(a->fields.next, b->fields.next, a->fields.left);
    assert_int_equal(a->stack_size, b->stack_size);
    for (size_t i = 0; i < a->stack_size; i++)
        assert_string_equal(a->stack[i]->name, b->stack[i]->name);
}

TEST(events_come_back_across_blocks)
{
    const int events = 100000;
    bytes_t file = random_trace(1, events, 0);
    struct kernel_reader reader;
    struct kernel_event event;
    struct error error;
    struct trace trace;
    struct cast cast;
    uint64_t seed = 1;

    cast_init(&cast);
    assert_true(memory_trace_open(&trace, file.items, file.count, &error));
    kernel_reader_init(&reader, &trace);
    assert_true(kernel_reader_next(&reader, &event) && event.kind == KERNEL_START);
    for (int i = 1; i <= events; i++) {
        struct kernel_event written = random_event(&cast, &seed, 10 * i);

        assert_true(kernel_reader_next(&reader, &event));
        assert_same_event(&event, &written);
    }
    assert_true(kernel_reader_next(&reader, &event) && event.kind == KERNEL_STOP);
    assert_int_equal(event.time_ns, 10 * events + 5);
    assert_false(kernel_reader_next(&reader, &event));
    assert_true(reader.block.header.sequence >= 2);
    assert_int_equal(reader.symbols.count, NAMES);
    assert_true(trace_is_complete(&trace));
    kernel_reader_deinit(&reader);
    kernel_symbols_deinit(&cast.symbols);
    trace_close(&trace);
    array_free(&file);
}

static void show_everything(const struct trace *trace, const struct output *output)
{
    static void (*const shows[])(const struct system_view *, const struct system_summary *) = {
        show_cpus, show_threads, show_system_calls, show_handlers, show_devices, show_samples};
    struct named_trace named = name_trace(trace, NAME_SHORT);
    struct filters filters = {0};

    for (enum summary_kind kind = BY_CPU; kind <= BY_SAMPLE; kind++) {
        struct system_summary summary;

        system_summary_init(&summary, trace, (struct summary_request){kind, PER_THREAD, &filters});
        shows[kind](&(struct system_view){.result.output = output}, &summary);
        system_summary_deinit(&summary);
    }
    print_event_rows(output, &named, NAME_SHORT, true);
    named_trace_deinit(&named);
}

TEST(malformed_blocks_are_damage_and_no_more)
{
    struct output output = {.file = fopen("/dev/null", "w")};
    int damaged = 0;

    for (uint64_t seed = 0; seed < 150; seed++) {
        bytes_t file = random_trace(seed, 300, seed % 3);
        struct error error;
        struct trace trace;

        assert_true(memory_trace_open(&trace, file.items, file.count, &error));
        show_everything(&trace, &output);
        assert_true(seed % 3 || trace_is_complete(&trace));
        damaged += !trace_is_complete(&trace);
        trace_close(&trace);
        array_free(&file);
    }
    assert_true(damaged > 50);
    fclose(output.file);
}

TEST(results_have_names)
{
    assert_string_equal(system_call_result(-2).text, "-ENOENT");
    assert_string_equal(system_call_result(-514).text, "-ERESTARTNOHAND");
    assert_string_equal(system_call_result(-4000).text, "-4000");
    assert_string_equal(system_call_result(-4096).text, "-4096");
    assert_string_equal(system_call_result(0x7f0000001000).text, "0x7f0000001000");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_come_back_across_blocks),
        cmocka_unit_test(malformed_blocks_are_damage_and_no_more),
        cmocka_unit_test(results_have_names),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
