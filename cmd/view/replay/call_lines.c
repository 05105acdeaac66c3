#include "cmd/view/replay/call_lines.h"

#include <inttypes.h>

#include "cmd/view/replay/line_pieces.h"
#include "cmd/view/text/call_words.h"
#include "utils/base/text.h"
#include "utils/base/units.h"
#include "utils/trace/read/changes.h"
#include "utils/trace/read/wall_clock.h"

enum {
    FLUSH_SIZE = 64 << 10,
    /* Deeper calls start from the left again, behind their depth. */
    DEEPEST_INDENT = 1024,
    TID_WIDTH = 7,
    TIME_WIDTH = 17,
    ADDRESS_WIDTH = 12,
    /* Of a line, apart from its indentation and the texts of the trace. */
    LINE_OVERHEAD = 1024,
};

static const char *const field_headings[LINE_FIELDS] = {
    "  DURATION",        "    TID  ",
    "             TIME", "     DELTA",
    "   ELAPSED",        "     ADDRESS",
    "           TASK",   "         MODULE",
    "      WALL TIME",   "      DATE       WALL TIME",
};

/* The text of the last date, as the local time is slow to find. */
struct date_cache {
    uint64_t second;
    struct number_text date;
};

struct printer {
    const struct output *output;
    const struct line_layout *layout;
    const struct trace *trace;
    const uint32_t *indexes;
    struct function_text *functions;
    char *buffer;
    char *end;
    /* Of the thread whose line came last. */
    uint32_t thread;
    uint32_t run;
    char tid[sizeof(struct number_text)];
    size_t tid_length;
    struct piece task;
    struct date_cache *date_cache;
    /* Of `ftr control`, in that run. */
    changes_t changes;
    size_t next_change;
    uint64_t next_change_ns;
    bool is_by_thread;
    /* An entry waits for the event after it, since a call with nothing inside is one line. */
    bool has_entry;
    struct call_event entry;
    struct open_call call;
    bytes_t arguments;
};

#define PUT_LITERAL(end, literal) ((char *)mempcpy(end, literal, sizeof(literal) - 1))

static const struct function_text *text_of(const struct printer *printer, uint32_t function)
{
    return &printer->functions[printer->indexes[function]];
}

static char *put_styled_duration(const struct output *output, char *end, uint64_t ns)
{
    if (likely(!output->color))
        return put_duration(end, ns);
    end = put_duration(stpcpy(end, style_on(output, duration_style(ns))), ns);
    return stpcpy(end, style_off(output, duration_style(ns)));
}

/* Leaves out the first `skipped` characters. */
static char *put_date(const struct printer *printer, char *end, uint64_t time_ns, size_t skipped)
{
    uint64_t date_ns = run_date_ns(&printer->trace->runs.items[printer->run], time_ns);
    struct date_cache *cache = printer->date_cache;

    if (cache->second != date_ns / NS_PER_S)
        *cache = (struct date_cache){date_ns / NS_PER_S, local_date_text(date_ns)};
    return put_number(mempcpy(end, cache->date.text + skipped, MICROSECONDS_AT - skipped),
                      date_ns % NS_PER_S / NS_PER_US, LOCAL_DATE_LENGTH - MICROSECONDS_AT, '0');
}

static char *put_field(const struct printer *printer, char *end, enum line_field field,
                       const struct call_event *event, const struct function_text *function,
                       const uint64_t *duration_ns)
{
    uint64_t start_ns = printer->trace->runs.items[printer->run].start.start_ns;

    switch (field) {
    case FIELD_DURATION:
        return duration_ns ? put_styled_duration(printer->output, end, *duration_ns)
                           : put_spaces(end, DURATION_WIDTH);
    case FIELD_TID:
        memcpy(end, printer->tid, sizeof printer->tid);
        return end + printer->tid_length;
    case FIELD_TIME:
        end = put_number(end, event->time_ns / NS_PER_S, TIME_WIDTH - 10, ' ');
        return put_number(PUT_LITERAL(end, "."), event->time_ns % NS_PER_S, 9, '0');
    case FIELD_WALL:
    case FIELD_DATE:
        return put_date(printer, end, event->time_ns, field == FIELD_WALL ? TIME_OF_DAY_AT : 0);
    case FIELD_DELTA:
        return put_duration(end, event->time_ns - MIN(event->previous_ns, event->time_ns));
    case FIELD_ELAPSED:
        return put_duration(end, event->time_ns - MIN(start_ns, event->time_ns));
    case FIELD_ADDRESS:
        return function ? end + sprintf(end, "%*" PRIx64, ADDRESS_WIDTH, function->address)
                        : put_spaces(end, ADDRESS_WIDTH);
    case FIELD_TASK:
        return put_piece(end, printer->task);
    default:
        return function ? put_piece(end, function->module) : put_spaces(end, NAME_WIDTH);
    }
}

