#include "cmd/options/command.h"

extern const struct command record_command, control_command, live_command, top_command,
    replay_command, report_command, diff_command, graph_command, explain_command, annotate_command,
    heap_command, locks_command, system_command, tui_command, query_command, export_command,
    info_command, dump_command, import_command;

const struct command *const commands[] = {
    &record_command, &live_command,  &top_command,    &control_command, &replay_command,
    &report_command, &diff_command,  &graph_command,  &explain_command, &annotate_command,
    &heap_command,   &locks_command, &system_command, &tui_command,     &query_command,
    &export_command, &info_command,  &dump_command,   &import_command,  NULL};

const struct command *find_command(const char *name)
{
    for (const struct command *const *command = commands; *command; command++)
        if (same_text(name, (*command)->name))
            return *command;
    return NULL;
}

const struct term recording_statuses[] = {
    {"N", "The program's own status"},    {"128+N", "Signal N killed the program"},
    {"125", "Bad usage, or ftr failed"},  {"126", "The program cannot be run"},
    {"127", "The program was not found"}, {0},
};

const struct term reading_statuses[] = {
    {"0", "There is a result; a warning says so if the trace is incomplete"},
    {"2", "Bad usage, unusable input, or output that cannot be written"},
    {0},
};

const struct term variables[] = {
    {"PATH", "Where a program without a slash in its name is looked for"},
    {"PAGER", "Shows the output on a terminal. The default is less, and an empty one is none"},
    {"LESS", "The options of less. If it is not set, ftr sets it to FRX"},
    {"NO_COLOR", "Unless it is empty, there is no colour without --color=always"},
    {"TERM", "The kind of terminal; dumb has no colour"},
    {"EDITOR", "Opens a function's source from the terminal browser. The default is vi"},
    {"TMPDIR", "The folder for temporary traces, such as a piped one. The default is /tmp"},
    {"HOME", "perf's copies of the traced binaries are looked for in its folder .debug"},
    {0},
};

const struct command overview = {
    .summary = "a function tracer",
    .description =
        "Traces every call of a program's functions, and answers three questions: where did the "
        "time go, why was this call slow, and did my change make it slower? Build the program with "
        "-g, and with -pg or -finstrument-functions; or let 'ftr record -P .' patch an ordinary "
        "build.",
    .details = "Without a command, ftr runs the program as "
               "'ftr live' does.\n"
               "A reading command takes its trace as an argument or by -d, and defaults to "
               "ftr.data. Results go to standard output. Notes and warnings go to standard error, "
               "and -q leaves only the warnings. Colour and the pager appear only on a terminal.\n"
               "A long option may be cut short as long as that is not ambiguous. Write it in full "
               "in a script, since a later release may add others. A time needs a unit, as in "
               "1.5ms. A size is in bytes, or as in 64M.",
    .examples = TERMS({"cc -O2 -g -pg app.c -o app", "Build for tracing"},
                      {"ftr record ./app", "Write every call to " DEFAULT_TRACE},
                      {"ftr report -s self", "Where did the time go?"},
                      {"ftr explain handle_request", "Why was its slowest call slow?"},
                      {"ftr diff ftr.data.old ftr.data", "Did my change make it slower?"}),
    .statuses = TERMS({"record, live, top",
                       "The program's own status, or 128 + the signal that killed it; 125 if ftr "
                       "failed, 126 if the program cannot be run, 127 if it was not found"},
                      {"diff --fail-over", "1 if the limit is passed"},
                      {"the others", "0 with a result; 2 for bad usage or unusable input"}),
    .variables = NAMES("PATH", "PAGER", "LESS", "NO_COLOR", "TERM", "EDITOR", "TMPDIR", "HOME"),
    .pages = NAMES("commands.md"),
};
