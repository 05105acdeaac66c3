/* Writes the inputs that a fuzzer starts from: make_seeds FUZZER FOLDER */
#include <stdio.h>

#include "tests/support/bare_trace.h"
#include "tests/support/memory_trace.h"
#include "tests/support/plain_pool.h"
#include "tests/support/pool_steps.h"
#include "utils/trace/kernel/writer.h"
#include "utils/trace/resources/writer.h"

static bool save(const char *folder, size_t number, const void *data, size_t size)
{
    AUTO_FREE char *path = format_text("%s/seed-%zu", folder, number);
    FILE *file = fopen(path, "we");
    bool written = file && fwrite(data, 1, size, file) == size;

    if (file && fclose(file) == 0 && written)
        return true;
    perror(path);
    return false;
}

/* A run with hook costs, a call site and time off the CPU. */
static bytes_t scheduled_trace(void)
{
    struct trace_writer writer;
    struct call_encoder thread;

    memory_writer_init(&writer);
    trace_writer_add_module(&writer, (struct module_entry){.path = "/bin/app", .is_program = 1});
    for (uint64_t kind = 0; kind < FUNCTION_KINDS; kind++) {
        trace_writer_add_function(
            &writer, (struct function_entry){.address = 16 * kind,
                                             .symbol = is_off_cpu(kind) ? SCHEDULE_SYMBOL : "work",
                                             .kind = kind});
        if (kind == FUNCTION_PG || kind == FUNCTION_PAIRED)
            trace_writer_add(&writer, ENTRY_HOOK_COST,
                             &(struct hook_cost){kind, 4500, 7500, 2000, 900});
    }
    encoder_init(&thread, &writer,
                 trace_writer_add_thread(&writer, (struct thread_entry){.tid = 1}));
    writer.has_sites = true;
    trace_writer_add(&writer, ENTRY_CALL_SITE,
                     &(struct call_site_entry){0, FUNCTION_PG, 1, false, "app", "work", 0, 9});
    trace_writer_add(&writer, ENTRY_CALL_LINE, &(struct site_entry){.file = "app.c", .line = 4});
    trace_writer_add(&writer, ENTRY_CALL_LINE,
                     &(struct site_entry){.file = "app.h", .line = 2, .symbol = "step"});
    encoder_enter(&thread, 10, FUNCTION_OTHER);
    for (uint64_t turn = 1; turn <= 8; turn++) {
        encoder_enter(&thread, 1000 * turn, FUNCTION_PG + turn % 2);
        encoder_set_site(&thread, 1);
        encoder_enter(&thread, 1000 * turn + 5, FUNCTION_ASLEEP + turn % 2);
        if (turn % 3 == 0)
            encoder_flush(&thread);
        encoder_leave(&thread, 1050 * turn, CALL_RETURNED);
        encoder_leave(&thread, 1100 * turn, CALL_RETURNED);
    }
    encoder_deinit(&thread);
    return memory_writer_finish(&writer);
}

/* A stack that is deep enough for continuations. */
static bytes_t deep_trace(void)
{
    struct trace_writer writer;
    struct call_encoder thread;

    memory_writer_init(&writer);
    trace_writer_add_module(&writer, (struct module_entry){.path = "/bin/app", .is_program = 1});
    trace_writer_add_function(&writer, (struct function_entry){.symbol = "work"});
    encoder_init(&thread, &writer,
                 trace_writer_add_thread(&writer, (struct thread_entry){.tid = 1}));
    for (uint64_t ns = 1; ns <= 300; ns++) {
        encoder_enter(&thread, 10 * ns, 0);
        if (ns > 250 && ns % 15 == 0)
            encoder_flush(&thread);
    }
    encoder_deinit(&thread);
    return memory_writer_finish(&writer);
}

#define PUT_NOTE(thread, ns, type, text) encoder_note(thread, ns, type, text, sizeof(text) - 1)

