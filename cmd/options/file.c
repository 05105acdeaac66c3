/* --opt-file: takes a file's options as if they stood in its place on the command line. */
#include <ctype.h>

#include "cmd/options/help.h"
#include "cmd/options/lookup.h"
#include "utils/base/bytes.h"

enum { LARGEST_FILE = 1 << 20, MOST_FILES = 32 };

struct word {
    char *text;
    bool is_option;
};

typedef ARRAY(struct word) words_t;

/* Undoes what editors do to text that was meant plainly. */
static void make_plain(char *line)
{
    static const char *const plain[][2] = {{"\ufeff", " "},  {"\u00a0", " "}, {"\u202f", " "},
                                           {"\u2018", "'"},  {"\u2019", "'"}, {"\u201c", "\""},
                                           {"\u201d", "\""}, {"\x1a", " "}};

    for (size_t i = 0; i < COUNT_OF(plain); i++)
        replace_all(line, plain[i][0], plain[i][1]);
}

/* Quotes are as in a shell. A backslash is itself, since patterns are full of them. */
static void split_words(const struct parser *parser, const char *next, words_t *words)
{
    while (*(next += strspn(next, " \t")) && *next != '#') {
        bool is_option = next[0] == '-' && (isalpha((unsigned char)next[1]) || next[1] == '-');
        bytes_t word = {0};

        while (*next && !isblank((unsigned char)*next)) {
            const char *close = strchr("'\"", *next) ? strchr(next + 1, *next) : next;

            if (!close)
                usage_error(parser, "a quote is not closed");
            bytes_put(&word, next + (close != next), close == next ? 1 : close - next - 1);
            next = close + 1;
        }
        array_add(words, {bytes_as_text(&word), is_option});
    }
    /* A line that was continued as in a script. */
    if (words->count && same_text(array_last(words)->text, "\\"))
        free(words->items[--words->count].text);
}

/* Whether the word ends in an option that still needs its value. */
static bool needs_value(const struct parser *parser, const char *word, bool *has_value)
{
    const struct option_row *row;
    const char *rest = word + 1;

    if (word[1] == '-') {
        AUTO_FREE char *name = copy_prefix(word + 2, strcspn(word + 2, "="));

        row = find_long_option(parser, name);
        rest = word + 2 + strlen(name);
    } else {
        do
            row = find_letter(parser, (unsigned char)*rest++);
        while (*rest && !row->value);
    }
    *has_value = row->value && *rest;
    return row->value && !*rest && !(row->flags & MAY_LACK_VALUE);
}

/* A value runs up to the next option, so `-t 100 us` needs no quotes. */
static void join_values(const struct parser *parser, const words_t *words, texts_t *arguments)
{
    for (size_t i = 0; i < words->count; i++) {
        const struct word *word = &words->items[i];
        const char *last = word->text;
        bool has_value = false;
        bytes_t joined = {0};

        if (!word->is_option)
            usage_error(parser, "'%s' is not an option; programs and traces go on the command line",
                        word->text);
        if (needs_value(parser, word->text, &has_value)) {
            i += i + 1 < words->count && same_text(words->items[i + 1].text, "=");
            if (++i >= words->count || words->items[i].is_option)
                usage_error(parser, "%s needs a value on the same line", word->text);
            array_add(arguments, copy_text(word->text));
            last = words->items[i].text;
            has_value = true;
        }
        while (has_value && i + 1 < words->count && !words->items[i + 1].is_option) {
            bytes_put_text(&joined, last);
            array_add(&joined, ' ');
            last = words->items[++i].text;
        }
        bytes_put_text(&joined, last);
        array_add(arguments, bytes_as_text(&joined));
    }
}

static void parse_line(struct parser *parser, char *line)
{
    texts_t arguments = {0};
    words_t words = {0};

    make_plain(line);
    split_words(parser, line, &words);
    array_add(&arguments, copy_text(parser->argv[0]));
    join_values(parser, &words, &arguments);
    array_for_each(word, &words)
        free(word->text);
    array_free(&words);
    array_for_each(argument, &arguments)
        array_add(&parser->kept, *argument);
    array_add(&arguments, NULL);
    parse_words(parser, arguments.items);
    array_free(&arguments);
}

static char *read_file(const struct parser *parser, const char *path)
{
    char *text = allocate(LARGEST_FILE + 2, 1);
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(text, 1, LARGEST_FILE + 1, file) : 0;
    const char *problem =
        !file || ferror(file) ? "--opt-file: cannot read %s: %m"
        : size > LARGEST_FILE ? "--opt-file: %s is larger than the limit of 1 MiB"
        : strlen(text) != size
            ? "--opt-file: %s is not plain text; if it is UTF-16, save it as UTF-8"
            : NULL;

    if (problem) {
        free(text);
        usage_error(parser, problem, path);
    }
    fclose(file);
    return text;
}

static void take_file(struct parser *parser, void *input, int key, char *path)
{
    const char *outer_file = parser->file;
    size_t outer_line = parser->line;
    char *next;

    (void)input, (void)key;
    if (++parser->files_read > MOST_FILES)
        usage_error(parser, "--opt-file: more than %d files; does %s name itself?", MOST_FILES,
                    path);
    array_add(&parser->kept, next = read_file(parser, path));
    parser->file = path;
    for (parser->line = 1; *next; parser->line++) {
        char *line = next, *end = line + strcspn(line, "\r\n");

        next = end + (*end != '\0') + starts_with(end, "\r\n");
        *end = '\0';
        parse_line(parser, line);
    }
    parser->file = outer_file;
    parser->line = outer_line;
}

const struct option_group file_options = {
    .title = GENERAL_TITLE,
    .take = take_file,
    .rows = ROWS(
        {"opt-file", FIRST_LONG_KEY, "FILE", IS_RARE | TAKES_FILE, .help = "Read options from FILE",
         .details = "A value runs to the next option or the end of its line, quotes are as "
                    "in a shell, and # starts a comment."}),
};
