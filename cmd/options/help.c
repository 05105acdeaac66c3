#include "cmd/options/help.h"

#include "cmd/options/convert.h"
#include "cmd/view/text/output.h"

enum { KEY_USAGE = FIRST_LONG_KEY, KEY_VERSION };
enum { WIDTH = 79, MEANING_COLUMN = 28 };

/* Goes on with a line that has reached `column`, and ends it. A newline starts a paragraph. */
static void put_wrapped(FILE *out, int column, int indent, const char *text)
{
    for (bool is_first = true; *text; is_first = false) {
        int length = strcspn(text, " \n");

        if (!is_first && (text[-1] == '\n' || column + 1 + length > WIDTH)) {
            fputs(text[-1] == '\n' ? "\n\n" : "\n", out);
            column = fprintf(out, "%*s", indent, "");
        } else if (!is_first) {
            column += fprintf(out, " ");
        }
        column += fprintf(out, "%.*s", length, text);
        text += length + (text[length] != '\0');
    }
    fputc('\n', out);
}

static void put_term(FILE *out, const char *name, int meaning_column, const char *meaning)
{
    int column = fprintf(out, "  %s", name);

    if (column + 2 > meaning_column) {
        fputc('\n', out);
        column = 0;
    }
    fprintf(out, "%*s", meaning_column - column, "");
    put_wrapped(out, meaning_column, meaning_column, meaning);
}

char *option_text(const struct option_row *row, bool in_full)
{
    bool lists = row->list && !(row->flags & HIDES_LIST) && !(in_full && row->describe);
    AUTO_FREE char *list = lists ? row->list() : NULL;
    const char *details = in_full ? row->details : NULL;

    return format_text("%s%s%s%s%s", row->help, list ? ": " : "", list ? list : "",
                       details ? ". " : "", details ? details : "");
}

static void put_choices(FILE *out, const struct option_row *row)
{
    texts_t names = {0};

    option_values(row, &names);
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *name = format_text("%12s%s", "", names.items[i]);
        AUTO_FREE char *meaning = row->describe(i);

        put_term(out, name, MEANING_COLUMN, meaning);
    }
    texts_free(&names);
}

static void put_option(FILE *out, const struct option_row *row, bool in_full)
{
    bool is_optional = row->flags & MAY_LACK_VALUE;
    AUTO_FREE char *text = option_text(row, in_full);
    AUTO_FREE char *spelling = format_text(
        "%s--%s%s%s%s%s%s", has_letter(row) ? (char[]){'-', row->key, ',', ' ', '\0'} : "    ",
        row->name, row->alias ? ", --" : "", row->alias ? row->alias : "",
        is_optional  ? "[="
        : row->value ? "="
                     : "",
        row->value ? row->value : "", is_optional ? "]" : "");

    put_term(out, spelling, MEANING_COLUMN, text);
    if (in_full && row->describe)
        put_choices(out, row);
}

static void put_options(FILE *out, const struct option_table *table, bool in_full)
{
    const char *title = "";

    array_for_each(option, &table->options) {
        if (!in_full && is_rare(option))
            continue;
        if (!same_text(title, option_title(option)))
            fprintf(out, "\n%s:\n", title = option_title(option));
        put_option(out, option->row, in_full);
    }
}

static void put_names(FILE *out, const struct option_table *table, bool only_rare)
{
    AUTO_FREE char *names = copy_text("");

    array_for_each(option, &table->options) {
        if (!only_rare || is_rare(option)) {
            AUTO_FREE char *before = names;

            names = format_text("%s%s--%s", before, *before ? " " : "", option->row->name);
        }
    }
    put_wrapped(out, fprintf(out, "  "), 2, names);
}

static void put_examples(FILE *out, const struct term *examples)
{
    int column = 0;

    for (const struct term *example = examples; example->name; example++)
        column = MAX(column, (int)strlen(example->name));
    fputs("\nExamples:\n", out);
    for (const struct term *example = examples; example->name; example++) {
        if (examples == overview.examples)
            fprintf(out, "  %-*s  # %s\n", column, example->name, example->meaning);
        else
            fprintf(out, "  # %s\n  %s\n", example->meaning, example->name);
    }
}

