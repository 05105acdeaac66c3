#include "tests/support/memory_trace.h"

#include <sys/mman.h>
#include <unistd.h>

void memory_writer_init(struct trace_writer *writer)
{
    trace_writer_init(writer, memfd_create("trace", MFD_CLOEXEC),
                      &(struct run_start){.command = "./app"});
}

bytes_t memory_writer_finish(struct trace_writer *writer)
{
    bytes_t file = {0};

    trace_writer_deinit(writer, &(struct run_end){.outcome = RUN_EXITED});
    array_extend(&file, writer->size);
    if (writer->failure ||
        pread(writer->descriptor, file.items, file.count, 0) != (ssize_t)file.count)
        abort();
    close(writer->descriptor);
    return file;
}

static int file_holding(const void *data, size_t size)
{
    int descriptor = memfd_create("trace", MFD_CLOEXEC);

    if (descriptor < 0 || (size && write(descriptor, data, size) != (ssize_t)size))
        abort();
    return descriptor;
}

bool memory_trace_open(struct trace *trace, const void *data, size_t size, struct error *error)
{
    return memory_trace_open_through(trace, data, size, NULL, error);
}

bool memory_trace_open_through(struct trace *trace, const void *data, size_t size,
                               const struct timing *timing, struct error *error)
{
    return trace_open_descriptor(trace, file_holding(data, size), "trace", timing, error);
}

events_t read_events(const struct trace *trace, enum event_order order)
{
    struct reader reader = reader_open(trace, order, WITH_VALUES | WITH_COUNTERS, NULL);
    events_t events = {0};

    for (struct call_event event = {0}; reader_next(&reader, &event);) {
        bool leaves = event.kind == EVENT_LEAVE;
        struct open_call call =
            leaves || event.kind == EVENT_ENTER ? *event.call : (struct open_call){0};

        array_add(&events,
                  {event.kind, call.origin, leaves ? event.end : CALL_RETURNED, event.thread,
                   call.function, event.depth, event.time_ns, leaves ? event.total_ns : 0});
    }
    reader_close(&reader);
    return events;
}

static void write_turn(struct trace_writer *writer, struct call_encoder *thread, uint64_t turn)
{
    static const char *const symbols[] = {"_ZN3BoxIiE3getEv", "_ZN3BoxIdE3getEv", "init.isra.0",
                                          "_RINvCs1234_3app2idmEB2_", ""};
    uint64_t ns = 1000 * (turn + 1), id = turn + 1;
    uint32_t function = trace_writer_add_function(
        writer, (struct function_entry){.address = 16 * id,
                                        .symbol = symbols[turn % COUNT_OF(symbols)],
                                        .file = "/src/app.c",
                                        .line = id});

    for (int i = 0; i < 20; i++) {
        encoder_enter(thread, ns++, function);
        encoder_leave(thread, ns++, i ? CALL_RETURNED : CALL_UNWOUND);
    }
    encoder_enter(thread, ns++, function);
    encoder_suspend(thread, ns++, id);
    encoder_stall(thread, ns += 10, 5);
    if (turn % 3)
        encoder_resume(thread, ns, function, id, 1);
    else
        encoder_abandon(thread, ns, id, 1);
    encoder_flush(thread);
}

bytes_t sample_trace(void)
{
    struct call_encoder threads[2];
    struct trace_writer writer;

    memory_writer_init(&writer);
    trace_writer_add_module(&writer, (struct module_entry){.path = "/bin/app", .is_program = 1});
    trace_writer_add_function(&writer, (struct function_entry){.symbol = "main"});
    for (uint32_t i = 0; i < COUNT_OF(threads); i++)
        encoder_init(&threads[i], &writer,
                     trace_writer_add_thread(&writer, (struct thread_entry){.tid = 1 + i}));
    encoder_enter(&threads[0], 10, 0);
    encoder_gap(&threads[1], 15, 2);
    encoder_inherit(&threads[1], 20, 0);
    for (uint64_t turn = 0; turn < 8; turn++)
        write_turn(&writer, &threads[turn % COUNT_OF(threads)], turn);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        encoder_deinit(&threads[i]);
    return memory_writer_finish(&writer);
}
