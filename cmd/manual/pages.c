/* The manual pages, in the macros of man(7). */
#include <ctype.h>

#include "cmd/manual/manual.h"

/* So that what is copied from a page is what a shell needs. A newline starts a paragraph. */
static void put_text(const char *text)
{
    static const char *const escapes[UCHAR_MAX + 1] = {
        ['-'] = "\\-",   ['\\'] = "\\e",  ['\''] = "\\(aq", ['`'] = "\\(ga",
        ['~'] = "\\(ti", ['^'] = "\\(ha", ['"'] = "\\(dq",  ['\n'] = "\n.PP\n"};

    for (const char *next = text; *next; next++) {
        if (*next == '.' && (next == text || next[-1] == '\n'))
            fputs("\\&", stdout);
        if (escapes[(unsigned char)*next])
            fputs(escapes[(unsigned char)*next], stdout);
        else
            putchar(*next);
    }
}

static void put_between(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    put_text(text);
    fputs(after, stdout);
}

static void put_sentences(const char *text)
{
    put_between("", text, strchr(".:?", text[strlen(text) - 1]) ? "\n" : ".\n");
}

static void put_term(const struct term *term)
{
    put_between(".TP\n\\fB", term->name, "\\fR\n");
    put_sentences(term->meaning);
}

static void put_head(const char *name, const struct command *command)
{
    AUTO_FREE char *title = copy_text(name);

    for (char *next = title; *next; next++)
        *next = toupper((unsigned char)*next);
    put_between(".TH ", title, " 1 \"\" \"ftr " FTR_VERSION "\" \"ftr Manual\"\n");
    /* An option that is hyphenated could not be searched for. */
    puts(".nr HY 0\n.nh\n.ad l\n.SH NAME");
    put_between("", name, " \\- ");
    put_between("", command->summary, "\n.SH SYNOPSIS\n");
}

static void put_description(const struct command *command)
{
    const char *table;
    char *columns;

    put_between(".SH DESCRIPTION\n", command->description, "\n");
    if (command->details)
        put_between(".PP\n", command->details, "\n");
    for (size_t i = 0; command->describe_table && (columns = command->describe_table(i, &table));
         i++) {
        put_term(&(struct term){table, columns});
        free(columns);
    }
}

static void put_choices(const struct option_row *row)
{
    texts_t names = {0};

    option_values(row, &names);
    puts(".RS");
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *meaning = row->describe(i);

        put_between(".TP 12\n\\fB", names.items[i], "\\fR\n");
        put_between("", meaning, i ? "\n" : "\n.PD 0\n");
    }
    puts(".PD\n.RE");
    texts_free(&names);
}

static void put_option(const struct option_row *row)
{
    AUTO_FREE char *text = option_text(row, true);

    puts(".TP");
    if (has_letter(row))
        printf("\\fB\\-%c\\fR, ", row->key);
    put_between("\\fB\\-\\-", row->name, "\\fR");
    if (row->alias)
        put_between(", \\fB\\-\\-", row->alias, "\\fR");
    if (row->flags & MAY_LACK_VALUE)
        put_between("[=\\fI", row->value, "\\fR]");
    else if (row->value)
        put_between("=\\fI", row->value, "\\fR");
    putchar('\n');
    put_sentences(text);
    if (row->describe)
        put_choices(row);
}

static void put_options(const struct command *command)
{
    struct option_table table = {0};
    const char *title = NULL;

    list_options(command, &table);
    puts(".SH OPTIONS");
    array_for_each(option, &table.options) {
        if (title && !same_text(title, option_title(option)))
            put_between(".SS ", option_title(option), "\n");
        title = option_title(option);
        put_option(option->row);
    }
    option_table_deinit(&table);
}

static void put_variable(const char *name)
{
    for (const struct term *variable = variables; variable->name; variable++) {
        if (same_text(variable->name, name)) {
            put_term(variable);
            return;
        }
    }
    fprintf(stderr, "write-manual: %s is not in the table of variables\n", name);
    exit(EXIT_FAILURE);
}

/* From the exit status to the heading of the last section. */
static void put_tail(const struct command *command)
{
    puts(".SH EXIT STATUS");
    for (const struct term *status = command->statuses; status->name; status++)
        put_term(status);
    puts(".SH ENVIRONMENT");
    for (const char *const *name = command->variables; *name; name++)
        put_variable(*name);
    puts(".SH EXAMPLES");
    for (const struct term *example = command->examples; example->name; example++) {
        put_between(example == command->examples ? "" : ".PP\n", example->meaning, "");
        puts(strchr(example->meaning, '?') ? "" : ":");
        put_between(".RS 4\n.EX\n", example->name, "\n.EE\n.RE\n");
    }
    puts(".SH SEE ALSO");
}

static void put_pages(const struct command *command)
{
    AUTO_FREE char *pages = join_list(command->pages);

    put_between(".PP\nIn the manual, which is installed in \\fIshare/doc/ftr/doc\\fR: ", pages,
                ".\n");
}

void write_command_page(const struct command *command)
{
    AUTO_FREE char *name = format_text("ftr-%s", command->name);

    put_head(name, command);
    put_between(".B ftr ", command->name, "\n");
    put_between("[OPTION...] ", command->usage, "\n");
    put_description(command);
    put_options(command);
    put_tail(command);
    fputs("\\fBftr\\fR(1)", stdout);
    for (const char *const *related = command->related; *related; related++)
        put_between(",\n\\fBftr\\-", *related, "\\fR(1)");
    putchar('\n');
    put_pages(command);
}

void write_overview_page(void)
{
    put_head("ftr", &overview);
    puts(".B ftr\nCOMMAND [OPTION...] [ARGUMENT...]\n.br\n"
         ".B ftr\n[OPTION...] PROGRAM [ARGS...]\n.br\n"
         ".B ftr help\n[COMMAND]\n.br\n"
         ".B ftr \\-\\-version");
    put_description(&overview);
    puts(".SH COMMANDS\nEach has a page of its own, such as \\fBftr\\-record\\fR(1).");
    for (const struct command *const *command = commands; *command; command++) {
        put_between(".TP\n\\fB", (*command)->name, "\\fR ");
        put_between("", (*command)->usage, "\n");
        put_between("", (*command)->summary, "\n");
    }
    put_tail(&overview);
    for (const struct command *const *command = commands; *command; command++)
        put_between("\\fBftr\\-", (*command)->name, "\\fR(1),\n");
    puts("\\fBgcc\\fR(1),\n\\fBperf\\fR(1)");
    put_pages(&overview);
}
