#include "cmd/view/diff/diff_advice.h"

#include <math.h>

#include "utils/base/text.h"

/* A few functions are named if they have this much of the calls that matter. */
#define ENOUGH_OF_THE_CALLS 0.9
/* Of all calls: if fewer were added or removed, what matters is the number that both sides make. */
#define NOTABLE_TURNOVER 0.01

enum { MOST_NAMED = 4 };

bool needs_advice(const struct judgement *judgement)
{
    bool depends_on_hooks = judgement->headline.change.depends_on_hooks;

    for (size_t i = 0; i < judgement->pairs.count; i++)
        depends_on_hooks |= judgement->functions[i].self.depends_on_hooks;
    return depends_on_hooks;
}

/* Neither a shell nor a pattern takes it for more than a name. */
static bool is_plain_name(const char *name)
{
    return *name && !name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                       "0123456789_:")];
}

/* How many of each pair's calls matter. Returns their sum. */
static double weigh_calls(const struct judgement *judgement, double *weights)
{
    double turnover = 0;

    for (size_t i = 0; i < judgement->pairs.count; i++)
        turnover += weights[i] = fabs(judgement->functions[i].calls.estimate);
    if (turnover > NOTABLE_TURNOVER * judgement->program_calls.old)
        return turnover;
    for (size_t i = 0; i < judgement->pairs.count; i++)
        weights[i] = judgement->functions[i].calls.old;
    return judgement->program_calls.old;
}

/* " -H step -H memcmp", or null if no few functions are the cause. */
static char *hiding_options(const struct judgement *judgement)
{
    AUTO_FREE double *weights = allocate(judgement->pairs.count, sizeof *weights);
    double all = weigh_calls(judgement, weights), named = 0;
    bytes_t options = {0};

    /* The hooks of calls that are muted have no row to name. */
    array_for_each(pair, &judgement->pairs)
        for (int side = OLD; side < SIDES; side++)
            if (pair->sides[side] && pair->sides[side]->muted)
                return NULL;
    for (int count = 0; count < MOST_NAMED && all > 0; count++) {
        size_t most = 0;
        const char *name;

        for (size_t i = 0; i < judgement->pairs.count; i++)
            most = weights[i] > weights[most] ? i : most;
        name = pair_function(&judgement->pairs.items[most])->name;
        if (!is_plain_name(name))
            break;
        bytes_put(&options, " -H ", strlen(" -H "));
        bytes_put(&options, name, strlen(name));
        named += weights[most];
        weights[most] = 0;
        if (named >= ENOUGH_OF_THE_CALLS * all)
            return bytes_as_text(&options);
    }
    array_free(&options);
    return NULL;
}

char *recording_advice(const struct judgement *judgement, bool markdown)
{
    AUTO_FREE char *options = hiding_options(judgement);
    char quote = markdown ? '`' : '\'';

    if (judgement->sides[OLD].sum.has_estimates != judgement->sides[NEW].sum.has_estimates)
        return format_text("Only one side is a profile. For a firm verdict, record both with "
                           "%cftr record --profile%c.",
                           quote, quote);
    if (judgement->sides[OLD].sum.has_estimates)
        return format_text("For a firm verdict, make the runs longer, and leave the counting out "
                           "with %cftr record --profile=time%c.",
                           quote, quote);
    if (options)
        return format_text("For a firm verdict, take out the hooks that are the cause: record both "
                           "sides with %cftr record%s%c, or for a long run with --auto-mute.",
                           quote, options, quote);
    return format_text("For a firm verdict, mute the short, frequent functions: record each build "
                       "once with %cftr record --auto-mute --append -d muted.data%c, and then "
                       "both sides with %c--mute-from muted.data%c.",
                       quote, quote, quote, quote);
}
