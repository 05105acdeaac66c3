#include "cmd/table_options.h"

static void parse_policy(const struct argp_state *state, const char *list,
                         struct diff_policy *policy)
{
    static const char *const words[] = {"abs",     "no-abs", "no-percent", "percent",
                                        "compact", "full",   NULL};
    bool *const flags[] = {&policy->signed_order, &policy->percent, &policy->full};
    texts_t items = {0};

    split_list(list, &items);
    array_for_each(item, &items) {
        int word = option_choice(state, "--diff-policy", *item, words);

        *flags[word / 2] = word % 2;
    }
    texts_free(&items);
}

static enum sort_side parse_sort_column(const struct argp_state *state, const char *value)
{
    static const char *const words[] = {"old", "new", "change", "0", "1", "2", NULL};
    static const enum sort_side sides[] = {SORT_OLD, SORT_NEW, SORT_CHANGE};

    return sides[option_choice(state, "--sort-column", value, words) % COUNT_OF(sides)];
}

static void set_mode(const struct argp_state *state, struct table_request *request,
                     enum table_mode mode)
{
    if (request->mode != MODE_SUMS && request->mode != mode)
        usage_error(state, "choose one of --avg-total and --avg-self; -f shows columns of both");
    request->mode = mode;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct table_options *options = state->input;
    const char *const formats[] = {
        "text", "csv", "json", "markdown", options->takes_html ? "html" : NULL, NULL};

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->view;
        state->child_inputs[1] = &options->traces;
        options->request.most_rows = SIZE_MAX;
        return 0;
    case 's':
        split_list(value, &options->request.sort_keys);
        return 0;
    case 'f':
        split_list(value, &options->request.fields);
        return 0;
    case 'n':
        options->request.most_rows = option_count(state, "-n", value);
        return 0;
    case OPTION_AVG_TOTAL:
    case OPTION_AVG_SELF:
        set_mode(state, &options->request, key == OPTION_AVG_SELF ? MODE_AVG_SELF : MODE_AVG_TOTAL);
        return 0;
    case OPTION_SRCLINE:
        options->request.source = true;
        return 0;
    case OPTION_FORMAT:
        options->request.format = option_choice(state, "--format", value, formats);
        return 0;
    case OPTION_DIFF_POLICY:
        parse_policy(state, value, &options->policy);
        options->has_policy = true;
        return 0;
    case OPTION_SORT_COLUMN:
        options->policy.sort_side = parse_sort_column(state, value);
        options->has_policy = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static char *list_columns(int key, const char *text, void *input)
{
    AUTO_FREE char *names = NULL;

    (void)input;
    if (key != 's')
        return (char *)text;
    names = column_list(&function_columns);
    return format_text("%s: %s. avg, min, max and stdv are of total time, or of self time with "
                       "--avg-self",
                       text, names);
}

static const struct argp_option table_options[] = {
    {"sort", 's', "KEYS", 0, "Sort by these keys, largest first", 0},
    {"output-fields", 'f', "KEYS", 0,
     "Show these columns, or all, or none. With a leading +, add them to the default", 0},
    {"rows", 'n', "N", 0, "Show only the first N rows", 0},
    {"avg-total", OPTION_AVG_TOTAL, NULL, 0, "The same, of its total time", 0},
    {"avg-self", OPTION_AVG_SELF, NULL, 0,
     "Show the average, minimum, maximum and relative deviation of a call's self time", 0},
    {"srcline", OPTION_SRCLINE, NULL, 0, "Show where each function is defined", 0},
    {"format", OPTION_FORMAT, "FORMAT", 0,
     "text (default), csv, json or markdown; for 'ftr diff' also html", 0},
    {"diff-policy", OPTION_DIFF_POLICY, "WORDS", 0,
     "In a diff: abs (default) sorts by the size of a change, no-abs by its sign too; percent or "
     "no-percent (default); compact (default) shows only changes, full also old and new",
     0},
    {"sort-column", OPTION_SORT_COLUMN, "SIDE", 0,
     "In a diff, sort by old, new or change (default)", 0},
    {0},
};

static const struct argp_child children[] = {
    {&view_argp, 0, NULL, 0}, {&timed_traces_argp, 0, NULL, 0}, {0}};

const struct argp table_argp = {.options = table_options,
                                .parser = parse_option,
                                .children = children,
                                .help_filter = list_columns};

void table_options_free(struct table_options *options)
{
    trace_choice_free(&options->traces);
    texts_free(&options->gate.functions);
    texts_free(&options->request.fields);
    texts_free(&options->request.sort_keys);
}
