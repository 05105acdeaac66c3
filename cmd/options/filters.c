#include "cmd/options/filters.h"

#include <unistd.h>

#include "utils/analysis/stacks/paths.h"

enum {
    KEY_MATCH = FIRST_LONG_KEY,
    KEY_THREAD,
    KEY_THREAD_ID,
    KEY_TRACE,
    KEY_NO_LIBCALL,
    KEY_HIDE_STD
};

static const char *const styles[] = {"regex", "glob", NULL};
static const char *const states[] = {"on", "off", NULL};

/* Those that a signal can have come last. */
static const char *const action_names[] = {
    "filter", "notrace", "hide",     "caller",    "depth",  "time",     "trace", "backtrace",
    "color",  "every",   "trace_on", "trace_off", "finish", "snapshot", NULL};
enum { FIRST_SIGNAL_ACTION = 10 };
_Static_assert(EFFECT_TRACE_ON == 1 << FIRST_SIGNAL_ACTION, "an action's effect is its bit");

uint32_t option_signal_effect(const struct parser *parser, const char *action)
{
    return EFFECT_TRACE_ON << option_choice(parser, "--signal", action,
                                            action_names + FIRST_SIGNAL_ACTION);
}

static uint32_t parse_depth(const struct parser *parser, const char *option, const char *value)
{
    uint64_t depth = option_positive_count(parser, option, value);

    return MIN(depth, MAX_DEPTH);
}

static uint32_t parse_every(const struct parser *parser, const char *value)
{
    uint64_t every = option_positive_count(parser, "-T every=", value);

    if (every > UINT32_MAX)
        usage_error(parser, "-T every=%s is more than the most, %u", value, UINT32_MAX);
    return every;
}

static void parse_action(const struct parser *parser, char *item, struct function_rule *rule)
{
    static const char *const colors[] = {"red",  "green", "yellow", "blue", "magenta",
                                         "cyan", "bold",  "gray",   NULL};
    const char *name = strsep(&item, "="), *value = item;
    int action = option_choice(parser, "the action of -T", name, action_names);
    uint32_t effect = 1 << action;

    if (!value != !(effect & (EFFECT_DEPTH | EFFECT_TIME | EFFECT_COLOR | EFFECT_EVERY)))
        usage_error(parser, "-T: %s %s", action_names[action],
                    value ? "takes no value" : "needs a value after =");
    rule->effects |= effect | (effect == EFFECT_EVERY ? EFFECT_FILTER : 0);
    if (effect == EFFECT_DEPTH)
        rule->depth = parse_depth(parser, "-T depth=", value);
    else if (effect == EFFECT_EVERY)
        rule->every = parse_every(parser, value);
    else if (effect == EFFECT_TIME)
        rule->least_ns = option_time(parser, "-T time=", value);
    else if (effect == EFFECT_COLOR)
        rule->color = MARK_RED + option_choice(parser, "-T color=", value, colors);
}

static void add_pattern(const struct parser *parser, struct filters *filters,
                        struct trigger trigger, const char *condition)
{
    const uint32_t by_value = EFFECT_FILTER | EFFECT_NOTRACE | EFFECT_HIDE | EFFECT_CALLER |
                              EFFECT_TRACE | EFFECT_BACKTRACE;
    struct error error;

    array_add(&filters->triggers, trigger);
    if (condition && trigger.rule.effects & ~by_value)
        usage_error(parser,
                    "%s: if: goes only with filter, notrace, hide, caller, trace and backtrace",
                    trigger.option);
    if (condition &&
        !condition_parse(&array_last(&filters->triggers)->condition, condition, &error))
        usage_error(parser, "%s: %s", trigger.option, error.text);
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

void add_trigger(const struct parser *parser, struct filters *filters, const char *option,
                 const char *text, struct function_rule rule)
{
    char *pattern = copy_text(text);
    const char *condition = split_condition(pattern);

    add_pattern(
        parser, filters,
        (struct trigger){
            .option = option, .typed = copy_text(text), .pattern_text = pattern, .rule = rule},
        condition);
}

/* FUNC@ACTIONS or FUNC@MODULE@ACTIONS; or, as in uftrace, FUNC@libNAME,ACTIONS. */
static void add_actions(const struct parser *parser, struct filters *filters, const char *text)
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
        usage_error(parser, "-T '%s' has no action; write it as in -T 'parse@depth=2'", text);
    *actions = '\0';
    array_for_each(item, &items)
        parse_action(parser, *item, &rule);
    texts_free(&items);
    add_pattern(
        parser, filters,
        (struct trigger){
            .option = "-T", .typed = copy_text(text), .pattern_text = pattern, .rule = rule},
        condition);
}

