/* The commands' tables as shell functions, which go after completion.bash and completion.zsh. */
#include "cmd/manual/manual.h"

/* By enum argument_kind. */
static const char *const argument_kinds[] = {"files", "function", "action", "program"};

static const char *value_kind(const struct option_row *row)
{
    if (row->flags & (TAKES_FILE | TAKES_FOLDER))
        return row->flags & TAKES_FILE ? "file" : "folder";
    return row->flags & TAKES_LIST ? "list" : row->choices || row->list ? "choice" : "text";
}

/* As in "choice text csv json". */
static void put_value(const struct option_row *row)
{
    texts_t values = {0};

    option_values(row, &values);
    fputs(value_kind(row), stdout);
    array_for_each(value, &values)
        printf(" %s", *value);
    texts_free(&values);
}

static void put_bash_options(const struct option_table *table)
{
    fputs("        options='", stdout);
    array_for_each(option, &table->options) {
        const struct option_row *row = option->row;

        printf("%s--%s%s", option == table->options.items ? "" : " ", row->name,
               row->value && !(row->flags & MAY_LACK_VALUE) ? "=" : "");
    }
    puts("'\n        values=(");
    array_for_each(option, &table->options) {
        const struct option_row *row = option->row;

        if (!row->value)
            continue;
        printf("            [--%s]='", row->name);
        put_value(row);
        putchar('\'');
        if (has_letter(row) && !(row->flags & MAY_LACK_VALUE))
            printf(" [-%c]=--%s", row->key, row->name);
        putchar('\n');
    }
    puts("        )");
}

void write_bash_tables(void)
{
    fputs("\n_ftr_describe()\n{\n    commands='", stdout);
    for (const struct command *const *command = commands; *command; command++)
        printf("%s%s", command == commands ? "" : " ", (*command)->name);
    puts("'\n    case $1 in");
    for (const struct command *const *command = commands; *command; command++) {
        struct option_table table = {0};

        list_options(*command, &table);
        printf("    %s)\n        arguments=%s\n", (*command)->name,
               argument_kinds[(*command)->arguments]);
        put_bash_options(&table);
        puts("        ;;");
        option_table_deinit(&table);
    }
    puts("    *) return 1 ;;\n    esac\n}\n\ncomplete -F _ftr ftr");
}

/* Inside single quotes, and inside a spec of _arguments or _describe. */
static void put_zsh_text(const char *text)
{
    for (; *text; text++)
        if (*text == '\'')
            fputs("'\\''", stdout);
        else
            printf("%s%c", strchr("[]:\\", *text) ? "\\" : "", *text);
}

/* Any option may be repeated, which is what the * says. */
static void put_zsh_spec(const struct option_row *row, const char *spelling, bool takes_value)
{
    bool is_optional = row->flags & MAY_LACK_VALUE, is_long = starts_with(spelling, "--");

    printf("            '*%s%s[", spelling,
           !takes_value  ? ""
           : is_optional ? "=-"
           : is_long     ? "="
                         : "+");
    put_zsh_text(row->help);
    putchar(']');
    if (takes_value) {
        fputs(is_optional ? "::" : ":", stdout);
        put_zsh_text(row->value);
        fputs(": _ftr_value ", stdout);
        put_value(row);
    }
    puts("'");
}

static void put_zsh_options(const struct command *command)
{
    struct option_table table = {0};

    list_options(command, &table);
    array_for_each(option, &table.options) {
        const struct option_row *row = option->row;
        AUTO_FREE char *name = format_text("--%s", row->name);

        put_zsh_spec(row, name, row->value);
        if (has_letter(row))
            put_zsh_spec(row, (char[]){'-', row->key, '\0'},
                         row->value && !(row->flags & MAY_LACK_VALUE));
    }
    option_table_deinit(&table);
}

void write_zsh_tables(void)
{
    puts("\n_ftr_describe() {\n    subcommands=(");
    for (const struct command *const *command = commands; *command; command++) {
        printf("        '%s:", (*command)->name);
        put_zsh_text((*command)->summary);
        puts("'");
    }
    puts("    )\n    case $1 in");
    for (const struct command *const *command = commands; *command; command++) {
        printf("    %s)\n        arguments=%s\n        specs=(\n", (*command)->name,
               argument_kinds[(*command)->arguments]);
        put_zsh_options(*command);
        puts("        )\n        ;;");
    }
    puts("    *) return 1 ;;\n    esac\n}\n\n_ftr \"$@\"");
}
