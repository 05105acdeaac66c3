#include "cmd/options/columns.h"

enum {
    KEY_AVG_SELF = FIRST_LONG_KEY,
    KEY_AVG_TOTAL,
    KEY_DIFF_POLICY,
    KEY_SORT_COLUMN,
    KEY_SRCLINE
};

/* In pairs, of which the second sets a flag. */
static const char *const policies[] = {"abs",     "no-abs", "no-percent", "percent",
                                       "compact", "full",   NULL};

static void parse_policy(const struct parser *parser, const char *list, struct diff_policy *policy)
{
    bool *const flags[] = {&policy->signed_order, &policy->percent, &policy->full};
    texts_t items = {0};

    split_list(list, &items);
    array_for_each(item, &items) {
        int word = option_choice(parser, "--diff-policy", *item, policies);

        *flags[word / 2] = word % 2;
    }
    texts_free(&items);
}

static enum sort_side parse_sort_column(const struct parser *parser, const char *value)
{
    static const char *const words[] = {"old", "new", "change", "0", "1", "2", NULL};
    static const enum sort_side sides[] = {SORT_OLD, SORT_NEW, SORT_CHANGE};

    return sides[option_choice(parser, "--sort-column", value, words) % COUNT_OF(sides)];
}

static void set_mode(const struct parser *parser, struct table_request *request,
                     enum table_mode mode)
{
    if (request->mode != MODE_SUMS && request->mode != mode)
        usage_error(parser, "choose one of --avg-total and --avg-self; -f shows columns of both");
    request->mode = mode;
}

static void take_option(struct parser *parser, void *input, int key, char *value)
{
    struct table_options *options = input;

    switch (key) {
    case 'n':
        options->request.most_rows = option_count(parser, "-n", value);
        break;
    case KEY_AVG_TOTAL:
    case KEY_AVG_SELF:
        set_mode(parser, &options->request, key == KEY_AVG_SELF ? MODE_AVG_SELF : MODE_AVG_TOTAL);
        break;
    case KEY_SRCLINE:
        options->request.source = true;
        break;
    case KEY_DIFF_POLICY:
        parse_policy(parser, value, &options->policy);
        options->has_policy = true;
        break;
    case KEY_SORT_COLUMN:
        options->policy.sort_side = parse_sort_column(parser, value);
        options->has_policy = true;
        break;
    }
}

void take_keys(struct parser *parser, void *input, int key, char *value)
{
    struct table_request *request = input;

    (void)parser;
    split_list(value, key == 's' ? &request->sort_keys : &request->fields);
}

char *function_keys(void)
{
    return metric_list(&function_metrics);
}

static const struct option_row rows[] = {
    {"rows", 'n', "N", .help = "Show only the first N rows"},
    {"avg-total", KEY_AVG_TOTAL, .help = "Show a call's total time: avg, min, max and stdv"},
    {"avg-self", KEY_AVG_SELF, .help = "Show a call's self time: avg, min, max and stdv"},
    {"srcline", KEY_SRCLINE, .flags = IS_RARE, .help = "Show where each function is defined"},
    {"diff-policy", KEY_DIFF_POLICY, "WORDS", IS_RARE | TAKES_LIST, .choices = policies,
     .help = "How the table of a diff shows and sorts changes",
     .details = "abs (default) sorts by the size of a change, and no-abs by its sign too. percent "
                "shows it in percent, and no-percent (default) as it is. compact (default) shows "
                "only changes, and full also old and new."},
    {"sort-column", KEY_SORT_COLUMN, "SIDE", IS_RARE, .choices = NAMES("old", "new", "change"),
     .help = "In a diff, sort by old, new or change (default)"},
    {0},
};

static const struct option_group row_options = {.rows = rows, .take = take_option};

static void choose_times(const struct parser *parser, void *input)
{
    struct table_options *options = input;

    options->traces.wants_values = options->group_by.function;
    if (options->group_by.function && options->request.source)
        usage_error(parser,
                    "--srcline does not go with --group-by, whose rows are of one function");
    if (table_request_needs_measured_times(&options->request) &&
        !options->traces.timing.is_chosen) {
        options->traces.timing.is_chosen = true;
        options->traces.timing.compensate = false;
    }
}

const struct option_group table_options = {
    .finish = choose_times,
    .parts = PARTS(
        {KEY_OPTIONS(function_keys, "Sort by these keys, largest first",
                     "avg, min, max and stdv are of total time, or of self time with --avg-self. "
                     "stdv is the standard deviation in percent of the average. A report of a "
                     "trace recorded with --counter NAME also has total-NAME and self-NAME."),
         .offset = offsetof(struct table_options, request)},
        {.group = &row_options},
        {GROUP_BY_OPTION("A row for each value of an argument of FUNC",
                         "ARG is a parameter's name, argN or retval, or a member of one, as in "
                         "'call@c->cmd->name'. Record it with -a, -A or -R."),
         .offset = offsetof(struct table_options, group_by)},
        {&summing_options, .offset = offsetof(struct table_options, traces)},
        {&trace_options, .offset = offsetof(struct table_options, traces)},
        {&call_options, .offset = offsetof(struct table_options, traces)},
        {&view_options, .offset = offsetof(struct table_options, view)}),
};

void table_request_free_keys(struct table_request *request)
{
    texts_free(&request->fields);
    texts_free(&request->sort_keys);
}

void table_options_deinit(struct table_options *options)
{
    trace_choice_deinit(&options->traces);
    group_by_deinit(&options->group_by);
    table_request_free_keys(&options->request);
}
