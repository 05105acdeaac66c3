#include "cmd/view/dump/event_rows.h"

#include <inttypes.h>

#include "cmd/view/table/writers.h"
#include "cmd/view/text/call_words.h"
#include "cmd/view/text/event_words.h"
#include "utils/analysis/system/calls_in_step.h"
#include "utils/base/text.h"
#include "utils/base/units.h"
#include "utils/trace/kernel/description.h"
#include "utils/trace/kernel/reader.h"

/* Of the cells of a row that come before its symbol, or after it in a call without values. */
enum { LONGEST_NUMBERS = 128 };
#define NONE UINT64_MAX

struct row_printer {
    const struct output *output;
    const struct trace *trace;
    const struct named_trace *named;
    struct calls_in_step calls;
    bool *has_kernel_blocks; /* of each run */
    texts_t places;          /* the address and symbol cells of each function of the trace */
};

static char *put_number_cell(char *end, uint64_t number)
{
    return stpcpy(number == NONE ? end : put_number(end, number, 0, ' '), ",");
}

static char *put_address_cell(char *end, uint64_t address)
{
    return address ? end + sprintf(end, "0x%" PRIx64 ",", address) : stpcpy(end, ",");
}

/* Frees the words. */
static void add_row(const struct row_printer *printer, uint64_t time_ns, uint64_t cpu, uint64_t tid,
                    uint64_t address, struct event_words words)
{
    AUTO_FREE char *kind = csv_text_cell(words.kind);
    AUTO_FREE char *symbol = csv_text_cell(words.symbol), *fields = csv_text_cell(words.fields);
    char numbers[LONGEST_NUMBERS], place[LONGEST_NUMBERS];

    put_number_cell(put_number_cell(put_number_cell(numbers, time_ns), cpu), tid);
    put_address_cell(place, address);
    fprintf(printer->output->file, "%s%s,%s%s,%s\n", numbers, kind, place, symbol, fields);
    event_words_free(&words);
}

static const char *kind_of_call(const struct call_event *event)
{
    return (event->kind == EVENT_ENTER ? origin_words[event->call->origin] : end_words[event->end])
        .event;
}

/* Nearly every row: what add_row would give for a call without values. */
static void add_plain_call(const struct row_printer *printer, const struct call_event *event,
                           uint64_t tid)
{
    FILE *file = printer->output->file;
    char text[LONGEST_NUMBERS];
    char *end = put_number_cell(put_number_cell(put_number_cell(text, event->time_ns), NONE), tid);

    fwrite_unlocked(text, 1, stpcpy(stpcpy(end, kind_of_call(event)), ",") - text, file);
    fputs_unlocked(printer->places.items[event->call->function], file);
    end = stpcpy(put_number(stpcpy(text, ",depth="), event->depth, 0, ' '), "\n");
    fwrite_unlocked(text, 1, end - text, file);
}

static struct event_words words_of_call(const struct call_event *event,
                                        const struct function *function)
{
    bool is_entry = event->kind == EVENT_ENTER;
    AUTO_FREE char *values = fields_text(event->values, " ");

    return (struct event_words){copy_text(kind_of_call(event)), copy_text(function->label),
                                format_text("depth=%zu%s%s", event->depth,
                                            !*values   ? ""
                                            : is_entry ? " "
                                                       : " result=",
                                            values)};
}

static bool is_kernel_mark(const struct trace *trace, uint32_t run, const char *name)
{
    return starts_with(name, KERNEL_MARK_PREFIX) ||
           trace_fact(trace, &trace->runs.items[run], TRACEPOINTS_TOPIC, name);
}

/* What the kernel's blocks have too is left to them, as they know the CPU. */
static void add_call_event(struct row_printer *printer, const struct call_event *event)
{
    const struct trace *trace = printer->trace;
    const struct trace_thread *thread = &trace->threads.items[event->thread];
    bool has_copy = printer->has_kernel_blocks[thread->run];
    struct event_words words;
    uint64_t address = 0;

    if (event->kind == EVENT_ENTER || event->kind == EVENT_LEAVE) {
        const struct function_entry *entry = &trace->functions.items[event->call->function];

        if (has_copy && is_kernel_side(entry->kind))
            return;
        if (likely(!event->values.left)) {
            add_plain_call(printer, event, thread->entry.tid);
            return;
        }
        address = entry->address;
        words = words_of_call(event, named_function(printer->named, event->call->function));
    } else if (event->kind == EVENT_NOTE) {
        words = note_words(event->note_type, event->values, trace, event->thread);
        if (has_copy && is_kernel_mark(trace, thread->run, words.symbol)) {
            event_words_free(&words);
            return;
        }
    } else {
        words = break_words(event->kind, event->id, event->amount);
    }
    add_row(printer, event->time_ns, NONE, thread->entry.tid, address, words);
}

static void add_calls_until(struct row_printer *printer, uint32_t run, uint64_t until_ns)
{
    for (const struct call_event *event;
         !ferror_unlocked(printer->output->file) &&
         (event = calls_in_step_next(&printer->calls, run, until_ns));)
        add_call_event(printer, event);
}

static void find_kernel_blocks(const struct trace *trace, bool *found)
{
    struct block block;

    for (struct scanner scanner = trace_scan(trace); scanner_next(&scanner, &block);)
        if (block.header.type == BLOCK_KERNEL && block.run < trace->runs.count)
            found[block.run] = true;
}

static void make_places(struct row_printer *printer)
{
    for (size_t i = 0; i < printer->trace->functions.count; i++) {
        AUTO_FREE char *label = csv_text_cell(named_function(printer->named, i)->label);
        char address[LONGEST_NUMBERS];

        put_address_cell(address, printer->trace->functions.items[i].address);
        array_add(&printer->places, format_text("%s%s", address, label));
    }
}

void print_event_rows(const struct output *output, const struct named_trace *named,
                      enum name_style names, bool reads_kernel_blocks)
{
    const struct trace *trace = named->trace;
    struct row_printer printer = {output, trace, named,
                                  .has_kernel_blocks = allocate(trace->runs.count, sizeof(bool))};
    struct kernel_reader reader;
    struct kernel_event event;

    make_places(&printer);
    fputs("time_ns,cpu,tid,kind,address,symbol,fields\n", output->file);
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
    texts_free(&printer.places);
    kernel_reader_deinit(&reader);
    calls_in_step_deinit(&printer.calls);
    free(printer.has_kernel_blocks);
}
