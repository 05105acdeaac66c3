#include "cmd/bound_options.h"

#include <signal.h>

#include "cmd/filter_options.h"
#include "cmd/message.h"
#include "cmd/options.h"
#include "cmd/record/plans.h"
#include "cmd/record/supervise.h"
#include "utils/base/units.h"

enum {
    OPTION_AUTO_MUTE = 256,
    OPTION_DURATION,
    OPTION_MAX_SIZE,
    OPTION_MUTE_FROM,
    OPTION_RING,
    OPTION_SIGNAL,
    OPTION_SNAPSHOT_OVER,
    OPTION_SNAPSHOTS,
};

enum {
    SMALLEST_FILE = 32000,
    SMALLEST_RING = 500000,
    LARGEST_RING = 1 << 30,
    USUAL_SNAPSHOTS = 10
};

uint64_t option_file_size(const struct argp_state *state, const char *option, const char *value)
{
    uint64_t size = option_size(state, option, value);

    if (size < SMALLEST_FILE)
        usage_error(state, "%s: %s is less than the least, 32k; give a unit, as in 64M", option,
                    size_text(size).text);
    return size;
}

static void parse_muting(const struct argp_state *state, const char *value,
                         struct muting_options *muting)
{
    texts_t items = {0};

    muting->calls = 2000;
    muting->mean_ns = 5 * NS_PER_US;
    split_list(value ? value : "", &items);
    if (items.count > 2)
        usage_error(state, "--auto-mute takes CALLS,TIME, as in --auto-mute=2000,5us");
    if (items.count)
        muting->calls = option_positive_count(state, "--auto-mute", items.items[0]);
    if (items.count == 2)
        muting->mean_ns = option_time(state, "--auto-mute", items.items[1]);
    texts_free(&items);
}

static void read_muted(const struct argp_state *state, const char *path, struct muted_set *set)
{
    struct error error;
    struct trace trace;

    if (!trace_open(&trace, path, &error))
        usage_error(state, "--mute-from: %s", error.text);
    muted_set_add(set, &trace);
    trace_close(&trace);
    if (!set->count)
        warn("--mute-from: %s has no muted function; --auto-mute finds them", path);
}

/* "SIGUSR1", "usr1", "10" or "RTMIN+2". Returns 0 for none. */
static int signal_number(const char *name)
{
    struct error error;
    uint64_t number = 0;

    name += strncasecmp(name, "SIG", 3) == 0 ? 3 : 0;
    if (strncasecmp(name, "RTMIN", 5) == 0 &&
        (!name[5] || (name[5] == '+' && parse_count(name + 6, &number, &error))))
        return number <= (uint64_t)(SIGRTMAX - SIGRTMIN) ? SIGRTMIN + number : 0;
    if (parse_count(name, &number, &error))
        return number < SIGNAL_COUNT ? number : 0;
    for (int known = 1; known < SIGNAL_COUNT; known++)
        if (sigabbrev_np(known) && strcasecmp(name, sigabbrev_np(known)) == 0)
            return known;
    return 0;
}

static void parse_signal(const struct argp_state *state, const char *value, uint8_t *actions)
{
    const char *at = strchr(value, '@');
    AUTO_FREE char *before = allocated(strndup(value, strcspn(value, "@")));
    AUTO_FREE char *name = trimmed_text(before);
    int number = signal_number(name);

    if (!at || !number)
        usage_error(state, "--signal: '%s' is not SIGNAL@ACTION, as in SIGUSR1@trace_on", value);
    if (!supervisor_can_act_on(number))
        usage_error(state, "--signal: %s has another use; take SIGUSR1 or SIGUSR2", name);
    actions[number] |= actions_for(option_signal_effect(state, at + 1));
    if (actions[number] & ACTION_TRACE_ON && actions[number] & ACTION_TRACE_OFF)
        usage_error(state, "--signal: %s cannot turn tracing both on and off; take two signals",
                    name);
}

static void parse_snapshot_over(const struct argp_state *state, const char *value,
                                struct filters *filters)
{
    const char *sign = strrchr(value, '=');
    AUTO_FREE char *pattern = sign ? allocated(strndup(value, sign - value)) : NULL;

