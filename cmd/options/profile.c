/* --profile, which stands for several other options of recording, and the defaults of -p. */
#include "cmd/options/recording.h"

#include "cmd/record/host/procfs.h"
#include "cmd/record/symbols/loaded_modules.h"
#include "cmd/record/target/refusals.h"

enum { KEY_PROFILE = FIRST_LONG_KEY };
/* Primes. In a virtual machine, each thousand samples a second cost the program about 3%. */
enum { COUNTS_SAMPLE_HZ = 1999, TIME_SAMPLE_HZ = 997 };
/* The hooks are too large a part of a shorter call for its time to be true. */
enum { LEAST_TIMED_NS = 100 };

static const char *const modes[] = {"counts", "time", NULL};

static void take_option(struct parser *parser, void *input, int key, char *value)
{
    struct record_options *options = input;

    (void)key;
    if (!value && (same_text(parser->next_word, "time") || same_text(parser->next_word, "counts")))
        usage_error(parser, "write it as --profile=%s, or the program after --", parser->next_word);
    options->is_profile = true;
    options->muting.counts = !value || option_choice(parser, "--profile", value, modes) == 0;
}

static bool leaves_out_calls(struct filters filters)
{
    /* Neither this nor @trace leaves out a call that has a hook. */
    filters.no_library_calls = false;
    if (!(filters_effects(&filters) & ~(EFFECT_TRACE | UNFILTERING_EFFECTS)))
        filters.triggers.count = 0;
    return filters_change_calls(&filters);
}

static void imply_all_functions(struct record_options *options)
{
    options->patching.is_implied = true;
    array_add(&options->patching.wanted.typed, options->filters.match == MATCH_GLOB ? "*" : ".");
}

static bool is_instrumented(void *context, pid_t pid)
{
    (void)context;
    return has_instrumented_module(pid);
}

static void profile_if_possible(struct record_options *options)
{
    if (leaves_out_calls(options->filters))
        imply_all_functions(options);
    else
        options->is_profile = options->muting.counts = true;
}

/* Of a process that will be refused, the refusal is all that the user needs to hear. */
static bool is_ordinary_build(const struct record_options *options)
{
    struct error ignored;

    return may_watch(options->pid, &ignored) && may_enter(options->pid, &ignored) &&
           !has_instrumented_module(options->pid) &&
           !(options->takes_children &&
             process_any_descendant(options->pid, is_instrumented, NULL) == ANSWER_YES);
}

static bool asks_only_for_samples(const struct record_options *options)
{
    const struct filters *filters = &options->filters;

    return options->pid && options->kernel.sample_hz && !filters_change_calls(filters) &&
           !filters->triggers.count && !wants_values(&options->values) &&
           !options->counters.settings.count && !wants_resources(&options->resources);
}

static void finish(const struct parser *parser, void *input)
{
    struct record_options *options = input;
    bool has_choice = options->is_profile || options->patching.wanted.typed.count ||
                      options->values.sdt_patterns.count ||
                      asks_for_library_calls(&options->patching) ||
                      (wants_resources(&options->resources) && !options->prefers_profile);

    if (!has_choice && asks_only_for_samples(options))
        options->only_samples = true;
    else if (!has_choice &&
             (options->prefers_profile || (options->pid && is_ordinary_build(options))))
        profile_if_possible(options);
    if (!options->is_profile)
        return;
    if (leaves_out_calls(options->filters))
        usage_error(parser, "--profile counts every call, so give the filters to 'ftr report'");
    if (!options->muting.calls)
        muting_use_defaults(&options->muting);
    options->muting.least_ns = LEAST_TIMED_NS;
    options->muting.spares_python = true;
    options->kernel.wants_sites = true;
    options->kernel.implies_samples = !options->kernel.sample_hz;
    if (options->kernel.implies_samples)
        options->kernel.sample_hz = options->muting.counts ? COUNTS_SAMPLE_HZ : TIME_SAMPLE_HZ;
    if (!options->patching.wanted.typed.count)
        imply_all_functions(options);
}

const struct option_group profile_option = {
    .rows = ROWS({"profile", KEY_PROFILE, "MODE", MAY_LACK_VALUE, .choices = modes,
                  .help = "Exact call counts and true times, at little cost",
                  .details = "Short, frequent functions are only counted, and get their times "
                             "from samples. With --profile=time they are not counted either."}),
    .take = take_option,
    .finish = finish};
