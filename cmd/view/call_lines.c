#include "cmd/view/call_lines.h"

#include <ctype.h>
#include <inttypes.h>

#include "cmd/view/columns.h"
#include "cmd/view/trace_info.h"
#include "utils/base/units.h"

enum {
    FLUSH_SIZE = 64 << 10,
    /* Deeper calls start from the left again, behind their depth. */
    DEEPEST_INDENT = 1024,
    TID_WIDTH = 7,
    TIME_WIDTH = 17,
    ADDRESS_WIDTH = 12,
    NAME_WIDTH = 15,
    /* Of a line, apart from its indentation and the texts of the trace. */
    LINE_OVERHEAD = 1024,
};

static const char *const field_names[] = {"duration", "tid",  "time",   "delta", "elapsed",
                                          "addr",     "task", "module", "none",  NULL};
static const char *const field_headings[LINE_FIELDS] = {
    "  DURATION", "    TID  ",    "             TIME", "     DELTA",
    "   ELAPSED", "     ADDRESS", "           TASK",   "         MODULE",
};

struct piece {
    char *text;
    size_t length;
};

struct function_text {
    struct piece label;
    struct piece call; /* the label, with () unless it has parameters */
    struct piece module;
    struct piece source;
    size_t brackets_at; /* in `call`, where its arguments go */
    size_t brackets_length;
    uint64_t address;
    bool is_off_cpu;
    enum mark_color color;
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

struct line_layout default_line_layout(void)
{
    return (struct line_layout){.fields = {FIELD_DURATION, FIELD_TID}, .field_count = 2};
}

static void add_field(struct line_layout *layout, enum line_field field)
{
    for (size_t i = 0; i < layout->field_count; i++)
        if (layout->fields[i] == field)
            return;
    layout->fields[layout->field_count++] = field;
}

bool parse_line_fields(const char *list, struct line_layout *layout, struct error *error)
{
    texts_t names = {0};
    bool known = true;

    split_list(list, &names);
    if (!names.count || *names.items[0] != '+')
        layout->field_count = 0;
    for (size_t i = 0; known && i < names.count; i++) {
        int field;

        known = choose("-f", names.items[i] + (*names.items[i] == '+'), field_names, &field, error);
        if (known && field < LINE_FIELDS)
            add_field(layout, field);
    }
    texts_free(&names);
    return known;
}

static struct piece piece_of(char *text)
{
    return (struct piece){text, strlen(text)};
}

static struct piece padded_name(const char *name)
{
    AUTO_FREE char *printable = printable_text(name);

    return piece_of(format_text("%*s%s", (int)(NAME_WIDTH - MIN(text_width(printable), NAME_WIDTH)),
                                "", printable));
}

/* Qualifiers may follow them. The brackets of "operator()" are its name. */
static bool ends_with_parameters(const char *name, size_t length)
{
    const size_t operator_length = strlen("operator()");

    while (length && (islower((unsigned char)name[length - 1]) || strchr(" &", name[length - 1])))
        length--;
    return length && name[length - 1] == ')' &&
           !(length >= operator_length &&
             starts_with(name + length - operator_length, "operator()"));
}

/* Details such as " [a.c]" come last. Brackets before that are the name's: "<impl [T]>::len". */
static size_t length_without_details(const char *label)
{
    size_t length = strlen(label), depth = 0;

    for (size_t at = length; at > 1 && (depth || label[at - 1] == ']'); at--) {
        depth += (label[at - 1] == ']') - (label[at - 1] == '[');
        if (!depth && label[at - 2] == ' ')
            length = --at - 1;
    }
    return length;
}

static struct function_text describe(const struct function *function)
{
    AUTO_FREE char *source = function_source(function);
    const char *label = function->label;
    int length = length_without_details(label);
    bool has_parameters = ends_with_parameters(label, length);

