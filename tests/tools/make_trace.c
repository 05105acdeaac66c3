/*
 * Writes a trace with exact times: make_trace [FILTER...] <SCRIPT >TRACE
 *
 * The filters are applied by the recorder's own code.
 *
 * A line is a command from the table below and its arguments, separated by tabs. In a text, %NN is
 * a byte. Modules, functions and threads are numbered from 0 in each run, in their order.
 */
#include <stdio.h>
#include <unistd.h>

#include "cmd/options/filters.h"
#include "cmd/record/output/record_filter.h"
#include "utils/base/text.h"
#include "utils/base/units.h"
#include "utils/trace/kernel/writer.h"
#include "utils/trace/resources/writer.h"
#include "utils/trace/write/encoder.h"

enum { MOST_ARGUMENTS = 12 };

struct thread_resources {
    struct resource_writer heap, locks;
};

struct script {
    struct trace_writer writer;
    ARRAY(struct call_encoder) threads;
    ARRAY(struct thread_resources) resources; /* of each thread */
    struct filters filters;
    struct rule_table rules;
    struct muting muting;
    struct record_filter filter;
    bool in_run;
    bytes_t note;                 /* the next one, so far */
    struct kernel_writer samples; /* it starts at the run's first */
    struct kernel_symbols symbols;
    struct kernel_symbol *frames[MOST_STACK_FRAMES]; /* of the next sample */
    size_t frame_count;
    uint32_t sites[MOST_STACK_FRAMES];
    bool has_sites;
};

/* The numbers and the texts of a line, each in their order. */
struct arguments {
    struct call_encoder *thread;
    uint64_t time_ns;
    uint64_t numbers[MOST_ARGUMENTS];
    const char *texts[MOST_ARGUMENTS];
};

static void close_run(struct script *script, const struct run_end *end)
{
    array_for_each(thread, &script->threads)
        encoder_deinit(thread);
    array_free(&script->threads);
    array_for_each(each, &script->resources) {
        resource_writer_deinit(&each->heap);
        resource_writer_deinit(&each->locks);
    }
    array_free(&script->resources);
    if (script->samples.writer) {
        kernel_writer_flush(&script->samples);
        kernel_writer_deinit(&script->samples);
        kernel_symbols_deinit(&script->symbols);
        script->samples = (struct kernel_writer){0};
        script->symbols = (struct kernel_symbols){0};
    }
    if (script->in_run) {
        trace_writer_deinit(&script->writer, end);
        record_filter_deinit(&script->filter);
        rule_table_deinit(&script->rules);
    }
    script->in_run = false;
}

static void run(struct script *script, const struct arguments *line)
{
    static const struct muting_options no_muting;

    close_run(script, NULL);
    trace_writer_init(&script->writer, STDOUT_FILENO,
                      &(struct run_start){line->numbers[0], line->numbers[1], "make_trace",
                                          line->texts[0], line->texts[1], "6.1", "x86_64", 4,
                                          "script", line->numbers[2]});
    rule_table_init(&script->rules, &script->filters);
    muting_init(&script->muting, &no_muting, &script->rules, NULL, &script->writer);
    script->filter = (struct record_filter){.filters = &script->filters,
                                            .rules = &script->rules,
                                            .muting = &script->muting,
                                            .writer = &script->writer};
    record_filter_start(&script->filter);
    script->in_run = true;
}

static void add_thread(struct script *script, const struct arguments *line)
{
    struct thread_entry entry = {.pid = line->numbers[0],
                                 .tid = line->numbers[1],
                                 .name = line->texts[0],
                                 .parent_pid = line->numbers[2]};

    encoder_init(array_push(&script->threads), &script->writer,
                 trace_writer_add_thread(&script->writer, entry));
}

#define COMMAND(name, action)                                                                      \
    static void name(struct script *script, const struct arguments *line)                          \
    {                                                                                              \
        (void)script;                                                                              \
        action;                                                                                    \
    }
#define NUMBER(index) line->numbers[index]
#define TEXT(index) line->texts[index]

COMMAND(end, close_run(script, &(struct run_end){NUMBER(0), NUMBER(1), NUMBER(2)}))
COMMAND(add_module,
        trace_writer_add_module(&script->writer,
                                (struct module_entry){0, TEXT(0), TEXT(1), NUMBER(0), NUMBER(1)}))
