#include "cmd/options/parser.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include "arch/contract/tool/decoder.h"
#include "cmd/base/message.h"
#include "cmd/options/help.h"
#include "cmd/options/lookup.h"
#include "cmd/record/target/launch.h"

/* What getopt returns for an argument that is not an option. */
enum { PLAIN_ARGUMENT = 1 };

/* An option with its value, or without an option an argument. */
struct given {
    const struct command_option *option;
    char *value;
    const char *next_word;
};
typedef ARRAY(struct given) givens_t;

void parser_init(struct parser *parser, const struct command *command, char **argv)
{
    *parser = (struct parser){.command = command, .argv = argv};
    list_options(command, &parser->table);
    array_add(&parser->kept, argv[0] = format_text("ftr %s", command->name));
}

void parser_deinit(struct parser *parser)
{
    option_table_deinit(&parser->table);
    texts_free(&parser->kept);
}

int usage_status(const struct parser *parser)
{
    return parser->command->arguments == ARGUMENTS_PROGRAM ? EXIT_FTR_FAILED : EXIT_UNUSABLE;
}

void usage_error(const struct parser *parser, const char *format, ...)
{
    struct error error;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(error.text, sizeof error.text, format, arguments);
    va_end(arguments);
    if (parser->file)
        say("%s, line %zu: %s", parser->file, parser->line, error.text);
    else
        say("%s", error.text);
    fprintf(stderr, "See '%s --help%s'.\n", parser->argv[0],
            parser->option && is_rare(parser->option) ? "=all" : "");
    exit(usage_status(parser));
}

void require_decoder(const struct parser *parser, const char *purpose)
{
    struct error error;

    if (arch_load_decoder(&error))
        return;
    say("%s needs a disassembler, but %s", purpose, error.text);
    exit(usage_status(parser));
}

/* getopt has refused `word`, and this says why. */
static _Noreturn void refuse(const struct parser *parser, const char *word, bool lacks_value)
{
    bool is_long = starts_with(word, "--");
    AUTO_FREE char *name = copy_prefix(word + 1 + is_long, strcspn(word + 1 + is_long, "="));
    const struct option_row *row =
        is_long ? find_long_option(parser, name) : find_letter(parser, (unsigned char)optopt);

    if (!lacks_value)
        usage_error(parser, "--%s takes no value", row->name);
    if (row->choices && !row->list)
        usage_error(parser, "%s needs a value; choose from %s", word, join_list(row->choices));
    usage_error(parser, "%s needs a value, as in --%s=%s", word, row->name, row->value);
}

/* -drop is valid as -d rop, and is hardly meant so. */
static void warn_of_single_dash(const struct parser *parser, const char *word)
{
    AUTO_FREE char *name = copy_prefix(word + 1, strcspn(word + 1, "="));

    if (option_named(&parser->table, name))
        warn("%s is read as -%c and more; did you mean -%s?", word, word[1], word);
}

/* As in `ftr record -P ./app`. What goes wrong next would not show the cause. */
static void warn_of_program_as_value(const struct option_row *row, const char *word,
                                     const char *value)
{
    struct stat file;

    if (!(row->flags & TAKES_FILE) && strchr(value, '/') && stat(value, &file) == 0 &&
        S_ISREG(file.st_mode) && file.st_mode & S_IXUSR)
        warn("%s is a program, but is read as the value of %s; write '%s %s %s'", value, word, word,
             row->value, value);
}

/* A long option's code is FIRST_LONG_KEY and its index; a short one's is its letter. */
struct getopt_tables {
    ARRAY(char) letters;
    ARRAY(struct option) names;
};

static void getopt_tables_init(struct getopt_tables *tables, const struct option_table *table)
{
    *tables = (struct getopt_tables){0};
    /* Keep the words in their order, and print nothing. */
    array_add(&tables->letters, '-');
    array_add(&tables->letters, ':');
    array_for_each(option, &table->options) {
        const struct option_row *row = option->row;
        int code = FIRST_LONG_KEY + (option - table->options.items);
        int takes = !row->value                   ? no_argument
                    : row->flags & MAY_LACK_VALUE ? optional_argument
                                                  : required_argument;

        array_add(&tables->names, {row->name, takes, NULL, code});
        if (row->alias)
            array_add(&tables->names, {row->alias, takes, NULL, code});
        if (has_letter(row))
            array_add(&tables->letters, row->key);
        if (has_letter(row) && takes == required_argument)
            array_add(&tables->letters, ':');
    }
    array_add(&tables->letters, '\0');
    array_add(&tables->names, {0});
}

static const struct command_option *option_of(const struct parser *parser, int code)
{
    const struct command_option *option = parser->table.options.items;

    if (code >= FIRST_LONG_KEY)
        return option + code - FIRST_LONG_KEY;
    while (option->row->key != code)
        option++;
    return option;
}

static void take(struct parser *parser, const struct given *given)
{
    const struct command_option *option = given->option;

    parser->option = option;
    parser->next_word = given->next_word;
    if (option) {
        option->place.group->take(parser, (char *)parser->input + option->place.offset,
                                  option->row->key, given->value);
        parser->option = NULL;
        return;
    }
    array_for_each(place, &parser->table.groups) {
        if (place->group->take_argument) {
            place->group->take_argument((char *)parser->input + place->offset, given->value);
            return;
        }
    }
}

/* Returns the words that are left: those after --, or from the program on. */
static char **scan(struct parser *parser, char **words, givens_t *givens)
{
    struct getopt_tables tables;
    int count = 0, index = 1, warned = 0;

    while (words[count])
        count++;
    getopt_tables_init(&tables, &parser->table);
    for (optind = 0;; index = optind) {
        int code = getopt_long(count, words, tables.letters.items, tables.names.items, NULL);
        struct given given = {.value = optarg};

        if (code == -1)
            index = optind;
        if (code == -1 ||
            (code == PLAIN_ARGUMENT && parser->command->arguments == ARGUMENTS_PROGRAM))
            break;
        if (code == '?' && optopt == '?')
            code = 'h';
        if (code != PLAIN_ARGUMENT && code != 'h' && index > warned)
            warn_of_single_dash(parser, words[warned = index]);
        if (code == '?' || code == ':')
            refuse(parser, words[index], code == ':');
        given.option = code == PLAIN_ARGUMENT ? NULL : option_of(parser, code);
        given.next_word = words[optind] ? words[optind] : "";
        if (parser->command->arguments == ARGUMENTS_PROGRAM && optarg && optarg == words[index + 1])
            warn_of_program_as_value(option_of(parser, code)->row, words[index], optarg);
        /* Help is given whatever else is wrong. */
        if (given.option && given.option->place.group == &help_options)
            take(parser, &given);
        array_add(givens, given);
    }
    array_free(&tables.letters);
    array_free(&tables.names);
    return words + index;
}

/* All are scanned before any is taken, since getopt cannot be entered twice. */
void parse_words(struct parser *parser, char **words)
{
    givens_t givens = {0};
    char **rest = scan(parser, words, &givens);

    if (*rest && parser->command->arguments == ARGUMENTS_PROGRAM)
        parser->program = rest;
    else
        for (; *rest; rest++)
            array_add(&givens, {.value = *rest});
    array_for_each(given, &givens)
        take(parser, given);
    array_free(&givens);
}

void parse_options(struct parser *parser, void *input)
{
    parser->input = input;
    parse_words(parser, parser->argv);
    array_for_each(place, &parser->table.groups)
        if (place->group->finish)
            place->group->finish(parser, (char *)input + place->offset);
}