    if (!sign)
        usage_error(state, "--snapshot-over: '%s' is not FUNC=TIME, as in handle=5ms", value);
    add_trigger(state, filters, "--snapshot-over", pattern,
                (struct function_rule){.effects = EFFECT_SNAPSHOT_OVER,
                                       .over_ns = option_time(state, "--snapshot-over", sign + 1)});
}

static void check_combination(const struct argp_state *state, struct record_options *options)
{
    bool wants_snapshots =
        options->most_snapshots || filters_effects(&options->filters) & SNAPSHOT_EFFECTS;

    for (int number = 0; number < SIGNAL_COUNT; number++)
        wants_snapshots |= options->signal_actions[number] & ACTION_SNAPSHOT;
    if (wants_snapshots && !options->ring_size)
        usage_error(state, "a snapshot is of a ring, so add --ring, as in --ring 8M");
    if (options->ring_size && options->most_bytes)
        usage_error(state,
                    "--max-size would cut the end off a snapshot; bound them with --snapshots");
    if (options->ring_size && options->muting.calls)
        usage_error(state, "--auto-mute needs to see every call, so it does not go with --ring; "
                           "record once with it, then use --mute-from");
    if (options->ring_size && !kernel_request_is_empty(&options->kernel))
        usage_error(state, "kernel events would keep the recorder busy, so -E, -k and --sample do "
                           "not go with --ring");
    options->kernel.only_among_calls |= options->ring_size != 0;
    if (options->filters.tids.count)
        usage_error(state, "thread ids are not known before the program runs; use --thread NAME");
    if (!options->most_snapshots)
        options->most_snapshots = USUAL_SNAPSHOTS;
    options->filters.kernel_full = true;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct record_options *options = state->input;

    switch (key) {
    case OPTION_AUTO_MUTE:
        parse_muting(state, value, &options->muting);
        return 0;
    case OPTION_MUTE_FROM:
        read_muted(state, value, &options->muting.from);
        return 0;
    case OPTION_RING:
        options->ring_size = option_size(state, "--ring", value);
        if (options->ring_size < SMALLEST_RING || options->ring_size > LARGEST_RING)
            usage_error(state, "--ring: %s is not between 512K and 1G; give a unit, as in 8M",
                        size_text(options->ring_size).text);
        return 0;
    case OPTION_SNAPSHOT_OVER:
        parse_snapshot_over(state, value, &options->filters);
        return 0;
    case OPTION_SNAPSHOTS:
        options->most_snapshots = option_positive_count(state, "--snapshots", value);
        return 0;
    case OPTION_SIGNAL:
        parse_signal(state, value, options->signal_actions);
        return 0;
    case OPTION_DURATION:
        options->duration_ns = option_time(state, "--duration", value);
        if (!options->duration_ns)
            usage_error(state, "--duration must be more than 0");
        return 0;
    case OPTION_MAX_SIZE:
        options->most_bytes = option_file_size(state, "--max-size", value);
        return 0;
    case ARGP_KEY_END:
        check_combination(state, options);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option bound_options[] = {
    {"auto-mute", OPTION_AUTO_MUTE, "CALLS,TIME", OPTION_ARG_OPTIONAL,
     "Stop tracing a function after CALLS calls with a mean under TIME (2000,5us)", 0},
    {"mute-from", OPTION_MUTE_FROM, "TRACE", 0, "Mute from the start what TRACE has muted", 0},
    {"ring", OPTION_RING, "SIZE", 0,
     "Keep only each thread's latest records, in memory; write them at a snapshot and at the end",
     0},
    {"snapshot-over", OPTION_SNAPSHOT_OVER, "FUNC=TIME", 0,
     "Take a snapshot when a call of FUNC has lasted longer", 0},
    {"snapshots", OPTION_SNAPSHOTS, "N", 0, "At most N, besides the one at the end (10)", 0},
    {"signal", OPTION_SIGNAL, "SIG@ACTION", 0, "At SIG: trace_on, trace_off, finish or snapshot",
     0},
    {"duration", OPTION_DURATION, "TIME", 0, "Stop recording after TIME; the program goes on", 0},
    {"max-size", OPTION_MAX_SIZE, "SIZE", 0, "The same, before the trace passes SIZE", 0},
    {0},
};

const struct argp bound_argp = {.options = bound_options, .parser = parse_option};