COMMAND(add_function,
        trace_writer_add_function(&script->writer,
                                  (struct function_entry){0, NUMBER(0), NUMBER(1), NUMBER(2),
                                                          TEXT(0), NUMBER(3), TEXT(1), NUMBER(4),
                                                          NUMBER(5), TEXT(2), NUMBER(6)}))
COMMAND(hook_cost, trace_writer_add(&script->writer, ENTRY_HOOK_COST,
                                    &(struct hook_cost){NUMBER(0), NUMBER(1), NUMBER(2), NUMBER(3),
                                                        NUMBER(4)}))
COMMAND(loss,
        trace_writer_add(&script->writer, ENTRY_LOSS, &(struct loss_entry){NUMBER(0), TEXT(0)}))
COMMAND(enter, encoder_enter(line->thread, line->time_ns, NUMBER(0)))
COMMAND(leave, encoder_leave(line->thread, line->time_ns, NUMBER(0)))
COMMAND(suspend, encoder_suspend(line->thread, line->time_ns, NUMBER(0)))
COMMAND(resume, encoder_resume(line->thread, line->time_ns, NUMBER(0), NUMBER(1), NUMBER(2)))
COMMAND(abandon, encoder_abandon(line->thread, line->time_ns, NUMBER(0), NUMBER(1)))
COMMAND(inherit, encoder_inherit(line->thread, line->time_ns, NUMBER(0)))
COMMAND(stall, encoder_stall(line->thread, line->time_ns, NUMBER(0)))
COMMAND(add_pause, encoder_pause(line->thread, line->time_ns, NUMBER(0)))
COMMAND(gap, encoder_gap(line->thread, line->time_ns, NUMBER(0)))

COMMAND(add_fact, trace_writer_add(&script->writer, ENTRY_FACT,
                                   &(struct fact_entry){TEXT(0), TEXT(1), TEXT(2), NUMBER(0)}))
COMMAND(add_trait, trace_writer_add(&script->writer, ENTRY_TRAIT,
                                    &(struct trait_entry){NUMBER(0), NUMBER(1), NUMBER(2)}))
COMMAND(add_early_call,
        trace_writer_add(&script->writer, ENTRY_EARLY_CALL,
                         &(struct early_call_entry){NUMBER(0), NUMBER(1), NUMBER(2), NUMBER(3)}))
COMMAND(add_count, trace_writer_add(&script->writer, ENTRY_COUNT,
                                    &(struct count_entry){NUMBER(0), NUMBER(1), NUMBER(2)}))
COMMAND(add_frame,
        script->frames[script->frame_count++ % MOST_STACK_FRAMES] = kernel_symbol_add(
            &script->symbols,
            (struct kernel_symbol){.name = TEXT(0), .module = TEXT(1), .address = NUMBER(0)}))
COMMAND(add_site, trace_writer_add(&script->writer, ENTRY_SITE,
                                   &(struct site_entry){NUMBER(0), TEXT(0), NUMBER(1), TEXT(1),
                                                        TEXT(2), NUMBER(2), NUMBER(3)}))
COMMAND(add_call_site, script->writer.has_sites = true;
        trace_writer_add(&script->writer, ENTRY_CALL_SITE,
                         &(struct call_site_entry){NUMBER(0), NUMBER(1), NUMBER(2), NUMBER(3),
                                                   TEXT(0), TEXT(1), NUMBER(4), NUMBER(5)}))
COMMAND(add_call_line, trace_writer_add(&script->writer, ENTRY_CALL_LINE,
                                        &(struct site_entry){NUMBER(0), TEXT(0), NUMBER(1), TEXT(1),
                                                             TEXT(2), .function_line = NUMBER(2)}))
COMMAND(set_call_site, encoder_set_site(line->thread, NUMBER(0)))
COMMAND(set_site, script->has_sites = true;
        script->sites[NUMBER(0) % MOST_STACK_FRAMES] = NUMBER(1))
COMMAND(add_field,
        field_put(&script->note, (struct field){TEXT(0), TEXT(1), NUMBER(0), NUMBER(1), NUMBER(2)}))
COMMAND(add_varint, bytes_put_varint(&script->note, NUMBER(0)))

