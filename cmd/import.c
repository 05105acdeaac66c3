#include <sys/sendfile.h>
#include <unistd.h>

#include "cmd/commands.h"
#include "cmd/message.h"
#include "cmd/options.h"
#include "cmd/pt_options.h"
#include "cmd/record/destination.h"
#include "utils/base/scratch.h"
#include "utils/base/units.h"
#include "utils/trace/import/uftrace.h"

struct import_command {
    struct pt_options pt;
    struct output_options output;
    const char *path;
    bool quiet;
    bool is_uftrace;
};

static void check_command(const struct argp_state *state, struct import_command *command)
{
    const struct pt_request *request = &command->pt.request;

    if (!request->inputs.count)
        usage_error(state, "name what to import: a uftrace.data, a perf.data or raw streams");
    array_for_each(input, &request->inputs)
        command->is_uftrace |= is_uftrace_folder(*input);
    if (command->is_uftrace && request->inputs.count > 1)
        usage_error(state, "a uftrace recording is imported alone; -d names the trace to write");
    if (command->is_uftrace && command->pt.are_given)
        usage_error(state, "%s is a uftrace recording: the options for Intel PT do not apply",
                    request->inputs.items[0]);
    if (command->path && request->task != CONVERT_CALLS)
        usage_error(state, "a listing goes to standard output, and writes no trace: leave out -d");
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct import_command *command = state->input;

    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &command->pt;
    else if (key == 'd')
        command->path = value;
    else if (key == 'q')
        command->quiet = true;
    else if (key == OPTION_NO_PAGER)
        command->output.no_pager = true;
    else if (key == ARGP_KEY_ARG)
        array_add(&command->pt.request.inputs, value);
    else if (key == ARGP_KEY_END)
        check_command(state, command);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static bool print_line(void *context, const char *line)
{
    const struct output *output = context;

    put_printable(output, line);
    return fputc('\n', output->file) != EOF && !ferror(output->file);
}

static int conclude(struct import *import, bool is_done, const struct error *error)
{
    array_for_each(warning, &import->warnings)
        warn("%s", *warning);
    texts_free(&import->warnings);
    if (!is_done)
        say("%s", error->text);
    return is_done ? 0 : EXIT_UNUSABLE;
}

static int list(struct import_command *command)
{
    struct pt_request *request = &command->pt.request;
    struct import import = {.descriptor = -1};
    struct output output;
    struct error error;
    bool is_done;
    int status;

    output_open(&output, &command->output);
    request->take_line = print_line;
    request->context = &output;
    is_done = import_pt(&import, request, &error);
    status = output_close(&output);
    return conclude(&import, is_done || output.reader_left, &error) ?: status;
}

/* The conversion may take long, so it is made in a file that an interrupt leaves nothing of. */
static bool save(const struct import *import, const char *path, struct error *error)
{
    struct destination destination;
    bool is_saved = destination_init(&destination, path, error);

    for (off_t offset = 0; is_saved && (uint64_t)offset < import->writer.size;)
        if (sendfile(destination.descriptor, import->descriptor, &offset,
                     import->writer.size - offset) <= 0)
            is_saved = fail(error, "cannot write %s: %m", path);
    is_saved = is_saved && destination_commit(&destination, error);
    destination_deinit(&destination);
    return is_saved;
}

static bool can_save(const char *path, struct error *error)
{
    struct destination destination;
    bool can = destination_init(&destination, path, error);

    destination_deinit(&destination);
    return can;
}

static int convert(const struct import_command *command)
{
    const struct pt_request *request = &command->pt.request;
    const char *path = command->path ? command->path : DEFAULT_TRACE;
    struct import import = {.descriptor = -1};
    const struct trace_writer *written = &import.writer;
    struct error error;
    bool is_done = can_save(path, &error) && (import.descriptor = open_scratch_file(&error)) >= 0 &&
                   (command->is_uftrace ? import_uftrace(&import, request->inputs.items[0], &error)
                                        : import_pt(&import, request, &error)) &&
                   save(&import, path, &error);
    int status;

    if (import.descriptor >= 0)
        close(import.descriptor);
    status = conclude(&import, is_done, &error);
    if (is_done && !command->quiet)
        say("%s call%s in %s thread%s, %s in %s%s", count_text(written->calls).text,
            plural(written->calls), count_text(written->threads).text, plural(written->threads),
            size_text(written->size).text, path,
            import.has_losses ? "; it is incomplete, and 'ftr info' says why" : "");
    return status;
}

int command_import(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"data", 'd', "FILE", 0, "The trace to write (default " DEFAULT_TRACE ")", 0},
        {"no-pager", OPTION_NO_PAGER, NULL, 0, "Do not page a listing on a terminal", 0},
        {"quiet", 'q', NULL, 0, "Only warnings and errors on standard error", 0},
        {0},
    };
    static const struct argp_child children[] = {{&pt_argp, 0, NULL, 0}, {0}};
    static const struct argp argp = {
        .options = options,
        .parser = parse_option,
        .args_doc = "INPUT...",
        .doc = "Converts a uftrace recording, or an Intel Processor Trace, into a trace. The "
               "reading commands also take a uftrace recording as it is.\v"
               "Examples:\n"
               "  ftr import -d old.data uftrace.data\n"
               "  ftr import --symfs ./binaries perf.data\n"
               "  ftr import --image app@0x400000 --tsc-mhz 2400 cpu0.pt cpu1.pt\n"
               "  ftr import --disassemble perf.data",
        .children = children,
    };
    struct import_command command = {0};
    int status;

    parse_options(&argp, argc, argv, 0, &command, EXIT_UNUSABLE);
    status = command.pt.request.task == CONVERT_CALLS ? convert(&command) : list(&command);
    pt_options_deinit(&command.pt);
    return status;
}
