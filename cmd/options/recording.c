#include "cmd/options/recording.h"

#include "arch/contract/tool/decoder.h"
#include "cmd/base/message.h"
#include "cmd/options/filters.h"

enum { KEY_CLOCK = FIRST_LONG_KEY, KEY_DROP, KEY_NO_SCHED, KEY_CHILDREN };

static const char *const clocks[] = {"auto", "monotonic", NULL};

static void take_option(struct parser *parser, void *input, int key, char *value)
{
    struct record_options *options = input;

    if (key == 'p' && options->pid)
        usage_error(parser, "-p takes one process; --children adds those that it has started");
    if (key == 'p')
        options->pid = option_count_in(parser, "-p", value, 1, MAX_PIDS);
    else if (key == KEY_CHILDREN)
        options->takes_children = true;
    else if (key == KEY_DROP)
        options->drop = true;
    else if (key == KEY_NO_SCHED)
        options->no_sched = true;
    else
        options->clock = option_choice(parser, "--clock", value, clocks);
}

static void finish(const struct parser *parser, void *input)
{
    struct record_options *options = input;

    options->command = parser->program;
    options->filters.kernel_full = true;
    if (options->command && options->pid)
        usage_error(parser, "-p attaches to a running process, so leave out '%s'",
                    options->command[0]);
    if (options->takes_children && !options->pid)
        usage_error(parser, "--children goes with -p; those of a PROGRAM are always traced");
    if (!options->command && !options->pid)
        usage_error(parser, "name the program to run, as in '%s ./app'", parser->argv[0]);
    if (options->filters.tids.count)
        usage_error(parser, "thread ids are not known before the program runs; use --thread NAME");
}

static const struct option_row rows[] = {
    {"pid", 'p', "PID", .help = "Attach to this running process, in place of a PROGRAM",
     .details = "Ctrl-C or --duration ends the recording, and the process goes on as it was."},
    {"children", KEY_CHILDREN, .flags = IS_RARE,
     .help = "With -p, also attach to the processes that it has already started"},
    {"drop", KEY_DROP, .flags = IS_RARE,
     .help = "When the recorder falls behind, lose records instead of making the program wait"},
    {"no-sched", KEY_NO_SCHED, .flags = IS_RARE, .alias = "no-event",
     .help = "Do not record time off the CPU"},
    {"clock", KEY_CLOCK, "CLOCK", IS_RARE, .choices = clocks,
     .help = "Where times come from: auto (default) or monotonic",
     .details = "auto is the cycle counter, where the kernel trusts it. monotonic is "
                "clock_gettime, which is far slower."},
    {0},
};

const struct option_group recording_options = {
    .rows = rows,
    .take = take_option,
    .finish = finish,
    .parts = PARTS({.group = &profile_option}, {.group = &patch_options}, {.group = &value_options},
                   {&filter_options, .offset = offsetof(struct record_options, filters)},
                   {.group = &kernel_options}, {.group = &bound_options},
                   {.group = &counter_options}, {.group = &file_options}),
};

void record_options_deinit(struct record_options *options)
{
    /* Few programs need the decoder for their library calls, so only now is that known. */
    if (arch_decoder_failure() && !options->patching.no_library_calls)
        warn("some library calls may be missing: %s", arch_decoder_failure());
    filters_deinit(&options->filters);
    patch_choice_deinit(&options->patching);
    value_requests_deinit(&options->values);
    resource_request_deinit(&options->resources);
    muted_set_deinit(&options->muting.from);
}