    return (struct function_text){piece_of(copy_text(label)),
                                  piece_of(format_text("%.*s%s%s", length, label,
                                                       has_parameters ? "" : "()", label + length)),
                                  padded_name(function->module),
                                  piece_of(printable_text(source)),
                                  length,
                                  has_parameters ? 0 : 2,
                                  function->address,
                                  is_off_cpu(function->kind),
                                  function->color};
}

#define PUT_LITERAL(end, literal) ((char *)mempcpy(end, literal, sizeof(literal) - 1))

static char *put_piece(char *end, struct piece piece)
{
    return mempcpy(end, piece.text, piece.length);
}

static char *put_spaces(char *end, size_t count)
{
    return (char *)memset(end, ' ', count) + count;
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

static const char *const origin_notes[] = {"", "resumed", "inherited", "entered earlier"};
static const char *const end_notes[] = {"", "unwound", "unfinished", "suspended", "continues"};

/* `leave` is the call's exit, if it has no events inside. */
static char *put_entry(const struct printer *printer, const struct timeline_event *event,
                       const struct timeline_event *leave)
{
    const struct function_text *function = &printer->functions[printer->indexes[event->function]];
    char *end = start_line(printer, event, function, leave ? &leave->total_ns : NULL);

    if (unlikely(function->is_off_cpu && leave))
        return put_comment(printer, end, "",
                           (const char *[]){function->label.text, origin_notes[event->origin],
                                            end_notes[leave->end], NULL});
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
    return put_comment(
        printer, end, " ",
        (const char *[]){origin_notes[event->origin], leave ? end_notes[leave->end] : "",
                         printer->layout->source ? function->source.text : "", NULL});
}

static char *put_exit(const struct printer *printer, const struct timeline_event *event)
{
    const struct function_text *function = &printer->functions[printer->indexes[event->function]];
    char *end = start_line(printer, event, function, &event->total_ns);

    if (printer->layout->flat) {
        end = put_result(printer, put_piece(PUT_LITERAL(end, "exit "), function->label), event);
        return put_comment(printer, end, " ", (const char *[]){end_notes[event->end], NULL});
    }
    if (likely(event->end == CALL_RETURNED && !printer->output->color && !event->values.left))
        return PUT_LITERAL(put_piece(PUT_LITERAL(end, "} /* "), function->label), " */");
    end = put_result(printer, PUT_LITERAL(end, "}"), event);
    return put_comment(printer, stpcpy(end, event->values.left ? ";" : ""), " ",
                       (const char *[]){function->label.text, end_notes[event->end], NULL});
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

static void print_events(struct printer *printer, struct timeline *timeline)
{
    struct timeline_event event;

    while (timeline_next(timeline, &event)) {
        const struct timeline_event *next = timeline_peek(timeline);
        char *end;

        if (unlikely(event.thread != printer->thread))
            switch_thread(printer, event.thread);
        if (event.kind == EVENT_ENTER) {
            bool is_leaf = next && next->kind == EVENT_LEAVE && !printer->layout->flat;

            end = put_entry(printer, &event, is_leaf ? next : NULL);
            if (is_leaf)
                timeline_skip(timeline);
        } else if (event.kind == EVENT_LEAVE) {
            end = put_exit(printer, &event);
        } else if (event.kind == EVENT_ABANDON) {
            continue;
        } else if (event.kind == EVENT_NOTE) {
            end = put_mark(printer, &event);
        } else {
            end = put_notice(printer, &event);
        }
        printer->end = PUT_LITERAL(end, "\n");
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
        struct function_text text = printer.functions[i] = describe(catalog->functions.items[i]);

        longest = MAX(longest, text.call.length + text.module.length + text.source.length);
    }
    printer.end = printer.buffer =
        allocate(FLUSH_SIZE + LINE_OVERHEAD + 2 * DEEPEST_INDENT + longest_task + longest, 1);
    timeline->skips_counters = true;
    print_heading(output, layout);
    print_events(&printer, timeline);
    for (size_t i = 0; i < count; i++) {
        free(printer.functions[i].label.text);
        free(printer.functions[i].call.text);
        free(printer.functions[i].module.text);
        free(printer.functions[i].source.text);
    }
    free(printer.functions);
    free(printer.task.text);
    free(printer.buffer);
}
