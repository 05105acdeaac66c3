#include <unistd.h>

#include "cmd/base/message.h"
#include "cmd/options/columns.h"
#include "cmd/options/recording.h"
#include "cmd/view/tui/screen.h"
#include "cmd/watch.h"
#include "utils/base/units.h"

#define SHORTEST_INTERVAL_NS (50 * NS_PER_MS)
/* So that the screen is there at once. */
#define FIRST_SCREEN_NS (250 * NS_PER_MS)
#define USUAL_KEPT_NS (10 * NS_PER_S)
enum { MOST_INTERVAL_BYTES = 128 << 20, USUAL_TEXT_ROWS = 20 };

enum { KEY_INTERVAL = FIRST_LONG_KEY, KEY_ITERATIONS, KEY_KEEP, KEY_FORMAT };

struct top_command {
    struct record_options record;
    struct watch_options watch;
    bool prints; /* even on a terminal */
    bool has_rows;
};

static void take_option(struct parser *parser, void *input, int key, char *value)
{
    struct top_command *command = input;
    struct watch_options *watch = &command->watch;

    command->prints |= key == KEY_FORMAT || key == KEY_ITERATIONS;
    command->has_rows |= key == 'n';
    switch (key) {
    case KEY_INTERVAL:
        command->record.feed.interval_ns = option_time(parser, "--interval", value);
        if (command->record.feed.interval_ns < SHORTEST_INTERVAL_NS)
            usage_error(parser, "--interval: %s is less than the least, 50ms", value);
        break;
    case KEY_ITERATIONS:
        watch->intervals = option_positive_count(parser, "--iterations", value);
        break;
    case KEY_KEEP:
        watch->kept_ns = option_time(parser, "--keep", value);
        break;
    case KEY_FORMAT:
        take_format(parser, &watch->request.format, key, value);
        break;
    case 'n':
        watch->request.most_rows = option_count(parser, "-n", value);
        break;
    case 'd':
        if (same_text(value, "-"))
            usage_error(parser, "the tables have standard output, so give -d a file");
        watch->path = value;
        break;
    }
}

/* Counters have columns too, which are known only from a trace. */
static void check_keys(const struct parser *parser, const struct top_command *command)
{
    struct column_choice choice;
    struct error error;

    if (!column_choice_init(&choice, &interval_metrics, &command->watch.request, &error) &&
        !command->record.counters.settings.count)
        usage_error(parser, "%s", error.text);
    column_choice_deinit(&choice);
}

static void finish(const struct parser *parser, void *input)
{
    struct top_command *command = input;
    struct record_options *options = &command->record;

    if (options->ring_size || options->most_bytes)
        usage_error(parser, "top keeps only the last seconds, so leave out --ring and --max-size");
    if (options->kernel.categories || options->kernel.function_depth || options->kernel.system_wide)
        usage_error(parser, "top shows the program's functions; for the kernel's work, use 'ftr "
                            "record' and 'ftr system'");
    check_keys(parser, command);
    options->prefers_profile = true;
}

static void hold_output(void *context)
{
    held_output_divert(((struct watch_options *)context)->held);
}

/* So that a script gets only the tables. */
static void send_output_to_errors(void *context)
{
    (void)context;
    dup2(STDERR_FILENO, STDOUT_FILENO);
}

static int show_screen(struct top_command *command)
{
    struct watch_options *watch = &command->watch;
    struct error error;
    int status;

    if (!screen_is_usable(&error) || !(watch->held = held_output_create(&error))) {
        say("%s", error.text);
        return EXIT_FTR_FAILED;
    }
    command->record.feed.first_ns = MIN(command->record.feed.interval_ns, FIRST_SCREEN_NS);
    status = record_and_view(&command->record,
                             &(struct viewing){watch_on_screen, hold_output, watch, true});
    held_output_finish(watch->held);
    return status;
}

static int print_tables(struct top_command *command)
{
    struct watch_options *watch = &command->watch;

    if (!command->has_rows && watch->request.format == FORMAT_TEXT)
        watch->request.most_rows = USUAL_TEXT_ROWS;
    command->record.feed.first_ns = command->record.feed.interval_ns;
    return record_and_view(&command->record,
                           &(struct viewing){watch_in_tables, send_output_to_errors, watch, false});
}

static int run(struct parser *parser)
{
    struct top_command command = {
        .record.feed = {NS_PER_S, .most_bytes = MOST_INTERVAL_BYTES, .measures_time = true},
        .watch = {.request.most_rows = SIZE_MAX, .kept_ns = USUAL_KEPT_NS}};
    AUTO_FREE char *name = NULL;
    struct error error;
    int status;

    parse_options(parser, &command);
    command.record.quiet = command.watch.view.quiet;
    name = parser->program ? copy_text(*parser->program)
                           : format_text("process %d", command.record.pid);
    command.watch.name = name;
    status =
        !command.prints && screen_is_there(&error) ? show_screen(&command) : print_tables(&command);
    record_options_deinit(&command.record);
    table_request_free_keys(&command.watch.request);
    return status;
}

static char *interval_keys(void)
{
    return metric_list(&interval_metrics);
}

static const struct option_row rows[] = {
    {"interval", KEY_INTERVAL, "TIME", .help = "How long each table is of (default 1s)"},
    {"iterations", KEY_ITERATIONS, "N", .help = "Print N tables, and quit"},
    {"format", KEY_FORMAT, "FORMAT", .choices = format_names,
     .help = "Print the tables, as text, csv or lines of json"},
    {"rows", 'n', "N", .help = "Print only the first N rows (default 20 in text)"},
    {"data", 'd', "FILE", TAKES_FILE, .help = "Where the key w saves (default " DEFAULT_TRACE ")",
     .details = "If the tables are printed, the last seconds are saved there at the end."},
    {"keep", KEY_KEEP, "TIME", IS_RARE, .help = "How much is kept for saving (default 10s)"},
    {0},
};

static const struct option_group own_options = {
    .rows = rows,
    .take = take_option,
    .finish = finish,
    .parts = PARTS({KEY_OPTIONS(interval_keys, "Sort by these keys, largest first", NULL),
                    .offset = offsetof(struct top_command, watch.request)},
                   {&recording_options, .offset = offsetof(struct top_command, record)},
                   {&view_options, .offset = offsetof(struct top_command, watch.view)}),
};

const struct command top_command = {
    .name = "top",
    .run = run,
    .options = &own_options,
    .arguments = ARGUMENTS_PROGRAM,
    .usage = "{-p PID | [--] PROGRAM [ARGS...]}",
    .summary = "a live table of a running program's functions",
    .description = "Shows a live table of a program's functions. Press ? there for the keys.",
    .details = "Without -P or a filter it records as --profile does. Off a terminal it prints a "
               "table for each interval. Quitting leaves an attached process as it was, and "
               "sends SIGTERM to a PROGRAM.",
    .examples = TERMS({"ftr top -p 1234", "What a server is busy with"},
                      {"ftr top -p 1234 -P ^handle_ -s p99", "Its handlers, by their latency"},
                      {"ftr top --format=json --iterations 60 ./app", "A minute, for a script"}),
    .statuses = recording_statuses,
    .variables = NAMES("PATH", "TERM", "NO_COLOR", "EDITOR", "TMPDIR"),
    .related = NAMES("record", "live", "report", "tui"),
    .pages = NAMES("top.md", "profile.md"),
};