static void add_note(struct script *script, const struct arguments *line)
{
    encoder_note(line->thread, line->time_ns, NUMBER(0), script->note.items, script->note.count);
    array_free(&script->note);
}

static void add_sample(struct script *script, const struct arguments *line)
{
    struct kernel_thread thread = {.pid = NUMBER(2), .tid = NUMBER(0)};

    if (!script->samples.writer)
        kernel_writer_init(&script->samples, &script->writer, NUMBER(1));
    kernel_writer_add(
        &script->samples,
        &(struct kernel_event){.time_ns = NUMBER(1),
                               .kind = KERNEL_SAMPLE,
                               .thread = &thread,
                               .stack = script->frames,
                               .sites = script->has_sites ? script->sites : NULL,
                               .stack_size = MIN(script->frame_count, MOST_STACK_FRAMES)});
    script->frame_count = 0;
}

COMMAND(add_stack,
        trace_writer_add(&script->writer, ENTRY_STACK,
                         &(struct stack_entry){NUMBER(0), NUMBER(1), NUMBER(2), NUMBER(3)}))
COMMAND(add_variable, trace_writer_add(&script->writer, ENTRY_VARIABLE,
                                       &(struct variable_entry){NUMBER(0), NUMBER(1), TEXT(0),
                                                                NUMBER(2), NUMBER(3)}))

static struct thread_resources *resources_of(struct script *script, const struct arguments *line)
{
    array_extend(&script->resources, script->threads.count);
    return &script->resources.items[line->thread - script->threads.items];
}

static void set_image(struct script *script, const struct arguments *line)
{
    struct thread_resources *own = resources_of(script, line);
    struct image_ids ids = {NUMBER(0), NUMBER(1)};

    resource_writer_init(&own->heap, &script->writer, BLOCK_HEAP, line->thread->header.thread, ids);
    resource_writer_init(&own->locks, &script->writer, BLOCK_LOCKS, line->thread->header.thread,
                         ids);
}

static void add_event(struct resource_writer *out, const struct arguments *line)
{
    if (out->writer)
        resource_writer_add(out,
                            &(struct resource_event){NUMBER(0), NUMBER(3), NUMBER(5), NUMBER(4),
                                                     NUMBER(1), .detail = NUMBER(2)});
}

COMMAND(add_heap_event, add_event(&resources_of(script, line)->heap, line))
COMMAND(add_lock_event, add_event(&resources_of(script, line)->locks, line))
COMMAND(flush, encoder_flush(line->thread);
        resource_writer_flush(&resources_of(script, line)->heap);
        resource_writer_flush(&resources_of(script, line)->locks))

static const struct verb {
    const char *name;
    const char *layout; /* n: number, t: text, T: thread, @: that thread's time */
    void (*perform)(struct script *script, const struct arguments *line);
    bool ends_call;
} verbs[] = {
    {"run", "nnttn", run, false},                    /* start, date, command, host, has_switches */
    {"end", "nnn", end, false},                      /* time, enum run_outcome, code */
    {"module", "ttnn", add_module, false},           /* path, build-id, base, is_program */
    {"function", "nnntntnntn", add_function, false}, /* as in struct function_entry */
    {"thread", "nntn", add_thread, false},           /* pid, tid, name, parent_pid */
    {"cost", "nnnnn", hook_cost, false},             /* as in struct hook_cost */
    {"loss", "nt", loss, false},                     /* records, cause */
    {"enter", "T@n", enter, false},                  /* function */
    {"leave", "T@n", leave, true},                   /* enum call_end */
    {"suspend", "T@n", suspend, true},               /* call */
    {"resume", "T@nnn", resume, false},              /* function, call, pieces before */
    {"abandon", "T@nn", abandon, false},             /* call, pieces */
    {"inherit", "T@n", inherit, false},              /* function */
    {"stall", "T@n", stall, false},                  /* duration */
    {"pause", "T@n", add_pause, false},              /* duration */
    {"gap", "T@n", gap, false},                      /* records */
    {"fact", "tttn", add_fact, false},               /* as in struct fact_entry */
    {"trait", "nnn", add_trait, false},              /* as in struct trait_entry */
    {"early", "nnnn", add_early_call, false},        /* as in struct early_call_entry */
    {"count", "nnn", add_count, false},              /* as in struct count_entry */
    {"frame", "ttn", add_frame, false},   /* of the next sample: symbol, module, address */
    {"sample", "nnn", add_sample, false}, /* tid, time, pid */
    {"call-site", "nnnnttnn", add_call_site, false}, /* as in struct call_site_entry */
    {"call-line", "ntnttn", add_call_line, false},
    {"from", "Tn", set_call_site, true},        /* the number of the last entry's site */
    {"site", "ntnttnn", add_site, false},       /* as in struct site_entry */
    {"at", "nn", set_site, false},              /* frame, its site from now on */
    {"field", "ttnnn", add_field, false},       /* of the next note, as in struct field */
    {"varint", "n", add_varint, false},         /* of the next note */
    {"note", "T@n", add_note, false},           /* enum note_type */
    {"flush", "T", flush, false},               /* ends the thread's blocks */
    {"stack", "nnnn", add_stack, false},        /* as in struct stack_entry */
    {"variable", "nntnn", add_variable, false}, /* as in struct variable_entry */
    {"image", "Tnn", set_image, false}, /* as in struct image_ids; needed for the next two */
    {"heap", "Tnnnnnn", add_heap_event, false}, /* time, kind, detail, address, stack, value */
    {"lock", "Tnnnnnn", add_lock_event, false}, /* likewise */
};

