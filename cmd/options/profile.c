/* --profile, which stands for several other options of recording. */
#include "cmd/options/recording.h"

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

static void finish(const struct parser *parser, void *input)
{
    struct record_options *options = input;
    struct filters filters = options->filters;

    if (!options->is_profile)
        return;
    /* Neither this nor @trace leaves out a call that has a hook. */
    filters.no_library_calls = false;
    if (!(filters_effects(&filters) & ~(EFFECT_TRACE | UNFILTERING_EFFECTS)))
        filters.triggers.count = 0;
    if (filters_change_calls(&filters))
        usage_error(parser, "--profile counts every call, so give the filters to 'ftr report'");
    if (!options->muting.calls)
        muting_use_defaults(&options->muting);
    options->muting.least_ns = LEAST_TIMED_NS;
    options->kernel.wants_sites = true;
    options->kernel.implies_samples = !options->kernel.sample_hz;
    if (options->kernel.implies_samples)
        options->kernel.sample_hz = options->muting.counts ? COUNTS_SAMPLE_HZ : TIME_SAMPLE_HZ;
    options->patching.is_implied = !options->patching.wanted.typed.count;
    if (options->patching.is_implied)
        array_add(&options->patching.wanted.typed, filters.match == MATCH_GLOB ? "*" : ".");
}

const struct option_group profile_option = {
    .rows = ROWS({"profile", KEY_PROFILE, "MODE", MAY_LACK_VALUE, .choices = modes,
                  .help = "Exact call counts and true times, at little cost",
                  .details = "Short, frequent functions are only counted, and get their times "
                             "from samples. With --profile=time they are not counted either."}),
    .take = take_option,
    .finish = finish};
