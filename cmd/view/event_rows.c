#include "cmd/view/event_rows.h"

#include <inttypes.h>

#include "cmd/view/call_words.h"
#include "cmd/view/event_words.h"
#include "cmd/view/table.h"
#include "utils/analysis/system/calls_in_step.h"
#include "utils/base/text.h"
#include "utils/trace/kernel/description.h"
#include "utils/trace/kernel/reader.h"

enum { CELLS_AT_ONCE = 4096 };
#define NONE UINT64_MAX

struct row_printer {
    const struct output *output;
    struct trace *trace;
    struct catalog catalog;
    uint32_t *indexes;
    struct calls_in_step calls;
    bool *has_kernel_blocks; /* of each run */
    struct table table;
};

static void add_number(struct table *table, uint64_t number)
{
    if (number == NONE)
        table_add_blank(table, "");
    else
        table_add_number(table, VALUE_ID, number);
}

/* Frees the words. */
static void add_row(struct row_printer *printer, uint64_t time_ns, uint64_t cpu, uint64_t tid,
                    uint64_t address, struct event_words words)
{
    struct table *table = &printer->table;
    char hexadecimal[24] = "";

    if (address)
        snprintf(hexadecimal, sizeof hexadecimal, "0x%" PRIx64, address);
    add_number(table, time_ns);
    add_number(table, cpu);
    add_number(table, tid);
    table_add_words(table, words.kind);
    table_add_words(table, hexadecimal);
    table_add_text(table, words.symbol);
    table_add_text(table, words.fields);
    event_words_free(&words);
    if (table->cells.count >= CELLS_AT_ONCE)
        table_finish(table, printer->output);
}

static struct event_words words_of_call(const struct timeline_event *event,
                                        const struct function *function)
{
    bool is_entry = event->kind == EVENT_ENTER;
    AUTO_FREE char *values = fields_text(event->values, " ");

    return (struct event_words){
        copy_text(is_entry ? origin_words[event->origin].event : end_words[event->end].event),
        copy_text(function->label),
        format_text("depth=%" PRIu32 "%s%s", event->depth,
                    !*values   ? ""
                    : is_entry ? " "
                               : " result=",
                    values)};
}

static struct event_words other_words(const struct timeline_event *event)
{
    if (event->kind == EVENT_ABANDON)
        return (struct event_words){
            copy_text("abandon"), copy_text(""),
            format_text("call=%" PRIu64 " pieces=%" PRIu64, event->id, event->amount)};
    return (struct event_words){
        copy_text(event->kind == EVENT_STALL ? "stall" : "gap"), copy_text(""),
        format_text("%s=%" PRIu64, event->kind == EVENT_STALL ? "ns" : "records", event->amount)};
}

static bool is_kernel_mark(const struct trace *trace, uint32_t run, const char *name)
{
    return starts_with(name, KERNEL_MARK_PREFIX) ||
           trace_fact(trace, &trace->runs.items[run], TRACEPOINTS_TOPIC, name);
}

/* What the kernel's blocks have too is left to them, as they know the CPU. */
static void add_call_event(struct row_printer *printer, const struct timeline_event *event)
{
    const struct trace *trace = printer->trace;
    const struct trace_thread *thread = &trace->threads.items[event->thread];
    bool has_copy = printer->has_kernel_blocks[thread->run];
    struct event_words words;
    uint64_t address = 0;

    if (event->kind == EVENT_ENTER || event->kind == EVENT_LEAVE) {
        const struct function_entry *entry = &trace->functions.items[event->function];

        if (has_copy && is_kernel_side(entry->kind))
            return;
        address = entry->address;
        words = words_of_call(event,
                              printer->catalog.functions.items[printer->indexes[event->function]]);
    } else if (event->kind == EVENT_NOTE) {
        words = note_words(event->note_type, event->values, trace, event->thread);
        if (has_copy && is_kernel_mark(trace, thread->run, words.symbol)) {
            event_words_free(&words);
            return;
        }
    } else {
        words = other_words(event);
    }
    add_row(printer, event->time_ns, NONE, thread->entry.tid, address, words);
}

static void add_calls_until(struct row_printer *printer, uint32_t run, uint64_t until_ns)
{
    for (const struct timeline_event *event;
         !ferror(printer->output->file) &&
         (event = calls_in_step_next(&printer->calls, run, until_ns));)
        add_call_event(printer, event);
}

static void find_kernel_blocks(const struct trace *trace, bool *found)
{
    struct block block;

    for (struct scanner scanner = trace_scan_file(trace); scanner_next(&scanner, &block);)
        if (block.header.type == BLOCK_KERNEL && block.run < trace->runs.count)
            found[block.run] = true;
}

void print_event_rows(const struct output *output, struct trace *trace, enum name_style names,
                      bool reads_kernel_blocks)
{
    static const char *const headings[] = {"time_ns", "cpu",    "tid",   "kind",
                                           "address", "symbol", "fields"};
    struct row_printer printer = {.output = output,
                                  .trace = trace,
                                  .catalog.split_off_cpu = true,
                                  .has_kernel_blocks = allocate(trace->runs.count, sizeof(bool)),
                                  .table.format = FORMAT_CSV};
    struct kernel_reader reader;
    struct kernel_event event;

    printer.indexes = catalog_add(&printer.catalog, trace);
    name_functions(printer.catalog.functions.items, printer.catalog.functions.count, names);
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        table_add_heading(&printer.table, headings[i], headings[i], VALUE_TEXT);
    if (reads_kernel_blocks)
        find_kernel_blocks(trace, printer.has_kernel_blocks);
    calls_in_step_init(&printer.calls, trace);
    kernel_reader_init(&reader, trace);
    while (reads_kernel_blocks && !ferror(output->file) && kernel_reader_next(&reader, &event)) {
        if (!is_dumped(trace, &event))
            continue;
        add_calls_until(&printer, reader.run, event.time_ns);
        add_row(&printer, event.time_ns, event.cpu, event.thread ? event.thread->tid : NONE,
                event.address || !event.symbol ? event.address : event.symbol->address,
                kernel_event_words(&event, names));
    }
    add_calls_until(&printer, UINT32_MAX, 0);
    table_finish(&printer.table, output);
    kernel_reader_deinit(&reader);
    calls_in_step_deinit(&printer.calls);
    free(printer.has_kernel_blocks);
    free(printer.indexes);
    catalog_deinit(&printer.catalog);
}
