#include "cmd/options/lookup.h"

#include "cmd/options/help.h"
#include "utils/base/bytes.h"

/* What people bring from perf, uftrace and other programs, and no spelling would lead them from. */
static const struct foreign_option {
    const char *command; /* null for any */
    const char *name;
    int letter;
    const char *advice;
} foreign_options[] = {
    {"record", "output", 'o', "-d names the trace to write"},
    {"import", "output", 'o', "-d names the trace to write"},
    {"live", "data", 'd', "it keeps no file, and 'ftr record' does"},
    {"live", "version", 'v', "'ftr --version' gives the version"},
    {"report", "top", 0, "-n N shows only the first N rows"},
    {"report", "limit", 0, "-n N shows only the first N rows"},
    {"graph", "rows", 'n', "--fold and -D shorten the tree"},
    {"replay", "rows", 'n', "-t, -D, -F and -r shorten the list"},
    {"replay", "auto-args", 'a', "it shows the values that 'ftr record -a' has recorded"},
    {"replay", "format", 0, "'ftr export --format=csv' gives a row for each call"},
    {NULL, "input", 'i', "a trace to read is an argument, or follows -d"},
    {NULL, "flame-graph", 0, "see 'ftr export --format=folded', or svg or html"},
    {NULL, "graphviz", 0, "see 'ftr export --format=dot'"},
    {NULL, "disable", 0, "did you mean --trace=off?"},
    {NULL, "help-all", 0, "did you mean --help=all?"},
};

static bool is_named(const struct option_row *row, const char *name)
{
    return same_text(row->name, name) || (row->alias && same_text(row->alias, name));
}

const struct option_row *option_named(const struct option_table *table, const char *name)
{
    array_for_each(option, &table->options)
        if (is_named(option->row, name))
            return option->row;
    return NULL;
}

/* These give advice for the caller to free, or null. Without a name, it is about the letter. */
static char *foreign_option_advice(const struct command *command, const char *name, int letter)
{
    for (const struct foreign_option *known = foreign_options;
         known < foreign_options + COUNT_OF(foreign_options); known++)
        if ((!known->command || same_text(known->command, command->name)) &&
            (name ? same_text(known->name, name) : known->letter == letter))
            return copy_text(known->advice);
    return NULL;
}

static char *other_commands_advice(const char *name, int letter)
{
    bytes_t owners = {0};
    AUTO_FREE char *list = NULL;

    for (const struct command *const *command = commands; *command; command++) {
        struct option_table table = {0};

        list_options(*command, &table);
        array_for_each(option, &table.options)
            if (name ? is_named(option->row, name) : option->row->key == letter)
                bytes_put_item(&owners, ", ", (*command)->name);
        option_table_deinit(&table);
    }
    list = bytes_as_text(&owners);
    return *list ? format_text("it is an option of %s", list) : NULL;
}

static bool has_format(const struct command *command, const char *name)
{
    struct option_table table = {0};
    const struct option_row *row;
    texts_t formats = {0};
    bool found = false;

    list_options(command, &table);
    row = option_named(&table, "format");
    if (row)
        option_values(row, &formats);
    array_for_each(format, &formats)
        found |= same_text(*format, name);
    texts_free(&formats);
    option_table_deinit(&table);
    return found;
}

static char *format_advice(const struct command *command, const char *name)
{
    if (has_format(command, name))
        return format_text("did you mean --format=%s?", name);
    if (has_format(find_command("export"), name))
        return format_text("see 'ftr export --format=%s'", name);
    return NULL;
}

static char *spelling_advice(const struct option_table *table, const char *name)
{
    struct suggestion suggestion = {.typed = name};

    array_for_each(option, &table->options) {
        suggestion_offer(&suggestion, option->row->name);
        if (option->row->alias)
            suggestion_offer(&suggestion, option->row->alias);
    }
    /* As in --sort-by. */
    array_for_each(option, &table->options)
        if (!suggestion.best && starts_with(name, option->row->name))
            suggestion.best = option->row->name;
    return suggestion.best ? format_text("did you mean --%s?", suggestion.best) : NULL;
}

static _Noreturn void refuse(const struct parser *parser, const char *name, int letter)
{
    char *advice =
        foreign_option_advice(parser->command, name, letter) ?: other_commands_advice(name, letter);
    struct error error;

    if (name && !advice)
        advice = format_advice(parser->command, name) ?: spelling_advice(&parser->table, name);
    error_set(&error, "'%s' has no option -%c%s%s%s", parser->argv[0], name ? '-' : letter,
              name ? name : "", advice ? "; " : "", advice ? advice : "");
    free(advice);
    usage_error(parser, "%s", error.text);
}

/* Null unless `start` is the start of one of its names. */
static const char *completed_name(const struct option_row *row, const char *start)
{
    if (starts_with(row->name, start))
        return row->name;
    return row->alias && starts_with(row->alias, start) ? row->alias : NULL;
}

const struct option_row *find_long_option(const struct parser *parser, const char *name)
{
    const struct option_row *found = option_named(&parser->table, name);
    struct error candidates = {""};
    size_t count = 0;

    if (found)
        return found;
    array_for_each(option, &parser->table.options) {
        const char *full = completed_name(option->row, name);

        if (*name && full) {
            struct error before = candidates;

            error_set(&candidates, "%s%s--%s", before.text, count++ ? ", " : "", full);
            found = option->row;
        }
    }
    if (!found)
        refuse(parser, name, 0);
    if (count > 1)
        usage_error(parser, "--%s is ambiguous; write one of %s", name, candidates.text);
    return found;
}

const struct option_row *find_letter(const struct parser *parser, int letter)
{
    array_for_each(option, &parser->table.options)
        if (option->row->key == letter)
            return option->row;
    refuse(parser, NULL, letter);
}
