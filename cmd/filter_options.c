#include "cmd/filter_options.h"

#include <unistd.h>

#include "cmd/options.h"

enum { OPTION_MATCH = 256, OPTION_THREAD, OPTION_THREAD_ID, OPTION_TRACE, OPTION_NO_LIBCALL };

/* Those that a signal can have come last. */
static const char *const action_names[] = {
    "filter",    "notrace", "hide",     "caller",    "depth",  "time",     "trace",
    "backtrace", "color",   "trace_on", "trace_off", "finish", "snapshot", NULL};
enum { FIRST_SIGNAL_ACTION = 9 };
_Static_assert(EFFECT_TRACE_ON == 1 << FIRST_SIGNAL_ACTION, "an action's effect is its bit");

uint32_t option_signal_effect(const struct argp_state *state, const char *action)
{
    return EFFECT_TRACE_ON << option_choice(state, "--signal", action,
                                            action_names + FIRST_SIGNAL_ACTION);
}

static uint32_t parse_depth(const struct argp_state *state, const char *option, const char *value)
{
    uint64_t depth = option_positive_count(state, option, value);

    return MIN(depth, MAX_DEPTH);
}

static void parse_action(const struct argp_state *state, char *item, struct function_rule *rule)
{
    static const char *const colors[] = {"red",  "green", "yellow", "blue", "magenta",
                                         "cyan", "bold",  "gray",   NULL};
    const char *name = strsep(&item, "="), *value = item;
    int action = option_choice(state, "the action of -T", name, action_names);
    uint32_t effect = 1 << action;

    if (!value != !(effect & (EFFECT_DEPTH | EFFECT_TIME | EFFECT_COLOR)))
        usage_error(state, "-T: %s %s", action_names[action],
                    value ? "takes no value" : "needs a value after =");
    rule->effects |= effect;
    if (effect == EFFECT_DEPTH)
        rule->depth = parse_depth(state, "-T depth=", value);
    else if (effect == EFFECT_TIME)
        rule->least_ns = option_time(state, "-T time=", value);
    else if (effect == EFFECT_COLOR)
        rule->color = MARK_RED + option_choice(state, "-T color=", value, colors);
}

static void add_pattern(const struct argp_state *state, struct filters *filters,
                        struct trigger trigger, const char *condition)
{
    const uint32_t by_value = EFFECT_FILTER | EFFECT_NOTRACE | EFFECT_HIDE | EFFECT_CALLER |
                              EFFECT_TRACE | EFFECT_BACKTRACE;
    struct error error;

    array_add(&filters->triggers, trigger);
    if (condition && trigger.rule.effects & ~by_value)
        usage_error(state,
                    "%s: if: goes only with filter, notrace, hide, caller, trace and backtrace",
                    trigger.option);
    if (condition &&
        !condition_parse(&array_last(&filters->triggers)->condition, condition, &error))
        usage_error(state, "%s: %s", trigger.option, error.text);
}

/* It runs to the end, since its value may hold anything. Cuts it off the text. */
static const char *split_condition(char *text)
{
    for (char *at = strchr(text, '@'); at; at = strpbrk(at + 1, "@,")) {
        const char *next = at + 1 + strspn(at + 1, " ");

        if (starts_with(next, "if:")) {
            *at = '\0';
            return next + strlen("if:");
        }
    }
    return NULL;
}

void add_trigger(const struct argp_state *state, struct filters *filters, const char *option,
                 const char *text, struct function_rule rule)
{
    char *pattern = copy_text(text);
    const char *condition = split_condition(pattern);

    add_pattern(state, filters,
                (struct trigger){.option = option, .pattern_text = pattern, .rule = rule},
                condition);
}

/* FUNC@ACTIONS or FUNC@MODULE@ACTIONS; or, as in uftrace, FUNC@libNAME,ACTIONS. */
static void add_actions(const struct argp_state *state, struct filters *filters, const char *text)
{
    char *pattern = copy_text(text), *actions;
    const char *condition = split_condition(pattern);
    struct function_rule rule = {0};
    texts_t items = {0};

    actions = strrchr(pattern, '@');
    if (actions && starts_with(actions + 1, "lib"))
        actions = strchr(actions, ',');
    if (actions)
        split_list(actions + 1, &items);
    if (!actions || !items.count)
        usage_error(state, "-T '%s' has no action; write it as in -T 'parse@depth=2'", text);
    *actions = '\0';
    array_for_each(item, &items)
        parse_action(state, *item, &rule);
    texts_free(&items);
    add_pattern(state, filters,
                (struct trigger){.option = "-T", .pattern_text = pattern, .rule = rule}, condition);
}