/* A run with every type of note, and every conversion of a pattern. */
static bytes_t noted_trace(void)
{
    static const struct pattern_entry patterns[] = {{0, true, 1, true, "at", "%p8 {%d2, %x1}"},
                                                    {1, false, 2, true, "mode", "%n%s"},
                                                    {2, false, 0, true, "", "%u1%%"}};
    struct trace_writer writer;
    struct call_encoder thread;

    memory_writer_init(&writer);
    trace_writer_add_module(&writer, (struct module_entry){.path = "/bin/app", .is_program = 1});
    trace_writer_add_function(&writer, (struct function_entry){.symbol = "work"});
    trace_writer_add(&writer, ENTRY_FACT, &(struct fact_entry){"counter", "cycles", "", 0});
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        trace_writer_add(&writer, ENTRY_PATTERN, &patterns[i]);
    encoder_init(&thread, &writer,
                 trace_writer_add_thread(&writer, (struct thread_entry){.tid = 1}));
    for (uint64_t ns = 1000; ns <= 8000; ns += 1000) {
        PUT_NOTE(&thread, ns, NOTE_PACKED_ARGUMENTS,
                 "\0\0\x10\0\0\0\0\0\0\xfe\xff\x2a\1\7\0\0\0\0\0\0\0SEVEN\0");
        encoder_enter(&thread, ns, 0);
        PUT_NOTE(&thread, ns + 5, NOTE_ARGUMENTS, "\3\4n\0two\0");
        encoder_enter(&thread, ns + 5, 0);
        PUT_NOTE(&thread, ns + 10, NOTE_MARK, "\0\0halfway\0");
        PUT_NOTE(&thread, ns + 15, NOTE_COUNTERS, "\x40\1");
        PUT_NOTE(&thread, ns + 20, NOTE_HIDDEN_COST, "\3");
        PUT_NOTE(&thread, ns + 25, NOTE_RESULT, "\0\0NULL\0");
        encoder_leave(&thread, ns + 25, CALL_RETURNED);
        PUT_NOTE(&thread, ns + 30, NOTE_PACKED_RESULT, "\2\x32");
        encoder_leave(&thread, ns + 30, CALL_RETURNED);
    }
    encoder_deinit(&thread);
    return memory_writer_finish(&writer);
}

/* In turn: in the program with and without lines, in libc, in the counting code and in a hook. */
static void add_samples(struct trace_writer *writer)
{
    struct kernel_symbol symbols[] = {{.name = "main", .module = "/bin/app", .address = 16},
                                      {.name = "handle", .module = "/bin/app", .address = 32},
                                      {.name = "parse", .module = "/bin/app", .address = 48},
                                      {.name = "malloc", .module = "/lib/libc.so.6", .address = 64},
                                      {.name = "", .module = "libmcount.so"},
                                      {.name = "mcount", .module = "/lib/libmcount.so"}};
    struct kernel_thread threads[] = {{.pid = 1, .tid = 1}, {.pid = 1, .tid = 2}};
    struct kernel_writer out;

    kernel_writer_init(&out, writer, 0);
    for (uint32_t turn = 0; turn < 15; turn++) {
        struct kernel_symbol *stack[] = {&symbols[1 + turn % 5], &symbols[1], &symbols[0]};

        kernel_writer_add(&out, &(struct kernel_event){.time_ns = 300 + 400 * turn,
                                                       .kind = KERNEL_SAMPLE,
                                                       .thread = &threads[turn % 7 == 6],
                                                       .stack = stack,
                                                       .stack_size = COUNT_OF(stack),
                                                       .sites = (uint32_t[]){turn % 3, 1, 0}});
    }
    kernel_writer_finish(&out, 7000);
    kernel_writer_deinit(&out);
}