void add_tids(const struct parser *parser, const char *list, selectors_t *tids)
{
    texts_t items = {0};

    split_list(list, &items);
    if (!items.count)
        usage_error(parser, "--tid needs a thread id; 'ftr report --task' lists them");
    array_for_each(item, &items)
        array_add(tids,
                  {copy_text(*item), option_count(parser, "--tid", *item), .has_matched = false});
    texts_free(&items);
}

static void add_location(const struct parser *parser, const char *value, selectors_t *locations)
{
    AUTO_FREE char *trimmed = trimmed_text(value);
    char *path = trimmed;

    while (starts_with(path, "./") || starts_with(path, "../"))
        path = strchr(path, '/') + 1;
    for (size_t length = strlen(path); length && path[length - 1] == '/';)
        path[--length] = '\0';
    if (!*path)
        usage_error(parser, "-L needs the name of a source file or folder");
    array_add(locations,
              {.text = same_text(path, ".") ? allocated(getcwd(NULL, 0)) : copy_text(path)});
}

static void take_option(struct parser *parser, void *input, int key, char *value)
{
    static const char *const options[] = {"-F", "-N", "-H", "-C"}, letters[] = "FNHC";
    struct filters *filters = input;

    switch (key) {
    case 'F':
    case 'N':
    case 'H':
    case 'C':
        add_trigger(parser, filters, options[strchr(letters, key) - letters], value,
                    (struct function_rule){.effects = 1 << (strchr(letters, key) - letters)});
        break;
    case 'T':
        add_actions(parser, filters, value);
        break;
    case 'D':
        filters->depth = parse_depth(parser, "-D", value);
        break;
    case 't':
        filters->least_ns = option_time(parser, "-t", value);
        break;
    case 'Z':
        filters->least_size = option_size(parser, "-Z", value);
        break;
    case 'L':
        add_location(parser, value, &filters->locations);
        break;
    case KEY_THREAD_ID:
        add_tids(parser, value, &filters->tids);
        break;
    case KEY_THREAD:
        array_add(&filters->thread_names, {.text = copy_text(value)});
        break;
    case KEY_MATCH:
        filters->match = option_choice(parser, "--match", value, styles);
        break;
    case KEY_TRACE:
        filters->starts_off = option_choice(parser, "--trace", value, states);
        break;
    case KEY_NO_LIBCALL:
        filters->no_library_calls = true;
        break;
    case KEY_HIDE_STD:
        filters->hides_std = true;
        break;
    }
}

static void compile(const struct parser *parser, void *input)
{
    struct error error;

    if (!filters_compile(input, &error))
        usage_error(parser, "%s", error.text);
}