static char *start_line(const struct printer *printer, const struct call_event *event,
                        const struct function_text *function, const uint64_t *duration_ns)
{
    const struct line_layout *layout = printer->layout;
    char *end = printer->end;

    for (size_t i = 0; i < layout->field_count; i++)
        end = put_field(printer, PUT_LITERAL(end, " "), layout->fields[i], event, function,
                        duration_ns);
    if (layout->field_count)
        end = PUT_LITERAL(end, " | ");
    if (unlikely(layout->flat || event->depth >= DEEPEST_INDENT))
        end = PUT_LITERAL(put_number(PUT_LITERAL(end, "["), event->depth, 0, ' '), "] ");
    return layout->flat ? end : put_spaces(end, 2 * (size_t)(event->depth % DEEPEST_INDENT));
}

/* Adds a comment of those of the null-terminated parts that are not empty. */
static char *put_comment(const struct printer *printer, char *end, const char *before,
                         const char *const *parts)
{
    bool started = false;

    for (; *parts; parts++) {
        if (!**parts)
            continue;
        end = started
                  ? PUT_LITERAL(end, ", ")
                  : PUT_LITERAL(stpcpy(stpcpy(end, before), style_on(printer->output, STYLE_DIM)),
                                "/* ");
        end = stpcpy(end, *parts);
        started = true;
    }
    return started ? stpcpy(PUT_LITERAL(end, " */"), style_off(printer->output, STYLE_DIM)) : end;
}

/* Values can be of any length, so they do not go through the buffer. */
static char *put_fields(const struct printer *printer, char *end, struct cursor fields,
                        const char *separator)
{
    AUTO_FREE char *text = fields_text(fields, separator);

    fwrite(printer->buffer, 1, end - printer->buffer, printer->output->file);
    put_printable(printer->output, text);
    return printer->buffer;
}

static char *put_result(const struct printer *printer, char *end, const struct call_event *leave)
{
    return leave->values.left ? put_fields(printer, PUT_LITERAL(end, " = "), leave->values, ", ")
                              : end;
}

static char *put_rich_call(const struct printer *printer, char *end,
                           const struct function_text *function, struct cursor arguments)
{
    static const char *const colors[MARK_COLORS] = {"",         "\033[31m", "\033[32m",
                                                    "\033[33m", "\033[34m", "\033[35m",
                                                    "\033[36m", "\033[1m",  "\033[90m"};
    bool colored = printer->output->color && function->color;

    end = mempcpy(stpcpy(end, colored ? colors[function->color] : ""), function->call.text,
                  function->brackets_at);
    end = stpcpy(end, colored ? style_off(printer->output, STYLE_BOLD) : "");
    if (!arguments.left)
        return stpcpy(end, function->call.text + function->brackets_at);
    end = PUT_LITERAL(put_fields(printer, PUT_LITERAL(end, "("), arguments, ", "), ")");
    return stpcpy(end, function->call.text + function->brackets_at + function->brackets_length);
}

static char *put_mark(const struct printer *printer, const struct call_event *event)
{
    char *end =
        stpcpy(start_line(printer, event, NULL, NULL), style_on(printer->output, STYLE_DIM));

    end = put_fields(printer, PUT_LITERAL(end, "/* "), event->values, " ");
    return stpcpy(PUT_LITERAL(end, " */"), style_off(printer->output, STYLE_DIM));
}

