#include <unistd.h>

#include "cmd/base/message.h"
#include "cmd/options/filters.h"
#include "cmd/options/reading.h"
#include "cmd/options/recording.h"
#include "cmd/record/control/channel.h"
#include "cmd/record/control/messages.h"
#include "cmd/view/table/json.h"
#include "utils/base/units.h"

enum { KEY_SNAPSHOT_OVER = FIRST_LONG_KEY };

static const char *const verbs[] = {"on", "off", "snapshot", "finish", "status", "filter", NULL};
static const char *const states[] = {"on", "off", "finished"};
static const char *const formats[] = {"text", "json", NULL};

struct control_command {
    struct record_options options;
    ARRAY(const char *) arguments;
    pid_t pid;
    enum verb verb;
    bool wants_json;
    bool quiet;
};

static void take_argument(void *input, char *argument)
{
    array_add(&((struct control_command *)input)->arguments, argument);
}

static void take_format_name(struct parser *parser, void *input, int key, char *value)
{
    (void)key;
    *(bool *)input = option_choice(parser, "--format", value, formats);
}

static void take_filter_option(struct parser *parser, void *input, int key, char *value)
{
    struct record_options *options = input;

    if (key == KEY_SNAPSHOT_OVER)
        parse_snapshot_over(parser, value, &options->filters);
    else
        patch_options.take(parser, options, key, value);
}

static void finish_filter_options(const struct parser *parser, void *input)
{
    if (((struct record_options *)input)->filters.starts_off)
        usage_error(parser, "--trace is for the start; use 'ftr control off'");
    patch_options.finish(parser, input);
}

static void read_arguments(const struct parser *parser, void *input)
{
    struct control_command *command = input;
    bool has_verb = false;

    array_for_each(argument, &command->arguments) {
        struct error error;
        uint64_t number;

        if (!command->pid && parse_count(*argument, &number, &error)) {
            command->pid = option_count_in(parser, "PID", *argument, 1, MAX_PIDS);
        } else if (has_verb) {
            usage_error(parser, "'%s' is one word too many%s", *argument,
                        command->verb == VERB_FILTER ? "; write a filter as in -F FUNC" : "");
        } else {
            command->verb = option_choice(parser, "the action", *argument, verbs);
            has_verb = true;
        }
    }
    if (!has_verb)
        usage_error(parser, "say what to do: %s", join_list(verbs));
}

static void print_line(const struct output *output, const char *title, char *text)
{
    fprintf(output->file, "%-10s ", title);
    put_printable(output, text);
    fputc('\n', output->file);
    free(text);
}

static void print_status(const struct output *output, const struct recording_status *status)
{
    AUTO_FREE char *counted =
        format_text(", and %s counted", count_text(status->counted_calls).text);
    AUTO_FREE char *off =
        format_text(", of which %s off", brief_duration_text(status->off_ns).text);
    bytes_t processes = {0};

    array_for_each(pid, &status->processes) {
        AUTO_FREE char *item = format_text("%d", *pid);

        bytes_put_item(&processes, " ", item);
    }
    print_line(output, "Tracing", copy_text(states[status->tracing]));
    print_line(output, "Recorder", format_text("%" PRIu64, status->recorder));
    print_line(output, "Command",
               format_text("%s%s", status->command, status->is_attached ? " (attached)" : ""));
    print_line(output, "Processes", bytes_as_text(&processes));
    print_line(output, "Time",
               format_text("%s%s", brief_duration_text(status->elapsed_ns).text,
                           status->off_ns ? off : ""));
    print_line(output, "Trace",
               format_text("%s%s%s", status->trace, *status->trace ? ", " : "",
                           size_text(status->size).text));
    print_line(output, "Calls",
               format_text("%s%s; %s records lost", count_text(status->calls).text,
                           status->counted_calls ? counted : "",
                           status->lost ? count_text(status->lost).text : "no"));
    if (status->ring_size)
        print_line(output, "Ring",
                   format_text("%s; %s snapshot%s", size_text(status->ring_size).text,
                               count_text(status->snapshots).text, plural(status->snapshots)));
    print_line(output, "Filters", copy_text(*status->filters ? status->filters : "none"));
    if (*status->patterns)
        print_line(output, "Patches", copy_text(status->patterns));
}

static void print_status_json(const struct output *output, const struct recording_status *status)
{
    struct result result =
        result_start(output, FORMAT_JSON, (struct completeness){!status->lost, status->lost});
    json_t *document = result.document, *processes;

    json_set_text(document, "tracing", states[status->tracing]);
    json_set_count(document, "recorder_pid", status->recorder);
    json_set_count(document, "pid", status->target);
    json_object_set_new(document, "attached", json_boolean(status->is_attached));
    json_set_text(document, "command", status->command);
    processes = json_add_list(document, "processes");
    array_for_each(pid, &status->processes)
        json_array_append_new(processes, json_integer(*pid));
    json_set_count(document, "elapsed_ns", status->elapsed_ns);
    json_set_count(document, "off_ns", status->off_ns);
    json_set_text(document, "trace", status->trace);
    json_set_count(document, "size", status->size);
    json_set_count(document, "calls", status->calls);
    json_set_count(document, "counted_calls", status->counted_calls);
    json_set_count(document, "ring_size", status->ring_size);
    json_set_count(document, "snapshots", status->snapshots);
    json_set_count(document, "changes", status->changes);
    json_set_text(document, "filters", status->filters);
    json_set_text(document, "patches", status->patterns);
    result_finish(&result);
}