static void add_tids(const struct argp_state *state, const char *list, selectors_t *tids)
{
    texts_t items = {0};

    split_list(list, &items);
    if (!items.count)
        usage_error(state, "--tid needs a thread id");
    array_for_each(item, &items)
        array_add(tids, {copy_text(*item), option_count(state, "--tid", *item), false});
    texts_free(&items);
}

static void add_location(const struct argp_state *state, const char *value, selectors_t *locations)
{
    AUTO_FREE char *trimmed = trimmed_text(value);
    char *path = trimmed;

    while (starts_with(path, "./") || starts_with(path, "../"))
        path = strchr(path, '/') + 1;
    for (size_t length = strlen(path); length && path[length - 1] == '/';)
        path[--length] = '\0';
    if (!*path)
        usage_error(state, "-L needs the name of a source file or folder");
    array_add(locations,
              {.text = same_text(path, ".") ? allocated(getcwd(NULL, 0)) : copy_text(path)});
}

static error_t parse_filter_option(int key, char *value, struct argp_state *state)
{
    static const char *const styles[] = {"regex", "glob", NULL}, *const states[] = {"on", "off",
                                                                                    NULL};
    static const char *const options[] = {"-F", "-N", "-H", "-C"}, letters[] = "FNHC";
    struct filters *filters = state->input;
    struct error error;

    switch (key) {
    case 'F':
    case 'N':
    case 'H':
    case 'C':
        add_trigger(state, filters, options[strchr(letters, key) - letters], value,
                    (struct function_rule){.effects = 1 << (strchr(letters, key) - letters)});
        return 0;
    case 'T':
        add_actions(state, filters, value);
        return 0;
    case 'D':
        filters->depth = parse_depth(state, "-D", value);
        return 0;
    case 't':
        filters->least_ns = option_time(state, "-t", value);
        return 0;
    case 'Z':
        filters->least_size = option_size(state, "-Z", value);
        return 0;
    case 'L':
        add_location(state, value, &filters->locations);
        return 0;
    case OPTION_THREAD_ID:
        add_tids(state, value, &filters->tids);
        return 0;
    case OPTION_THREAD:
        array_add(&filters->thread_names, {.text = copy_text(value)});
        return 0;
    case OPTION_MATCH:
        filters->match = option_choice(state, "--match", value, styles);
        return 0;
    case OPTION_TRACE:
        filters->starts_off = option_choice(state, "--trace", value, states);
        return 0;
    case OPTION_NO_LIBCALL:
        filters->no_library_calls = true;
        return 0;
    case ARGP_KEY_SUCCESS:
        if (!filters_compile(filters, &error))
            usage_error(state, "%s", error.text);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option filter_options[] = {
    {"filter", 'F', "FUNC", 0,
     "Only FUNC and all that it calls. FUNC is a name, else a regular expression; add @MODULE, or "
     "@if:arg1==2",
     0},
    {"notrace", 'N', "FUNC", 0, "Not FUNC, nor what it calls", 0},
    {"hide", 'H', "FUNC", 0, "Not FUNC itself; its callees move up", 0},
    {"caller-filter", 'C', "FUNC", 0, "Only the paths that lead to FUNC", 0},
    {"depth", 'D', "N", 0, "Only N levels, counted anew at each -F", 0},
    {"time-filter", 't', "TIME", 0, "Only calls that last at least TIME, as in 1.5ms", 0},
    {"size-filter", 'Z', "BYTES", 0, "Only functions of at least this size", 0},
    {"loc-filter", 'L', "PATH", 0, "Only functions defined in this file or folder", 0},
    {"trigger", 'T', "FUNC@ACTIONS", 0,
     "At FUNC: depth=N, time=TIME, trace, backtrace, color=COLOR, trace_on, trace_off, finish, "
     "snapshot",
     0},
    {"trace", OPTION_TRACE, "off", 0, "Keep nothing until a trace_on", 0},
    {"tid", OPTION_THREAD_ID, "TID,...", 0, "Only these threads, when reading", 0},
    {"thread", OPTION_THREAD, "NAME", 0, "Only threads of this name, or glob", 0},
    {"no-libcall", OPTION_NO_LIBCALL, NULL, 0, "No calls into shared libraries", 0},
    {"match", OPTION_MATCH, "STYLE", 0, "Patterns are regex (default) or glob", 0},
    {0},
};

const struct argp filter_argp = {.options = filter_options, .parser = parse_filter_option};
