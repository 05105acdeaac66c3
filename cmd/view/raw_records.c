#include "cmd/view/raw_records.h"

#include <inttypes.h>

#include "cmd/view/call_words.h"
#include "cmd/view/columns.h"
#include "cmd/view/event_words.h"
#include "utils/analysis/walk.h"
#include "utils/base/units.h"
#include "utils/trace/kernel/reader.h"

struct dumper {
    const struct output *output;
    const struct trace *trace;
    struct catalog catalog;
    uint32_t *indexes;
};

static const struct function *function_of(const struct dumper *dumper, uint32_t id)
{
    return dumper->catalog.functions.items[dumper->indexes[id]];
}

static void finish_line(const struct output *output, const char *text)
{
    put_printable(output, text);
    putc('\n', output->file);
}

static void print_entries(const struct dumper *dumper)
{
    const struct trace *trace = dumper->trace;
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
        const struct function *function = function_of(dumper, entry - trace->functions.items);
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
}

static void print_start(const struct output *output, uint64_t time_ns, uint64_t tid)
{
    fprintf(output->file, "%" PRIu64 ".%09" PRIu64 " %7" PRIu64 " ", time_ns / NS_PER_S,
            time_ns % NS_PER_S, tid);
}

/* Frees the words. */
static void print_words(const struct output *output, const char *place, struct event_words words)
{
    AUTO_FREE char *line =
        format_text("%-10s%s%s%s%s%s", words.kind, place, *words.symbol ? " " : "", words.symbol,
                    *words.fields ? " " : "", words.fields);

    finish_line(output, line);
    event_words_free(&words);
}

static void print_event(const struct dumper *dumper, const struct call_event *event,
                        uint32_t thread, size_t depth)
{
    FILE *file = dumper->output->file;

    if (event->kind == EVENT_ENTER)
        fprintf(file, "%-10s depth=%zu %s\n", origin_words[event->call->origin].event, depth - 1,
                function_of(dumper, event->call->function)->label);
    else if (event->kind == EVENT_LEAVE)
        fprintf(file, "%-10s depth=%zu %s\n", end_words[event->end].event, depth,
                function_of(dumper, event->call->function)->label);
    else if (event->kind == EVENT_NOTE)
        print_words(dumper->output, "",
                    note_words(event->note_type, event->note, dumper->trace, thread));
    else if (event->kind == EVENT_ABANDON)
        fprintf(file, "%-10s call=%" PRIu64 " pieces=%" PRIu64 "\n", "abandon", event->id,
                event->amount);
    else
        fprintf(file, "%-10s %s=%" PRIu64 "\n", event->kind == EVENT_STALL ? "stall" : "gap",
                event->kind == EVENT_STALL ? "ns" : "records", event->amount);
}

static void print_block(void *argument, struct call_decoder *decoder,
                        const struct calls_block *calls)
{
    const struct dumper *dumper = argument;
    FILE *file = dumper->output->file;
    struct call_event event;

    fprintf(file,
            "block offset=%" PRIu64 " size=%" PRIu32 " thread=%" PRIu32 " events=%zu open=%zu\n",
            calls->block.offset, calls->block.header.size, calls->thread, decoder->count,
            decoder->stack.calls.count);
    while (!ferror(file) && decoder_next(decoder, &event)) {
        print_start(dumper->output, decoder->stack.now_ns,
                    dumper->trace->threads.items[calls->thread].entry.tid);
        print_event(dumper, &event, calls->thread, decoder->stack.calls.count);
    }
}

void print_kernel_records(const struct output *output, struct trace *trace, enum name_style names)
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

void print_raw_records(const struct output *output, struct trace *trace, enum name_style names)
{
    struct dumper dumper = {.output = output, .trace = trace, .catalog.split_off_cpu = true};

    dumper.indexes = catalog_add(&dumper.catalog, trace);
    name_functions(dumper.catalog.functions.items, dumper.catalog.functions.count, names);
    print_entries(&dumper);
    walk_blocks(trace, &(struct walk){print_block, {&dumper}, 1, EVERY_RUN});
    free(dumper.indexes);
    catalog_deinit(&dumper.catalog);
}