/* A run of --profile, with a counted function, samples, lines and an inlined function. */
static bytes_t profiled_trace(void)
{
    static const char *const names[] = {"main", "handle", "parse"};
    static const struct site_entry sites[] = {{.id = 1, .file = "app.c", .line = 4},
                                              {.id = 2, .file = "app.c", .line = 9},
                                              {2, "app.h", 3, "step", "app.h", 2, 0}};
    struct trace_writer writer;
    struct call_encoder thread;

    memory_writer_init(&writer);
    trace_writer_add_module(&writer, (struct module_entry){.path = "/bin/app", .is_program = 1});
    for (size_t i = 0; i < COUNT_OF(names); i++)
        trace_writer_add_function(&writer, (struct function_entry){.address = 16 * (i + 1),
                                                                   .symbol = names[i],
                                                                   .file = "app.c",
                                                                   .line = 3 * i + 1,
                                                                   .kind = FUNCTION_PG});
    trace_writer_add(&writer, ENTRY_FACT,
                     &(struct fact_entry){PROFILE_TOPIC, PROFILE_WITH_COUNTS, "", 400});
    trace_writer_add(&writer, ENTRY_HOOK_COST,
                     &(struct hook_cost){FUNCTION_PG, 4500, 7500, 2000, 900});
    trace_writer_add(&writer, ENTRY_TRAIT, &(struct trait_entry){2, TRAIT_MUTED, 0});
    encoder_init(&thread, &writer,
                 trace_writer_add_thread(&writer, (struct thread_entry){.pid = 1, .tid = 1}));
    encoder_enter(&thread, 10, 0);
    for (uint64_t ns = 1000; ns <= 4000; ns += 1000) {
        encoder_enter(&thread, ns, 1 + (ns == 1000));
        encoder_leave(&thread, ns + 900, CALL_RETURNED);
    }
    encoder_leave(&thread, 5000, CALL_RETURNED);
    encoder_deinit(&thread);
    trace_writer_add(&writer, ENTRY_COUNT, &(struct count_entry){0, 2, 70});
    add_samples(&writer);
    for (size_t i = 0; i < COUNT_OF(sites); i++)
        trace_writer_add(&writer, ENTRY_SITE, &sites[i]);
    return memory_writer_finish(&writer);
}

/* Threads that take turns at each kind of lock, stall, and end while they wait. */
static void add_contention(struct trace_writer *writer)
{
    static const uint8_t kinds[] = {LOCK_WAIT, LOCK_ACQUIRE, LOCK_STALL, LOCK_WAKE, LOCK_RELEASE};
    const uint64_t step_ns = 30000, turns = LOCK_FUTEX * COUNT_OF(kinds) + 1;

    for (uint32_t tid = 3; tid <= 5; tid++) {
        uint32_t thread =
            trace_writer_add_thread(writer, (struct thread_entry){.pid = 3, .tid = tid});
        struct resource_writer locks;

        resource_writer_init(&locks, writer, BLOCK_LOCKS, thread, (struct image_ids){3, 1});
        for (uint64_t turn = 0; turn < turns; turn++) {
            uint8_t lock = turn / COUNT_OF(kinds) % LOCK_FUTEX + 1;

            resource_writer_add(
                &locks, &(struct resource_event){step_ns * (turn + UINT64_C(3) * tid),
                                                 UINT64_C(64) * lock, 3, tid % 5,
                                                 kinds[turn % COUNT_OF(kinds)], .detail = lock});
        }
        resource_writer_deinit(&locks);
    }
}

/* A run of --heap and --locks, with several images and every kind of event. */
static bytes_t resource_trace(void)
{
    static const char *const names[] = {"main", "load", "strdup", "malloc"};
    struct trace_writer writer;

    memory_writer_init(&writer);
    trace_writer_add_module(&writer, (struct module_entry){.path = "/bin/app", .is_program = 1});
    trace_writer_add_module(&writer, (struct module_entry){.path = "/lib/libc.so.6"});
    trace_writer_add(&writer, ENTRY_FACT,
                     &(struct fact_entry){RESOURCES_TOPIC, RESOURCES_HEAP, "", 0});
    trace_writer_add(&writer, ENTRY_FACT,
                     &(struct fact_entry){RESOURCES_TOPIC, RESOURCES_LOCKS, "", 0});
    for (uint64_t i = 0; i < COUNT_OF(names); i++) {
        trace_writer_add_function(
            &writer,
            (struct function_entry){.module = i / 2, .address = 16 * i, .symbol = names[i]});
        trace_writer_add(&writer, ENTRY_STACK, &(struct stack_entry){i + 1, i, i, i == 2});
    }
    trace_writer_add(&writer, ENTRY_CALL_SITE,
                     &(struct call_site_entry){0, 2, 1, false, "app", "load", 16, 9});
    trace_writer_add(&writer, ENTRY_CALL_LINE, &(struct site_entry){.file = "app.c", .line = 4});
    trace_writer_add(&writer, ENTRY_CALL_LINE,
                     &(struct site_entry){.file = "app.h", .line = 2, .symbol = "step"});
    for (uint32_t image = 1; image <= 2; image++) {
        uint32_t thread =
            trace_writer_add_thread(&writer, (struct thread_entry){.pid = image, .tid = image});
        struct resource_writer heap, locks;

        resource_writer_init(&heap, &writer, BLOCK_HEAP, thread, (struct image_ids){image, 1});
        resource_writer_init(&locks, &writer, BLOCK_LOCKS, thread, (struct image_ids){image, 1});
        for (uint64_t turn = 0; turn < 30; turn++) {
            uint8_t kind = turn % 2 ? HEAP_ALLOCATE : 1 + turn / 2;

            resource_writer_add(kind < LOCK_ACQUIRE ? &heap : &locks,
                                &(struct resource_event){250 * turn + image, 16 * (turn / 3), turn,
                                                         turn % 5, kind,
                                                         .detail = kind >= LOCK_ACQUIRE});
        }
        resource_writer_deinit(&heap);
        resource_writer_deinit(&locks);
    }
    add_contention(&writer);
    return memory_writer_finish(&writer);
}