/* `leave` is the call's exit, if it has no events inside. */
static char *put_entry(const struct printer *printer, const struct call_event *event,
                       const struct call_event *leave)
{
    const struct function_text *function = text_of(printer, event->call->function);
    char *end = start_line(printer, event, function, leave ? &leave->total_ns : NULL);

    if (unlikely(function->is_off_cpu && leave))
        return put_comment(printer, end, "",
                           (const char *[]){function->label.text,
                                            origin_words[event->call->origin].remark,
                                            end_words[leave->end].remark, NULL});
    if (printer->layout->flat)
        end = PUT_LITERAL(end, "enter ");
    if (unlikely(event->values.left || (function->color && !printer->layout->flat)))
        end = put_rich_call(printer, end, function, event->values);
    else
        end = put_piece(end, printer->layout->flat ? function->label : function->call);
    if (leave)
        end = PUT_LITERAL(put_result(printer, end, leave), ";");
    else if (!printer->layout->flat)
        end = PUT_LITERAL(end, " {");
    if (likely(event->call->origin == CALL_ENTERED && !printer->layout->source &&
               (!leave || leave->end == CALL_RETURNED)))
        return end;
    return put_comment(printer, end, " ",
                       (const char *[]){origin_words[event->call->origin].remark,
                                        leave ? end_words[leave->end].remark : "",
                                        printer->layout->source ? function->source.text : "",
                                        NULL});
}

static char *put_exit(const struct printer *printer, const struct call_event *event)
{
    const struct function_text *function = text_of(printer, event->call->function);
    char *end = start_line(printer, event, function, &event->total_ns);

    if (printer->layout->flat) {
        end = put_result(printer, put_piece(PUT_LITERAL(end, "exit "), function->label), event);
        return put_comment(printer, end, " ", (const char *[]){end_words[event->end].remark, NULL});
    }
    if (likely(event->end == CALL_RETURNED && !printer->output->color && !event->values.left))
        return PUT_LITERAL(put_piece(PUT_LITERAL(end, "} /* "), function->label), " */");
    end = put_result(printer, PUT_LITERAL(end, "}"), event);
    return put_comment(printer, stpcpy(end, event->values.left ? ";" : ""), " ",
                       (const char *[]){function->label.text, end_words[event->end].remark, NULL});
}

static char *put_notice(const struct printer *printer, const struct call_event *event)
{
    bool stall = event->kind == EVENT_STALL;
    char *end = start_line(printer, event, NULL, stall ? &event->amount : NULL);

    end = stpcpy(end, style_on(printer->output, stall ? STYLE_DIM : STYLE_RED));
    if (stall)
        end = PUT_LITERAL(end, "/* stall: waited for the recorder */");
    else
        end +=
            sprintf(end, "/* gap: %s record%s lost */",
                    event->amount ? count_text(event->amount).text : "some", plural(event->amount));
    return stpcpy(end, style_off(printer->output, STYLE_DIM));
}

static void flush(struct printer *printer)
{
    fwrite(printer->buffer, 1, printer->end - printer->buffer, printer->output->file);
    printer->end = printer->buffer;
}

static void go_to_change(struct printer *printer, size_t index)
{
    printer->next_change = index;
    printer->next_change_ns =
        index < printer->changes.count ? printer->changes.items[index]->number : UINT64_MAX;
}

static void print_changes_before(struct printer *printer, uint64_t ns)
{
    const struct output *output = printer->output;
    uint64_t start_ns = printer->trace->runs.items[printer->run].start.start_ns;

    for (flush(printer); printer->next_change_ns < ns;
         go_to_change(printer, printer->next_change + 1)) {
        AUTO_FREE char *words = change_words(printer->changes.items[printer->next_change]);

        fprintf(output->file, "%s# ftr control", style_on(output, STYLE_BOLD));
        /* An excerpt does not know when its recording began. */
        if (!printer->trace->runs.items[printer->run].is_excerpt)
            fprintf(output->file, ", at %s",
                    duration_text(printer->next_change_ns - start_ns).text);
        fputs(": ", output->file);
        put_printable(output, words);
        fprintf(output->file, "%s\n", style_off(output, STYLE_BOLD));
    }
}

static void start_run(struct printer *printer, uint32_t run)
{
    printer->run = run;
    array_free(&printer->changes);
    printer->changes = run_changes(printer->trace, &printer->trace->runs.items[run]);
    go_to_change(printer, 0);
}

static void end_run(struct printer *printer)
{
    const struct run *run = &printer->trace->runs.items[printer->run];
    AUTO_FREE char *outcome = describe_outcome(run);

    print_changes_before(printer, UINT64_MAX);
    if (run->end.outcome == RUN_KILLED && (printer->thread != NO_THREAD || run->is_excerpt))
        fprintf(printer->output->file,
                "# The program was %s. The unfinished calls were open then.\n", outcome);
}

static size_t task_width(const struct line_layout *layout)
{
    return MAX(layout->task_width, NAME_WIDTH);
}

