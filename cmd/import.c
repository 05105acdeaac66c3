#include <sys/sendfile.h>
#include <unistd.h>

#include "cmd/base/message.h"
#include "cmd/base/progress.h"
#include "cmd/options/intel_pt.h"
#include "cmd/options/reading.h"
#include "cmd/record/output/destination.h"
#include "utils/base/scratch.h"
#include "utils/base/units.h"
#include "utils/import/uftrace.h"

enum { KEY_NO_PAGER = FIRST_LONG_KEY };

struct import_command {
    struct pt_options pt;
    struct output_options output;
    const char *path;
    bool quiet;
    bool is_uftrace;
};

static void check_command(const struct parser *parser, void *input)
{
    struct import_command *command = input;
    const struct pt_request *request = &command->pt.request;

    if (!request->inputs.count)
        usage_error(parser, "name what to import: a uftrace.data, a perf.data or raw streams");
    array_for_each(path, &request->inputs)
        command->is_uftrace |= is_uftrace_folder(*path);
    if (command->is_uftrace && request->inputs.count > 1)
        usage_error(parser, "a uftrace recording is imported alone; -d names the trace to write");
    if (command->is_uftrace && command->pt.are_given)
        usage_error(parser, "%s is a uftrace recording: the options for Intel PT do not apply",
                    request->inputs.items[0]);
    if (command->path && request->action != CONVERT_CALLS)
        usage_error(parser, "a listing goes to standard output, and writes no trace: leave out -d");
}

static void take_option(struct parser *parser, void *input, int key, char *value)
{
    struct import_command *command = input;

    (void)parser;
    if (key == 'd')
        command->path = value;
    else
        command->output.no_pager = true;
}

static void take_argument(void *input, char *path)
{
    struct import_command *command = input;

    array_add(&command->pt.request.inputs, path);
}

static bool print_line(void *context, const char *line)
{
    const struct output *output = context;

    put_printable(output, line);
    return fputc('\n', output->file) != EOF && !ferror(output->file);
}

static int list(struct import_command *command)
{
    struct pt_request *request = &command->pt.request;
    struct import_job import = {.descriptor = -1};
    struct output output;
    struct error error;
    bool is_done;
    int status;

    output_open(&output, &command->output);
    request->take_line = print_line;
    request->context = &output;
    is_done = import_pt(&import, request, &error);
    status = output_close(&output);
    warn_all(&import.warnings);
    return is_done || output.reader_left ? status : say_error(&error);
}

/* The conversion may take long, so it is made in a file that an interrupt leaves nothing of. */
static bool save(const struct import_job *import, const char *path, struct error *error)
{
    struct destination destination;
    bool is_saved = destination_init(&destination, path, DESTINATION_REPLACE, error);

    for (off_t offset = 0; is_saved && (uint64_t)offset < import->writer.size;)
        if (sendfile(destination.descriptor, import->descriptor, &offset,
                     import->writer.size - offset) <= 0)
            is_saved = fail(
                error, "cannot write %s: %m; make room, or choose another place with -d", path);
    is_saved = is_saved && destination_commit(&destination, 0, error);
    destination_deinit(&destination);
    return is_saved;
}

static bool can_save(const char *path, struct error *error)
{
    struct destination destination;
    bool can = destination_init(&destination, path, DESTINATION_REPLACE, error);

    destination_deinit(&destination);
    return can;
}

static int convert(const struct import_command *command)
{
    const struct pt_request *request = &command->pt.request;
    const char *path = command->path ? command->path : DEFAULT_TRACE;
    struct import_job import = {.descriptor = -1};
    const struct trace_writer *written = &import.writer;
    struct error error;
    bool is_done;

    progress_start();
    is_done = can_save(path, &error) && (import.descriptor = open_scratch_file(&error)) >= 0 &&
              (command->is_uftrace ? import_uftrace(&import, request->inputs.items[0], &error)
                                   : import_pt(&import, request, &error)) &&
              save(&import, path, &error);
    if (import.descriptor >= 0)
        close(import.descriptor);
    warn_all(&import.warnings);
    if (is_done && !command->quiet)
        say("%s call%s in %s thread%s, %s in %s%s", count_text(written->calls).text,
            plural(written->calls), count_text(written->threads).text, plural(written->threads),
            size_text(written->size).text, path,
            import.has_losses ? "; it is incomplete, and 'ftr info' says why" : "");
    return is_done ? 0 : say_error(&error);
}

static int run(struct parser *parser)
{
    struct import_command command = {0};
    int status;

    parse_options(parser, &command);
    status = command.pt.request.action == CONVERT_CALLS ? convert(&command) : list(&command);
    pt_options_deinit(&command.pt);
    return status;
}

static const struct option_row rows[] = {
    {"data", 'd', "FILE", TAKES_FILE, .help = "The trace to write (default " DEFAULT_TRACE ")"},
    {"no-pager", KEY_NO_PAGER, .flags = IS_RARE, .help = "Do not page a listing on a terminal"},
    {0},
};

static const struct option_group own_options = {
    .rows = rows,
    .take = take_option,
    .take_argument = take_argument,
    .finish = check_command,
    .parts = PARTS({&pt_options, .offset = offsetof(struct import_command, pt)},
                   {&quiet_option, .offset = offsetof(struct import_command, quiet)}),
};

const struct command import_command = {
    .name = "import",
    .run = run,
    .options = &own_options,
    .usage = "INPUT...",
    .summary = "convert a uftrace recording or an Intel PT trace",
    .description =
        "Converts a uftrace recording, or an Intel Processor Trace as a perf.data or raw streams, "
        "into a trace. The reading commands also take a uftrace recording as it is.",
    .examples = TERMS({"ftr import -d old.data uftrace.data", "A uftrace recording"},
                      {"ftr import --symfs ./binaries perf.data",
                       "A 'perf record -e intel_pt//' from another machine"},
                      {"ftr import --image app@0x400000 --tsc-mhz 2400 cpu0.pt cpu1.pt",
                       "Raw streams of two CPUs"},
                      {"ftr import --disassemble perf.data", "Every instruction that ran"}),
    .statuses = reading_statuses,
    .variables = NAMES("HOME", "TMPDIR", "PAGER", "LESS"),
    .related = NAMES("info", "report"),
    .pages = NAMES("importing.md"),
};
