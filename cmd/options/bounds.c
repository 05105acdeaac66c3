/* The options of recording that bound its cost: muting, the ring, limits, and signals. */
#include <signal.h>

#include "cmd/base/message.h"
#include "cmd/options/filters.h"
#include "cmd/options/recording.h"
#include "cmd/record/control/plans.h"
#include "cmd/record/target/supervisor.h"
#include "utils/base/units.h"

enum {
    KEY_AUTO_MUTE = FIRST_LONG_KEY,
    KEY_DURATION,
    KEY_MAX_SIZE,
    KEY_MUTE_FROM,
    KEY_RING,
    KEY_SIGNAL,
    KEY_SNAPSHOT_OVER,
    KEY_SNAPSHOTS,
};

enum {
    SMALLEST_FILE = 32000,
    SMALLEST_RING = 500000,
    LARGEST_RING = 1 << 30,
    USUAL_SNAPSHOTS = 10
};

uint64_t option_file_size(const struct parser *parser, const char *option, const char *value)
{
    uint64_t size = option_size(parser, option, value);

    if (size < SMALLEST_FILE)
        usage_error(parser, "%s: %s is less than the least, 32k; give a unit, as in 64M", option,
                    size_text(size).text);
    return size;
}

static void parse_muting(const struct parser *parser, const char *value,
                         struct muting_options *muting)
{
    const char *next = parser->next_word;
    size_t digits = strspn(next, "0123456789");
    texts_t items = {0};

    if (!value && digits && (!next[digits] || next[digits] == ','))
        usage_error(parser, "write it as --auto-mute=%s", next);
    muting_use_defaults(muting);
    split_list(value ? value : "", &items);
    if (items.count > 2)
        usage_error(parser, "--auto-mute takes CALLS,TIME, as in --auto-mute=2000,5us");
    if (items.count)
        muting->calls = option_positive_count(parser, "--auto-mute", items.items[0]);
    if (items.count == 2)
        muting->mean_ns = option_time(parser, "--auto-mute", items.items[1]);
    texts_free(&items);
}

static void read_muted(const struct parser *parser, const char *path, struct muted_set *set)
{
    struct error error;
    struct trace trace;

    if (!trace_open(&trace, path, NULL, &error))
        usage_error(parser, "--mute-from: %s", error.text);
    muted_set_add(set, &trace);
    trace_close(&trace);
    if (!set->count)
        warn("--mute-from: %s has no muted function; --auto-mute finds them", path);
}

static const char *without_sig(const char *name)
{
    return strncasecmp(name, "SIG", 3) == 0 ? name + 3 : name;
}