static void switch_thread(struct printer *printer, uint32_t index)
{
    const struct trace_thread *thread = &printer->trace->threads.items[index];

    if (thread->run != printer->run) {
        end_run(printer);
        start_run(printer, thread->run);
        fprintf(printer->output->file, "# Run %" PRIu32 "\n", thread->run + 1);
    }
    /* Each thread has them all. */
    if (printer->is_by_thread && printer->changes.count && printer->thread != NO_THREAD &&
        printer->trace->threads.items[printer->thread].run == thread->run) {
        print_changes_before(printer, UINT64_MAX);
        go_to_change(printer, 0);
    }
    printer->thread = index;
    printer->tid_length =
        PUT_LITERAL(put_number(PUT_LITERAL(printer->tid, "["), thread->entry.tid, TID_WIDTH, ' '),
                    "]") -
        printer->tid;
    if (layout_has_field(printer->layout, FIELD_TASK)) {
        free(printer->task.text);
        printer->task = padded_name(thread->entry.name, task_width(printer->layout));
    }
}

void print_line_headings(const struct output *output, const struct line_layout *layout)
{
    if (!layout->field_count)
        return;
    fputs(style_on(output, STYLE_BOLD), output->file);
    for (size_t i = 0; i < layout->field_count; i++)
        fprintf(output->file, "%s%*s", i ? " " : "#",
                layout->fields[i] == FIELD_TASK ? (int)task_width(layout) : 0,
                field_headings[layout->fields[i]]);
    fprintf(output->file, "   FUNCTION%s\n", style_off(output, STYLE_BOLD));
}

/* The usual layout, with nothing to colour. */
static bool has_plain_lines(const struct printer *printer)
{
    const struct line_layout *layout = printer->layout;

    return layout->field_count == 2 && layout->fields[0] == FIELD_DURATION &&
           layout->fields[1] == FIELD_TID && !layout->flat && !layout->source &&
           !printer->output->color;
}

/* With a null `total_ns` for a call that goes on in the next lines. */
ALWAYS_INLINE char *start_plain_line(const struct printer *printer, char *end, size_t depth,
                                     const uint64_t *total_ns)
{
    memset(end, ' ', 1 + DURATION_WIDTH);
    end = total_ns ? put_duration(end + 1, *total_ns) : end + 1 + DURATION_WIDTH;
    end = PUT_LITERAL(end, " ");
    memcpy(end, printer->tid, sizeof printer->tid);
    return put_spaces(PUT_LITERAL(end + printer->tid_length, " | "), 2 * depth);
}

static void end_line(struct printer *printer, char *end)
{
    printer->end = PUT_LITERAL(end, "\n");
}

static void hold_entry(struct printer *printer, const struct call_event *entry)
{
    printer->has_entry = true;
    printer->entry = *entry;
    printer->call = *entry->call;
    printer->arguments.count = 0;
    if (entry->values.left)
        bytes_put(&printer->arguments, entry->values.next, entry->values.left);
}

/* `leave` is as for put_entry. */
static void print_held_entry(struct printer *printer, const struct call_event *leave)
{
    if (!printer->has_entry)
        return;
    printer->entry.call = &printer->call;
    printer->entry.values = cursor_over(printer->arguments.items, printer->arguments.count);
    end_line(printer, put_entry(printer, &printer->entry, leave));
    printer->has_entry = false;
    printer->arguments.count = 0;
    printer->call.origin = CALL_ENTERED;
}

static bool is_hidden_as_idle(const struct printer *printer, const struct call_event *event)
{
    return printer->layout->hides_idle_time && event->depth &&
           (event->kind == EVENT_ENTER || event->kind == EVENT_LEAVE) &&
           event->call[-1].origin == CALL_INHERITED &&
           text_of(printer, event->call->function)->is_off_cpu;
}

static void print_event(struct printer *printer, const struct call_event *event)
{
    bool ends_leaf = printer->has_entry && event->kind == EVENT_LEAVE &&
                     event->thread == printer->thread && event->time_ns <= printer->next_change_ns;
    bool is_hidden = is_hidden_as_idle(printer, event);

    printer->has_entry &= !(is_hidden && ends_leaf);
    print_held_entry(printer, ends_leaf ? event : NULL);
    if (event->thread != printer->thread)
        switch_thread(printer, event->thread);
    if (is_hidden && printer->layout->flat)
        return;
    if (unlikely(event->time_ns > printer->next_change_ns))
        print_changes_before(printer, event->time_ns);
    if (event->kind == EVENT_ENTER && !printer->layout->flat)
        hold_entry(printer, event);
    else if (event->kind == EVENT_ENTER)
        end_line(printer, put_entry(printer, event, NULL));
    else if (event->kind == EVENT_LEAVE && !ends_leaf)
        end_line(printer, put_exit(printer, event));
    else if (event->kind != EVENT_LEAVE && event->kind != EVENT_ABANDON)
        end_line(printer, (event->kind == EVENT_NOTE ? put_mark : put_notice)(printer, event));
}