static const struct option_row rows[] = {
    {"filter", 'F', "FUNC", .help = "Only FUNC and all that it calls",
     .details =
         "FUNC is a name, or else a regular expression. Add @MODULE for one library's, or a "
         "condition such as '@if:len>2 && retval!=0'. Every filter of functions may be repeated."},
    {"notrace", 'N', "FUNC", .help = "Not FUNC, nor what it calls"},
    {"hide", 'H', "FUNC", IS_RARE, .help = "Not FUNC itself; its callees move up"},
    {"hide-std", KEY_HIDE_STD, .flags = IS_RARE,
     .help = "Give C++ and Rust standard library time to its callers",
     .details = "Their functions are as under -H, so your own code that they call stays."},
    {"caller-filter", 'C', "FUNC", IS_RARE, .help = "Only the paths that lead to FUNC"},
    {"depth", 'D', "N", .help = "Only N levels, counted anew at each -F"},
    {"time-filter", 't', "TIME", .help = "Only calls that last at least TIME, as in 1.5ms"},
    {"size-filter", 'Z', "BYTES", IS_RARE, .help = "Only functions of at least this size"},
    {"loc-filter", 'L', "PATH", IS_RARE | TAKES_FILE,
     .help = "Only functions defined in this file or folder"},
    {"trigger", 'T', "FUNC@ACTIONS", IS_RARE, .help = "Act at each call of FUNC",
     .details = "every=N records only one of its calls in N, with all that it calls. "
                "depth=N and time=TIME change -D and -t under it. trace keeps it however short it "
                "is, backtrace names its callers, and color=COLOR marks it in a replay. trace_on "
                "and trace_off switch tracing, finish ends it, and snapshot saves the ring of a "
                "recording. filter, notrace, hide and caller are as -F, -N, -H and -C."},
    {"trace", KEY_TRACE, "off", IS_RARE, .choices = states,
     .help = "Keep nothing until a trace_on"},
    {"tid", KEY_THREAD_ID, "TID,...", IS_RARE, .help = "Only these threads, when reading"},
    {"thread", KEY_THREAD, "NAME", IS_RARE, .help = "Only threads of this name, or glob"},
    {"no-libcall", KEY_NO_LIBCALL, .flags = IS_RARE, .help = "No calls into shared libraries"},
    {"match", KEY_MATCH, "STYLE", IS_RARE, .choices = styles,
     .help = "Patterns are regex (default) or glob"},
    {0},
};

const struct option_group filter_options = {
    .title = "Filters and triggers", .rows = rows, .take = take_option, .finish = compile};

static void compile_for_paths(const struct parser *parser, void *input)
{
    const char *unfit = filter_unfit_for_paths(input);

    if (unfit)
        usage_error(parser, "%s is for calls; a stack has no arguments", unfit);
    compile(parser, input);
}

static const struct option_row path_rows[] = {
    {"filter", 'F', "FUNC", .help = "Only what happened in FUNC, or in what it calls",
     .details = "FUNC is a name, or else a regular expression. It may be an inlined function or a "
                "library's. Every filter of functions may be repeated."},
    {"notrace", 'N', "FUNC", .help = "Not what happened in FUNC, nor in what it calls"},
    {"hide", 'H', "FUNC", .help = "Take FUNC out of the paths, so that its callers count"},
    {"depth", 'D', "N", IS_RARE, .help = "Cut the paths after N levels, counted anew at each -F"},
    {"loc-filter", 'L', "PATH", IS_RARE | TAKES_FILE,
     .help = "Only functions defined in this file or folder stay in the paths"},
    {"tid", KEY_THREAD_ID, "TID,...", IS_RARE, .help = "Only these threads"},
    {"thread", KEY_THREAD, "NAME", IS_RARE, .help = "Only threads of this name, or glob"},
    {"match", KEY_MATCH, "STYLE", IS_RARE, .choices = styles,
     .help = "Patterns are regex (default) or glob"},
    {0},
};

static void take_libraries(struct parser *parser, void *input, int key, char *value)
{
    (void)parser, (void)key, (void)value;
    ((struct filters *)input)->paths_enter_libraries = true;
}

static const struct option_row library_rows[] = {
    {"libraries", FIRST_LONG_KEY, .flags = IS_RARE,
     .help = "Follow allocations and locks into the system's libraries",
     .details = "Otherwise they belong to the program's function that called the library. The C, "
                "C++ and Rust libraries stay out of the paths."},
    {0},
};

const struct option_group library_option = {.rows = library_rows, .take = take_libraries};

const struct option_group path_filter_options = {
    .title = "Filters",
    .rows = path_rows,
    .take = take_option,
    .finish = compile_for_paths,
    .parts = PARTS({.group = &library_option}),
};
