#include "cmd/view/replay/call_lines.h"

#include <inttypes.h>

#include "cmd/view/replay/line_pieces.h"
#include "cmd/view/text/call_words.h"
#include "utils/base/text.h"
#include "utils/base/units.h"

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
    "  DURATION", "    TID  ",    "             TIME", "     DELTA",
    "   ELAPSED", "     ADDRESS", "           TASK",   "         MODULE",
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

static char *put_field(const struct printer *printer, char *end, enum line_field field,
                       const struct timeline_event *event, const struct function_text *function,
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

static char *start_line(const struct printer *printer, const struct timeline_event *event,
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

static char *put_result(const struct printer *printer, char *end,
                        const struct timeline_event *leave)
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

static char *put_mark(const struct printer *printer, const struct timeline_event *event)
{
    char *end =
        stpcpy(start_line(printer, event, NULL, NULL), style_on(printer->output, STYLE_DIM));

    end = put_fields(printer, PUT_LITERAL(end, "/* "), event->values, " ");
    return stpcpy(PUT_LITERAL(end, " */"), style_off(printer->output, STYLE_DIM));
}

/* `leave` is the call's exit, if it has no events inside. */
static char *put_entry(const struct printer *printer, const struct timeline_event *event,
                       const struct timeline_event *leave)
{
    const struct function_text *function = text_of(printer, event->function);
    char *end = start_line(printer, event, function, leave ? &leave->total_ns : NULL);

    if (unlikely(function->is_off_cpu && leave))
        return put_comment(printer, end, "",
                           (const char *[]){function->label.text,
                                            origin_words[event->origin].remark,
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
    if (likely(event->origin == CALL_ENTERED && !printer->layout->source &&
               (!leave || leave->end == CALL_RETURNED)))
        return end;
    return put_comment(printer, end, " ",
                       (const char *[]){origin_words[event->origin].remark,
                                        leave ? end_words[leave->end].remark : "",
                                        printer->layout->source ? function->source.text : "",
                                        NULL});
}

static char *put_exit(const struct printer *printer, const struct timeline_event *event)
{
    const struct function_text *function = text_of(printer, event->function);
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

static char *put_notice(const struct printer *printer, const struct timeline_event *event)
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

static void print_death(struct printer *printer)
{
    const struct run *run = &printer->trace->runs.items[printer->run];
    AUTO_FREE char *outcome = describe_outcome(run);

    flush(printer);
    if (run->end.outcome == RUN_KILLED && printer->thread != UINT32_MAX)
        fprintf(printer->output->file,
                "# The program was %s. The unfinished calls were open then.\n", outcome);
}

static void switch_thread(struct printer *printer, uint32_t index)
{
    const struct trace_thread *thread = &printer->trace->threads.items[index];

    if (thread->run != printer->run) {
        print_death(printer);
        printer->run = thread->run;
        fprintf(printer->output->file, "# Run %" PRIu32 "\n", thread->run + 1);
    }
    printer->thread = index;
    printer->tid_length =
        PUT_LITERAL(put_number(PUT_LITERAL(printer->tid, "["), thread->entry.tid, TID_WIDTH, ' '),
                    "]") -
        printer->tid;
    for (size_t i = 0; i < printer->layout->field_count; i++) {
        if (printer->layout->fields[i] == FIELD_TASK) {
            free(printer->task.text);
            printer->task = padded_name(thread->entry.name);
        }
    }
}

static void print_heading(const struct output *output, const struct line_layout *layout)
{
    if (!layout->field_count)
        return;
    fputs(style_on(output, STYLE_BOLD), output->file);
    for (size_t i = 0; i < layout->field_count; i++)
        fprintf(output->file, "%s%s", i ? " " : "#", field_headings[layout->fields[i]]);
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

ALWAYS_INLINE bool is_plain(const struct call_event *event, size_t depth)
{
    return (event->kind == EVENT_ENTER ||
            (event->kind == EVENT_LEAVE && event->end == CALL_RETURNED)) &&
           event->call->origin == CALL_ENTERED && depth < DEEPEST_INDENT;
}

/*
 * Nearly all of a replay: the lines that put_entry and put_exit would give, for as long as they are
 * plain. An entry waits for the event after it. Returns whether `entry` is one that still does.
 */
static __attribute__((noinline, hot)) bool put_plain_lines(struct printer *printer,
                                                           struct timeline *timeline,
                                                           struct timeline_turn turn,
                                                           struct timeline_event *entry)
{
    const struct function_text *waiting = text_of(printer, entry->function);
    char *end = printer->end, *full = printer->buffer + FLUSH_SIZE;
    struct call_event event = {0};
    struct call_reader reader = turn.reader;
    bool found;

    while ((found = reader_next(&reader, &event)) && is_plain(&event, reader_depth(&reader))) {
        const struct function_text *function = text_of(printer, event.call->function);
        size_t depth = reader_depth(&reader);

        if (event.time_ns > turn.end_ns || end >= full || function->is_off_cpu)
            break;
        if (event.kind == EVENT_LEAVE) {
            end = start_plain_line(printer, end, depth, &event.total_ns);
            end = waiting
                      ? PUT_LITERAL(put_piece(end, function->call), ";\n")
                      : PUT_LITERAL(put_piece(PUT_LITERAL(end, "} /* "), function->label), " */\n");
            waiting = NULL;
            continue;
        }
        if (waiting)
            end = PUT_LITERAL(
                put_piece(start_plain_line(printer, end, depth - 2, NULL), waiting->call), " {\n");
        waiting = function;
        entry->function = event.call->function;
        entry->depth = depth - 1;
    }
    printer->end = end;
    timeline_take_back(timeline, reader, event, found);
    return waiting;
}

/* Takes a leaf's exit too. */
static char *put_event(const struct printer *printer, struct timeline *timeline,
                       const struct timeline_event *event)
{
    const struct timeline_event *next = timeline_peek(timeline);
    char *end;

    if (event->kind == EVENT_LEAVE)
        return put_exit(printer, event);
    if (event->kind != EVENT_ENTER)
        return (event->kind == EVENT_NOTE ? put_mark : put_notice)(printer, event);
    if (!next || next->kind != EVENT_LEAVE || printer->layout->flat)
        return put_entry(printer, event, NULL);
    end = put_entry(printer, event, next);
    timeline_skip(timeline);
    return end;
}

static void try_plain_lines(struct printer *printer, struct timeline *timeline)
{
    const struct timeline_event *next = timeline_peek(timeline);
    struct timeline_event entry;
    struct timeline_turn turn;

    if (!next || next->kind != EVENT_ENTER || next->origin != CALL_ENTERED || next->values.left ||
        next->depth >= DEEPEST_INDENT || !timeline_lend(timeline, &turn))
        return;
    entry = *next;
    if (put_plain_lines(printer, timeline, turn, &entry))
        printer->end = PUT_LITERAL(put_event(printer, timeline, &entry), "\n");
}

static void print_events(struct printer *printer, struct timeline *timeline)
{
    bool is_usual = has_plain_lines(printer);
    struct timeline_event event;

    while (timeline_next(timeline, &event)) {
        if (unlikely(event.thread != printer->thread))
            switch_thread(printer, event.thread);
        if (event.kind == EVENT_ABANDON)
            continue;
        printer->end = PUT_LITERAL(put_event(printer, timeline, &event), "\n");
        if (is_usual && printer->end - printer->buffer < FLUSH_SIZE)
            try_plain_lines(printer, timeline);
        if (printer->end - printer->buffer >= FLUSH_SIZE) {
            flush(printer);
            if (ferror(printer->output->file))
                return;
        }
    }
    print_death(printer);
}

void print_call_lines(const struct output *output, struct timeline *timeline,
                      const struct catalog *catalog, const uint32_t *indexes,
                      const struct line_layout *layout)
{
    /* An escaped byte takes four, and a thread's name is a text like any other. */
    const size_t longest_task = 4 * MAX_TEXT_LENGTH + NAME_WIDTH;
    size_t count = catalog->functions.count, longest = 0;
    struct printer printer = {.output = output,
                              .layout = layout,
                              .trace = timeline->trace,
                              .indexes = indexes,
                              .functions = allocate(count, sizeof *printer.functions),
                              .thread = UINT32_MAX,
                              .task = padded_name("")};

    for (size_t i = 0; i < count; i++) {
        struct function_text *text = &printer.functions[i];

        function_text_init(text, catalog->functions.items[i]);
        longest = MAX(longest, text->call.length + text->module.length + text->source.length);
    }
    /* Once it is full, the entry that was waiting may still follow. */
    printer.end = printer.buffer =
        allocate(FLUSH_SIZE + 2 * (LINE_OVERHEAD + 2 * DEEPEST_INDENT + longest) + longest_task, 1);
    timeline->skips_counters = true;
    print_heading(output, layout);
    print_events(&printer, timeline);
    for (size_t i = 0; i < count; i++)
        function_text_deinit(&printer.functions[i]);
    free(printer.functions);
    free(printer.task.text);
    free(printer.buffer);
}
