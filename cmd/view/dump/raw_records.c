#include "cmd/view/dump/raw_records.h"

#include <inttypes.h>

#include "cmd/view/dump/resource_events.h"
#include "utils/analysis/stacks/stacks.h"
#include "utils/base/units.h"
#include "utils/trace/kernel/reader.h"
#include "utils/trace/read/walk.h"

/* Of a line, up to the name of its function. */
enum { LONGEST_START = 128, KIND_WIDTH = 10 };

struct dumper {
    const struct output *output;
    const struct named_trace *named;
};

static void finish_line(const struct output *output, const char *text)
{
    put_printable(output, text);
    putc('\n', output->file);
}

static void print_entries(const struct dumper *dumper)
{
    const struct trace *trace = dumper->named->trace;
    FILE *file = dumper->output->file;

    array_for_each(run, &trace->runs) {
        fprintf(file, "run %td start=%" PRIu64 " end=%" PRIu64 " ", run - trace->runs.items,
                run->start.start_ns, run->end.end_ns);
        finish_line(dumper->output, run->start.command);
    }
    array_for_each(module, &trace->modules) {
        fprintf(file, "module %td base=0x%" PRIx64 " ", module - trace->modules.items,
                module->base);
        finish_line(dumper->output, module->path);
    }
    array_for_each(entry, &trace->functions) {
        const struct function *function =
            named_function(dumper->named, entry - trace->functions.items);
        AUTO_FREE char *source = function_source(function);

        fprintf(file, "function %td module=%" PRIu64 " address=0x%" PRIx64 " size=%" PRIu64 " %s%s",
                entry - trace->functions.items, entry->module, entry->address, entry->size,
                function->label, *source ? " at " : "");
        finish_line(dumper->output, source);
    }
    array_for_each(thread, &trace->threads) {
        fprintf(file, "thread %td run=%" PRIu32 " pid=%" PRIu64 " tid=%" PRIu64 " ",
                thread - trace->threads.items, thread->run, thread->entry.pid, thread->entry.tid);
        finish_line(dumper->output, thread->entry.name);
    }
    array_for_each(count, &trace->counts) {
        fprintf(file, "count thread=%" PRIu64 " calls=%" PRIu64 " ", count->thread, count->calls);
        finish_line(dumper->output, named_function(dumper->named, count->function)->label);
    }
}

static char *put_start(char *end, uint64_t time_ns, uint64_t tid)
{
    end = stpcpy(put_number(end, time_ns / NS_PER_S, 0, ' '), ".");
    end = stpcpy(put_number(end, time_ns % NS_PER_S, 9, '0'), " ");
    return stpcpy(put_number(end, tid, 7, ' '), " ");
}

static void print_start(const struct output *output, uint64_t time_ns, uint64_t tid)
{
    char text[LONGEST_START];

    fwrite(text, 1, put_start(text, time_ns, tid) - text, output->file);
}

/* Frees the words. */
static void print_words(const struct output *output, const char *place, struct event_words words)
{
    AUTO_FREE char *line =
        format_text("%-*s%s%s%s%s%s", KIND_WIDTH, words.kind, place, *words.symbol ? " " : "",
                    words.symbol, *words.fields ? " " : "", words.fields);

    finish_line(output, line);
    event_words_free(&words);
}

/* Without printf, which would take most of the time. */
static void print_call(const struct dumper *dumper, const struct call_event *event, uint64_t tid)
{
    bool enters = event->kind == EVENT_ENTER;
    const char *kind = (enters ? origin_words[event->call->origin] : end_words[event->end]).event;
    char text[LONGEST_START], *end = put_start(text, event->time_ns, tid);
    FILE *file = dumper->output->file;

    *stpcpy(memset(end, ' ', KIND_WIDTH), kind) = ' ';
    end = stpcpy(put_number(stpcpy(end + KIND_WIDTH, " depth="), event->depth, 0, ' '), " ");
    fwrite_unlocked(text, 1, end - text, file);
    fputs_unlocked(named_function(dumper->named, event->call->function)->label, file);
    putc_unlocked('\n', file);
}