static void put_tables(FILE *out, const struct command *command)
{
    const char *name;
    char *columns;

    fputs("\nTables:\n", out);
    for (size_t i = 0; (columns = command->describe_table(i, &name)); i++) {
        put_term(out, name, 13, columns);
        free(columns);
    }
}

static void put_usage(FILE *out, const struct command *command)
{
    fprintf(out, "Usage: ftr %s [OPTION...] %s\n", command->name, command->usage);
}

static void print_help(FILE *out, const struct parser *parser, bool in_full)
{
    const struct command *command = parser->command;

    put_usage(out, command);
    put_wrapped(out, 0, 0, command->description);
    if (in_full && command->details) {
        fputc('\n', out);
        put_wrapped(out, 0, 0, command->details);
    }
    if (command->describe_table)
        put_tables(out, command);
    if (command->leads_with_examples)
        put_examples(out, command->examples);
    put_options(out, &parser->table, in_full);
    if (in_full) {
        fputs("\nExit status:\n", out);
        for (const struct term *status = command->statuses; status->name; status++)
            put_term(out, status->name, 10, status->meaning);
    } else {
        fprintf(out, "\nMore options, which --help=all and 'man ftr-%s' describe:\n",
                command->name);
        put_names(out, &parser->table, true);
    }
    if (!command->leads_with_examples)
        put_examples(out, command->examples);
}

void print_overview(FILE *out)
{
    fputs("Usage: ftr COMMAND [OPTION...] [ARGUMENT...]\n"
          "  or:  ftr [OPTION...] PROGRAM [ARGS...]     the same as ftr live\n"
          "  or:  ftr --version\n",
          out);
    put_wrapped(out, 0, 0, overview.description);
    fputs("\nCommands:\n", out);
    for (const struct command *const *command = commands; *command; command++)
        put_term(out, (*command)->name, 12, (*command)->summary);
    fputs("\n'ftr help COMMAND' shows a command's options, and 'man ftr' has more.\n", out);
    put_examples(out, overview.examples);
}

static void open_unpaged(struct output *output)
{
    output_open(output, &(struct output_options){.no_pager = true});
}

int show_overview(void)
{
    struct output output;

    open_unpaged(&output);
    print_overview(output.file);
    return output_close(&output);
}

int show_version(void)
{
    struct output output;

    open_unpaged(&output);
    fputs("ftr " FTR_VERSION "\n", output.file);
    return output_close(&output);
}

static void take_option(struct parser *parser, void *input, int key, char *value)
{
    struct output output;

    (void)input;
    if (key == KEY_VERSION)
        exit(show_version() ? usage_status(parser) : 0);
    if (value)
        option_choice(parser, "--help", value, parser->option->row->choices);
    open_unpaged(&output);
    if (key == KEY_USAGE) {
        put_usage(output.file, parser->command);
        put_names(output.file, &parser->table, false);
    } else {
        print_help(output.file, parser, value);
    }
    exit(output_close(&output) ? usage_status(parser) : 0);
}

const struct option_group help_options = {
    .title = GENERAL_TITLE,
    .take = take_option,
    .rows = ROWS({"help", 'h', "all", MAY_LACK_VALUE | IS_RARE, .choices = NAMES("all"),
                  .help = "Describe the usual options, or all of them",
                  .details = "-? is the same as -h."},
                 {"usage", KEY_USAGE, .flags = IS_RARE, .help = "Only name the options"},
                 {"version", KEY_VERSION, .flags = IS_RARE, .help = "Show the version of ftr"}),
};

void list_options(const struct command *command, struct option_table *table)
{
    option_table_add(table, (struct option_part){.group = command->options});
    option_table_add(table, (struct option_part){.group = &help_options});
}