/* As it is, and bare. Frees the file. */
static bool save_trace(const char *folder, size_t number, bytes_t file)
{
    bytes_t bare = trace_to_bare(&file);
    bool saved = save(folder, 2 * number, file.items, file.count) &&
                 save(folder, 2 * number + 1, bare.items, bare.count);

    array_free(&file);
    array_free(&bare);
    return saved;
}

/* For each kind of record and each action, a run with that in a call, a coroutine and a greenlet.
 */
static bool save_steps(const char *folder)
{
    const uint32_t own = plain_stack_top(0) - 64, other = 0x8000;
    const uint32_t greenlet = 1 << GREENLET_SHIFT | SLOT_GREENLET | SLOT_SHARED;
    bool saved = true;

    for (uint8_t kind = 1; saved && kind <= RECORD_THREAD_EXIT; kind++) {
        const struct pool_step steps[] = {
            {ACTION_RECORD, 0, RECORD_ENTER, 1, own},
            {ACTION_RECORD, 0, RECORD_ENTER, 2, own - 64},
            {ACTION_RECORD, 0, kind, 2, own - 64},
            {ACTION_RECORD, 0, RECORD_STACK, 255, other - 4096},
            {ACTION_RECORD, 0, RECORD_ENTER, 3, other},
            {ACTION_RECORD, 0, RECORD_SWITCH, 0, own - 80},
            {ACTION_ROUND, 0, 0, 0, 0},
            {ACTION_RECORD, 1, RECORD_ENTER_PAIRED, 4, other - 64},
            {kind % POOL_ACTIONS, 1, 0, 4, 5},
            {ACTION_RECORD, 1, kind, 3, other},
            {ACTION_RECORD, 0, RECORD_ENTER_PAIRED, 4, greenlet},
            {ACTION_RECORD, 0, kind, 2, own - 64},
            {ACTION_RECORD, 0, RECORD_GREENLET, 0, SLOT_SHARED},
            {ACTION_RECORD, 0, RECORD_EXIT, 1, own},
        };

        saved = save(folder, kind, steps, sizeof steps);
    }
    return saved;
}

static bool save_values(const char *folder)
{
    static const char *const values[] = {"total, Self_Max,call",
                                         "+all,none",
                                         "+elapsed,addr,task",
                                         " 18446744073709551615 ",
                                         "it's \xc3\xa9\x1b\xff",
                                         "1.5ms ~ 2 s",
                                         "5.000000100~",
                                         "calls:12.5%",
                                         " Box::get() ",
                                         "Pool::get@n*arg2:put@p",
                                         "!(c->argv[1].s==\"a\" || retval<-1.5) && n>2"};
    bool saved = true;

    for (size_t i = 0; saved && i < COUNT_OF(values); i++)
        saved = save(folder, i, values[i], strlen(values[i]));
    return saved;
}

int main(int argc, char **argv)
{
    if (argc == 3 && same_text(argv[1], "trace"))
        return !save_trace(argv[2], 0, sample_trace()) ||
               !save_trace(argv[2], 1, scheduled_trace()) ||
               !save_trace(argv[2], 2, noted_trace()) || !save_trace(argv[2], 3, deep_trace()) ||
               !save_trace(argv[2], 4, profiled_trace()) ||
               !save_trace(argv[2], 5, resource_trace());
    if (argc == 3 && same_text(argv[1], "chunks"))
        return !save_steps(argv[2]);
    if (argc == 3 && same_text(argv[1], "options"))
        return !save_values(argv[2]);
    fputs("Usage: make_seeds trace|chunks|options FOLDER\n", stderr);
    return 2;
}