static bool ask(const struct control_command *command, struct control_reply *reply,
                struct error *error)
{
    struct control_request request = {command->verb, command->options.filters,
                                      command->options.patching};
    int connection = channel_connect(command->pid, error);
    bytes_t question = {0}, answer = {0};
    bool is_answered;

    if (connection < 0)
        return false;
    request_put(&question, &request);
    is_answered = channel_send(connection, &question) && channel_receive(connection, &answer);
    if (!is_answered && errno == EMSGSIZE)
        error_set(error, "the filters are too long to send; name fewer functions, or use patterns");
    else if (!is_answered)
        error_set(error, "the recorder has ended without an answer");
    else if (!(is_answered = reply_read(cursor_over(answer.items, answer.count), reply)))
        error_set(error, "the recorder's answer makes no sense; it may be of another release");
    array_free(&question);
    array_free(&answer);
    close(connection);
    return is_answered;
}

static int show(const struct control_command *command, const struct control_reply *reply)
{
    struct output output;

    array_for_each(problem, &reply->problems)
        say("%s%s", reply->outcome == CONTROL_DONE ? "warning: " : "", *problem);
    array_for_each(note, &reply->notes)
        if (!command->quiet)
            say("%s", *note);
    if (command->verb != VERB_STATUS || reply->outcome != CONTROL_DONE)
        return reply->outcome;
    output_open(&output, &(struct output_options){.no_pager = true});
    (command->wants_json ? print_status_json : print_status)(&output, &reply->status);
    return output_close(&output);
}

static int run(struct parser *parser)
{
    struct control_command command = {0};
    AUTO_FREE char *filters = NULL, *patterns = NULL;
    struct control_reply reply = {0};
    struct error error;
    int status;

    parse_options(parser, &command);
    filters = filters_text(&command.options.filters);
    patterns = patterns_text(&command.options.patching);
    if (command.verb != VERB_FILTER && (*filters || *patterns))
        usage_error(parser, "filters go with 'ftr control filter', and not with %s",
                    verbs[command.verb]);
    status = ask(&command, &reply, &error) ? show(&command, &reply) : say_error(&error);
    reply_deinit(&reply);
    record_options_deinit(&command.options);
    array_free(&command.arguments);
    return status;
}

static const struct option_group replaced_options = {
    .rows = ROWS(
        {"patch", 'P', "FUNC[@LIB]", .help = "Patch these functions in place of the present ones"},
        {"unpatch", 'U', "FUNC[@LIB]", IS_RARE,
         .help = "Patch neither these functions nor library calls to them"},
        {"snapshot-over", KEY_SNAPSHOT_OVER, "FUNC=TIME", IS_RARE,
         .help = "Take a snapshot when a call of FUNC has lasted longer than TIME"}),
    .take = take_filter_option,
    .finish = finish_filter_options,
    .parts = PARTS({&filter_options, .offset = offsetof(struct record_options, filters)},
                   {.group = &file_options}),
};

static const struct option_group format_option = {
    .rows = ROWS({"format", FIRST_LONG_KEY, "FORMAT", .choices = formats,
                  .help = "Of the status: text (default) or json"}),
    .take = take_format_name,
};

static const struct option_group own_options = {
    .take_argument = take_argument,
    .finish = read_arguments,
    .parts = PARTS({&format_option, .offset = offsetof(struct control_command, wants_json)},
                   {&replaced_options, .offset = offsetof(struct control_command, options)},
                   {&quiet_option, .offset = offsetof(struct control_command, quiet)}),
};

const struct command control_command = {
    .name = "control",
    .run = run,
    .options = &own_options,
    .arguments = ARGUMENTS_ACTION,
    .usage = "[PID] on|off|snapshot|finish|status|filter",
    .summary = "switch or refilter a recording while it runs",
    .description = "Changes a recording while it runs, and returns when that has taken effect. PID "
                   "is the recorder's or that of a process that it traces, and is needed only if "
                   "you have several recordings.",
    .details = "on and off switch tracing in every process, snapshot saves the rings of --ring, "
               "and finish ends the recording and lets the program go on. filter replaces all "
               "filters and triggers with those that follow, and the patches too if -P or -U is "
               "among them. Only the recording's own user and root can control it.",
    .examples = TERMS(
        {"ftr control 1234 on", "Start the stretch that matters, under 'record --trace=off'"},
        {"ftr control 1234 filter -F handle_request -t 1ms", "From now on, only the slow requests"},
        {"ftr control 1234 status --format=json", "For a script"}),
    .statuses = TERMS({"0", "It has taken effect"},
                      {"1", "It has taken effect only in part; a message says what is missing"},
                      {"2", "Bad usage, no such recording, or a refusal; nothing has changed"}),
    .variables = NAMES("TERM"),
    .related = NAMES("record", "info"),
    .pages = NAMES("control.md", "filters.md"),
};