/*
 * Nearly all of a replay: the lines that put_entry and put_exit would give, for as long as they are
 * plain and it is this thread's turn.
 */
static __attribute__((noinline, hot)) void put_plain_lines(struct printer *printer,
                                                           struct reader *reader)
{
    const struct function_text *held =
        printer->has_entry ? text_of(printer, printer->call.function) : NULL;
    char *end = printer->end, *full = printer->buffer + FLUSH_SIZE;
    const uint64_t turn_end_ns = MIN(reader->turn_end_ns, printer->next_change_ns);
    struct fast_decoder fast = reader->fast;
    struct call_event event = {0};

    if (held && (held->is_off_cpu || printer->arguments.count || printer->call.origin))
        return;
    while (end < full && fast_decoder_try(&fast, &turn_end_ns, &event)) {
        const struct function_text *function = text_of(printer, event.call->function);

        if (event.kind == EVENT_LEAVE) {
            end = start_plain_line(printer, end, event.depth, &event.total_ns);
            end = held
                      ? PUT_LITERAL(put_piece(end, function->call), ";\n")
                      : PUT_LITERAL(put_piece(PUT_LITERAL(end, "} /* "), function->label), " */\n");
            held = NULL;
            continue;
        }
        if (held)
            end = PUT_LITERAL(
                put_piece(start_plain_line(printer, end, event.depth - 1, NULL), held->call),
                " {\n");
        held = function;
        printer->call.function = event.call->function;
        printer->entry.depth = event.depth;
        if (function->is_off_cpu || event.depth >= DEEPEST_INDENT)
            break;
    }
    printer->end = end;
    printer->has_entry = held;
    reader->fast = fast;
}

static void print_events(struct printer *printer, enum event_order order, unsigned options)
{
    struct reader reader = reader_open(printer->trace, order, options | WITH_VALUES, NULL);
    bool is_usual = has_plain_lines(printer);

    for (struct call_event event = {0}; reader_advance(&reader, printer->has_entry, &event);) {
        print_event(printer, &event);
        if (is_usual && event.depth < DEEPEST_INDENT)
            put_plain_lines(printer, &reader);
        if (printer->end - printer->buffer >= FLUSH_SIZE) {
            flush(printer);
            if (ferror(printer->output->file))
                break;
        }
    }
    reader_close(&reader);
    print_held_entry(printer, NULL);
    end_run(printer);
}

void print_call_lines(const struct output *output, const struct named_trace *named,
                      enum event_order order, unsigned options, const struct line_layout *layout)
{
    /* An escaped byte takes four, and a thread's name is a text like any other. */
    const size_t longest_task = 4 * MAX_TEXT_LENGTH + task_width(layout);
    size_t count = named->catalog.functions.count, longest = 0;
    struct printer printer = {.output = output,
                              .layout = layout,
                              .trace = named->trace,
                              .indexes = named->indexes,
                              .functions = allocate(count, sizeof *printer.functions),
                              .thread = NO_THREAD,
                              .is_by_thread = order == IN_THREAD_ORDER,
                              .task = padded_name("", task_width(layout)),
                              .date_cache = &(struct date_cache){.second = UINT64_MAX}};

    for (size_t i = 0; i < count; i++) {
        struct function_text *text = &printer.functions[i];

        function_text_init(text, named->catalog.functions.items[i]);
        longest = MAX(longest, text->call.length + text->module.length + text->source.length);
    }
    /* One event can give two lines: that of the entry that was waiting, and its own. */
    printer.end = printer.buffer =
        allocate(FLUSH_SIZE + 2 * (LINE_OVERHEAD + 2 * DEEPEST_INDENT + longest + longest_task), 1);
    start_run(&printer, 0);
    print_events(&printer, order, options);
    for (size_t i = 0; i < count; i++)
        function_text_deinit(&printer.functions[i]);
    free(printer.functions);
    free(printer.task.text);
    free(printer.buffer);
    array_free(&printer.arguments);
    array_free(&printer.changes);
}