static void *print_block(void *argument, struct call_decoder *decoder)
{
    const struct calls_block *calls = &decoder->block;
    const struct dumper *dumper = argument;
    uint64_t tid = dumper->named->trace->threads.items[calls->thread].entry.tid;
    FILE *file = dumper->output->file;
    struct call_event event = {0};

    fprintf(file,
            "block offset=%" PRIu64 " size=%" PRIu32 " thread=%" PRIu32 " events=%zu open=%zu",
            calls->block.offset, calls->block.header.size, calls->thread, decoder->count,
            decoder->stack.calls.count);
    if (calls->continuations)
        fprintf(file, " continuations=%zu", calls->continuations->count);
    putc_unlocked('\n', file);
    for (struct fast_decoder fast = fast_decoder_take(decoder);
         !ferror_unlocked(file) && fast_decoder_next(&fast, &event);) {
        if (event.kind == EVENT_ENTER || event.kind == EVENT_LEAVE) {
            print_call(dumper, &event, tid);
            continue;
        }
        print_start(dumper->output, event.time_ns, tid);
        print_words(dumper->output, "",
                    event.kind == EVENT_NOTE ? note_words(event.note_type, event.values,
                                                          dumper->named->trace, calls->thread)
                                             : break_words(event.kind, event.id, event.amount));
    }
    return NULL;
}

void print_kernel_records(const struct output *output, const struct trace *trace,
                          enum name_style names)
{
    struct kernel_reader reader;
    struct kernel_event event;
    char place[16];

    kernel_reader_init(&reader, trace);
    while (!ferror(output->file) && kernel_reader_next(&reader, &event)) {
        if (event.kind == KERNEL_START)
            fprintf(output->file, "kernel run=%" PRIu32 " start=%" PRIu64 "\n", reader.run,
                    event.time_ns);
        if (!is_dumped(trace, &event))
            continue;
        print_start(output, event.time_ns, event.thread ? event.thread->tid : 0);
        snprintf(place, sizeof place, " cpu=%" PRIu32, event.cpu);
        print_words(output, place, kernel_event_words(&event, names));
    }
    kernel_reader_deinit(&reader);
}

static void print_resource_entries(const struct output *output, const struct named_trace *named,
                                   const struct run *run)
{
    ptrdiff_t index = run - named->trace->runs.items;

    array_for_each(entry, &run->stacks) {
        fprintf(output->file, "stack %" PRIu64 " run=%td parent=%" PRIu64 " ", entry->id, index,
                entry->parent);
        finish_line(output,
                    stack_entry_of(run, entry->id)
                        ? named_function(named, run->functions.first + entry->function)->label
                        : "");
    }
    array_for_each(variable, &run->variables) {
        fprintf(output->file, "variable run=%td address=0x%" PRIx64 " offset=%" PRIu64 " ", index,
                variable->address, variable->offset);
        finish_line(output, variable->symbol);
    }
    array_for_each(each, &run->resource_blocks)
        fprintf(output->file,
                "%s-block offset=%" PRIu64 " size=%" PRIu32 " thread=%" PRIu32 " image=%" PRIu32
                "\n",
                each->block.header.type == BLOCK_HEAP ? "heap" : "lock", each->block.offset,
                each->block.header.size, run->threads.first + each->block.header.thread,
                each->ids.image);
}

void print_resource_records(const struct output *output, const struct named_trace *named)
{
    struct resource_events events;
    char place[32];

    array_for_each(run, &named->trace->runs)
        print_resource_entries(output, named, run);
    resource_events_init(&events, named->trace);
    for (struct resource_source *source;
         !ferror(output->file) && (source = resource_events_peek(&events));
         resource_events_advance(&events, source)) {
        print_start(output, source->event.time_ns,
                    named->trace->threads.items[source->event.thread].entry.tid);
        snprintf(place, sizeof place, " address=0x%" PRIx64, source->event.address);
        print_words(output, place, resource_event_words(named, source));
    }
    resource_events_deinit(&events);
}

void print_raw_records(const struct output *output, const struct named_trace *named)
{
    struct dumper dumper = {output, named};

    print_entries(&dumper);
    walk_blocks(named->trace,
                &(struct walk){print_block, {&dumper}, 1, EVERY_RUN, .options = WITH_ALL_NOTES});
}