/* "SIGUSR1", "usr1", "10" or "RTMIN+2". Returns 0 for none. */
static int signal_number(const char *name)
{
    struct error error;
    uint64_t number = 0;

    name = without_sig(name);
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

static _Noreturn void refuse_signal(const struct parser *parser, const char *name)
{
    struct suggestion suggestion = {.typed = without_sig(name)};

    for (int known = 1; known < SIGNAL_COUNT; known++)
        if (sigabbrev_np(known) && supervisor_can_act_on(known))
            suggestion_offer(&suggestion, sigabbrev_np(known));
    if (suggestion.best)
        usage_error(parser, "--signal: '%s' is unknown; did you mean 'SIG%s'?", name,
                    suggestion.best);
    usage_error(parser, "--signal: '%s' is unknown; write SIGNAL@ACTION, as in SIGUSR1@trace_on",
                name);
}

static void parse_signal(const struct parser *parser, const char *value, uint8_t *actions)
{
    const char *at = strchr(value, '@');
    AUTO_FREE char *before = copy_prefix(value, strcspn(value, "@"));
    AUTO_FREE char *name = trimmed_text(before);
    int number = signal_number(name);

    if (!at)
        usage_error(parser, "--signal: '%s' is not SIGNAL@ACTION, as in SIGUSR1@trace_on", value);
    if (!number)
        refuse_signal(parser, name);
    if (!supervisor_can_act_on(number))
        usage_error(parser, "--signal: %s has another use; take SIGUSR1 or SIGUSR2", name);
    actions[number] |= actions_for(option_signal_effect(parser, at + 1));
    if (actions[number] & ACTION_TRACE_ON && actions[number] & ACTION_TRACE_OFF)
        usage_error(parser, "--signal: %s cannot turn tracing both on and off; take two signals",
                    name);
}

void parse_snapshot_over(const struct parser *parser, const char *value, struct filters *filters)
{
    const char *sign = strrchr(value, '=');
    AUTO_FREE char *pattern = sign ? copy_prefix(value, sign - value) : NULL;

    if (!sign)
        usage_error(parser, "--snapshot-over: '%s' is not FUNC=TIME, as in handle=5ms", value);
    add_trigger(
        parser, filters, "--snapshot-over", pattern,
        (struct function_rule){.effects = EFFECT_SNAPSHOT_OVER,
                               .over_ns = option_time(parser, "--snapshot-over", sign + 1)});
    free(array_last(&filters->triggers)->typed);
    array_last(&filters->triggers)->typed = copy_text(value);
}

static void check_combination(const struct parser *parser, void *input)
{
    struct record_options *options = input;
    bool wants_snapshots =
        options->most_snapshots || filters_effects(&options->filters) & SNAPSHOT_EFFECTS;

    for (int number = 0; number < SIGNAL_COUNT; number++)
        wants_snapshots |= options->signal_actions[number] & ACTION_SNAPSHOT;
    if (wants_snapshots && !options->ring_size)
        usage_error(parser, "a snapshot is of a ring, so add --ring, as in --ring 8M");
    if (options->ring_size && options->most_bytes)
        usage_error(parser,
                    "--max-size would cut the end off a snapshot; bound them with --snapshots");
    options->kernel.is_for_ring = options->ring_size;
    if (!options->most_snapshots)
        options->most_snapshots = USUAL_SNAPSHOTS;
}

static void take_option(struct parser *parser, void *input, int key, char *value)
{
    struct record_options *options = input;

    switch (key) {
    case KEY_AUTO_MUTE:
        parse_muting(parser, value, &options->muting);
        break;
    case KEY_MUTE_FROM:
        read_muted(parser, value, &options->muting.from);
        break;
    case KEY_RING:
        options->ring_size = option_size(parser, "--ring", value);
        if (options->ring_size < SMALLEST_RING || options->ring_size > LARGEST_RING)
            usage_error(parser, "--ring: %s is not between 512K and 1G; give a unit, as in 8M",
                        size_text(options->ring_size).text);
        break;
    case KEY_SNAPSHOT_OVER:
        parse_snapshot_over(parser, value, &options->filters);
        break;
    case KEY_SNAPSHOTS:
        options->most_snapshots = option_positive_count(parser, "--snapshots", value);
        break;
    case KEY_SIGNAL:
        parse_signal(parser, value, options->signal_actions);
        break;
    case KEY_DURATION:
        options->duration_ns = option_time(parser, "--duration", value);
        if (!options->duration_ns)
            usage_error(parser, "--duration must be more than 0");
        break;
    case KEY_MAX_SIZE:
        options->most_bytes = option_file_size(parser, "--max-size", value);
        break;
    }
}

static const struct option_row rows[] = {
    {"auto-mute", KEY_AUTO_MUTE, "CALLS,TIME", MAY_LACK_VALUE,
     .help = "Stop tracing functions that are short and frequent",
     .details = "A function is muted after CALLS calls with a mean under TIME (default 2000,5us). "
                "The outermost such functions stay for as long as they cost little."},
    {"mute-from", KEY_MUTE_FROM, "TRACE", IS_RARE | TAKES_FILE,
     .help = "Mute from the start what TRACE has muted"},
    {"ring", KEY_RING, "SIZE", .help = "Keep only each thread's latest records, as in 8M",
     .details = "They stay in memory, and are written at a snapshot and at the end."},
    {"snapshot-over", KEY_SNAPSHOT_OVER, "FUNC=TIME", IS_RARE,
     .help = "Take a snapshot when a call of FUNC has lasted longer than TIME"},
    {"snapshots", KEY_SNAPSHOTS, "N", IS_RARE,
     .help = "Keep at most N snapshots besides the one at the end (default 10)",
     .details = "They are the latest, and those of the slowest calls."},
    {"signal", KEY_SIGNAL, "SIG@ACTION", IS_RARE,
     .help = "At SIG, do trace_on, trace_off, finish or snapshot",
     .details = "Choose a signal that the program does not use, as in SIGUSR1@snapshot."},
    {"duration", KEY_DURATION, "TIME", .help = "Stop recording after TIME; the program goes on"},
    {"max-size", KEY_MAX_SIZE, "SIZE", IS_RARE,
     .help = "Stop recording before the trace passes SIZE; the program goes on"},
    {0},
};

const struct option_group bound_options = {
    .title = "Long runs", .rows = rows, .take = take_option, .finish = check_combination};