static const char *unescape(char *text)
{
    char *end = text;

    for (const char *next = text; *next; end++) {
        if (*next == '%' && next[1] && next[2]) {
            *end = strtoul((char[]){next[1], next[2], '\0'}, NULL, 16);
            next += 3;
        } else {
            *end = *next++;
        }
    }
    *end = '\0';
    return text;
}

static bool parse_arguments(struct script *script, const char *layout, char *rest,
                            struct arguments *line, struct error *error)
{
    size_t numbers = 0, texts = 0;

    for (; *layout; layout++) {
        char *word = strsep(&rest, "\t");
        uint64_t number = 0;

        if (!word)
            return fail(error, "too few arguments");
        if (*layout != 't' && !parse_count(word, &number, error))
            return false;
        if (*layout == 't')
            line->texts[texts++] = unescape(word);
        else if (*layout == 'n')
            line->numbers[numbers++] = number;
        else if (*layout == '@')
            line->time_ns = number;
        else if (number < script->threads.count)
            line->thread = &script->threads.items[number];
        else
            return fail(error, "no such thread");
        if (*layout == '@' && line->thread && number < line->thread->stack.now_ns)
            return fail(error, "the time goes back");
    }
    return !rest || fail(error, "too many arguments");
}

static bool perform(struct script *script, char *text, struct error *error)
{
    const char *name = strsep(&text, "\t");
    struct arguments line = {0};

    for (const struct verb *command = verbs; command < verbs + COUNT_OF(verbs); command++) {
        if (!same_text(command->name, name))
            continue;
        if (!script->in_run && command->perform != run)
            return fail(error, "no run is open");
        if (!parse_arguments(script, command->layout, text, &line, error))
            return false;
        if (command->ends_call && !(line.thread && line.thread->stack.calls.count))
            return fail(error, "no call is open");
        command->perform(script, &line);
        return true;
    }
    return fail(error, "'%s' is unknown", name);
}

int main(int argc, char **argv)
{
    static const struct command tool = {.name = "make_trace", .options = &filter_options};
    struct script script = {0};
    struct parser parser;
    AUTO_FREE char *text = NULL;
    size_t capacity = 0, number = 0;
    struct error error;
    bool good = true;

    (void)argc;
    parser_init(&parser, &tool, argv);
    parse_options(&parser, &script.filters);
    while (good && getline(&text, &capacity, stdin) > 0) {
        text[strcspn(text, "\n")] = '\0';
        number++;
        good = perform(&script, text, &error);
    }
    close_run(&script, NULL);
    filters_deinit(&script.filters);
    parser_deinit(&parser);
    if (!good)
        fprintf(stderr, "make_trace: line %zu: %s\n", number, error.text);
    else if (script.writer.failure)
        fprintf(stderr, "make_trace: %s\n", strerror(script.writer.failure));
    return !good || script.writer.failure;
}
