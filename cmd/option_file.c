#include "cmd/option_file.h"

#include <ctype.h>
#include <stdio.h>

#include "cmd/options.h"

enum { OPTION_FILE = 256, LARGEST_FILE = 1 << 20, MOST_FILES = 32 };

/* Parsers keep pointers into the arguments for as long as the process lives, as with main's. */
static struct {
    ARRAY(void *) blocks;
    int files;
} kept;

struct word {
    char *text;
    bool is_option;
};

struct source {
    const struct argp_state *state;
    const char *path;
    size_t line;
    ARRAY(struct word) words; /* of this line */
    texts_t arguments;
};

#define refuse(source, format, ...)                                                                \
    usage_error((source)->state, "%s, line %zu: " format, (source)->path, (source)->line,          \
                ##__VA_ARGS__)

static void replace_all(char *text, const char *old, char new)
{
    for (char *at = text; (at = strstr(at, old));) {
        memmove(at + 1, at + strlen(old), strlen(at + strlen(old)) + 1);
        *at = new;
    }
}

/* Undoes what editors do to text that was meant plainly. */
static void make_plain(char *line)
{
    static const struct {
        const char *fancy;
        char plain;
    } characters[] = {{"\ufeff", ' '},  {"\u00a0", ' '}, {"\u202f", ' '}, {"\u2018", '\''},
                      {"\u2019", '\''}, {"\u201c", '"'}, {"\u201d", '"'}, {"\x1a", ' '}};

    for (size_t i = 0; i < COUNT_OF(characters); i++)
        replace_all(line, characters[i].fancy, characters[i].plain);
}

/* Quotes are as in a shell. A backslash is itself, since patterns are full of them. */
static void split_words(struct source *source, const char *next)
{
    while (*(next += strspn(next, " \t")) && *next != '#') {
        bool is_option = next[0] == '-' && (isalpha((unsigned char)next[1]) || next[1] == '-');
        bytes_t word = {0};

        while (*next && !isblank((unsigned char)*next)) {
            const char *close = strchr("'\"", *next) ? strchr(next + 1, *next) : next;

            if (!close)
                refuse(source, "a quote is not closed");
            bytes_put(&word, next + (close != next), close == next ? 1 : close - next - 1);
            next = close + 1;
        }
        array_add(&word, 0);
        array_add(&source->words, {(char *)word.items, is_option});
    }
    /* A line that was continued as in a script. */
    if (source->words.count && same_text(array_last(&source->words)->text, "\\"))
        free(source->words.items[--source->words.count].text);
}

/* Whether the word ends in an option that still needs its value. */
static bool needs_value(struct source *source, const char *word, bool *has_value)
{
    const struct argp_option *option = NULL;
    const char *rest = word + 1;

    if (word[1] == '-') {
        AUTO_FREE char *name = allocated(strndup(word + 2, strcspn(word + 2, "=")));
        struct suggestion suggestion = {.typed = name};

        option = find_option(source->state->root_argp, 0, &suggestion);
        if (!option && suggestion.best)
            refuse(source, "there is no option --%s; did you mean --%s?", name, suggestion.best);
        rest = word + 2 + strlen(name);
    } else {
        while (*rest && (option = find_option(source->state->root_argp, *rest++, NULL)) &&
               !option->arg)
            continue;
    }
    if (!option)
        refuse(source, "'%s' has no option %s", source->state->name, word);
    *has_value = option->arg && *rest;
    return option->arg && !*rest && !(option->flags & OPTION_ARG_OPTIONAL);
}

/* A value runs up to the next option, so `-t 100 us` needs no quotes. */
static void take_words(struct source *source)
{
    for (size_t i = 0; i < source->words.count; i++) {
        const struct word *word = &source->words.items[i];
        bool has_value = false;

        if (!word->is_option)
            refuse(source, "'%s' is not an option; programs and traces go on the command line",
                   word->text);
        array_add(&source->arguments, copy_text(word->text));
        if (needs_value(source, word->text, &has_value)) {
            i += i + 1 < source->words.count && same_text(source->words.items[i + 1].text, "=");
            if (++i >= source->words.count || source->words.items[i].is_option)
                refuse(source, "%s needs a value on the same line", word->text);
            array_add(&source->arguments, copy_text(source->words.items[i].text));
            has_value = true;
        }
        while (has_value && i + 1 < source->words.count && !source->words.items[i + 1].is_option) {
            AUTO_FREE char *before = *array_last(&source->arguments);

            *array_last(&source->arguments) =
                format_text("%s %s", before, source->words.items[++i].text);
        }
    }
    array_for_each(word, &source->words)
        free(word->text);
    source->words.count = 0;
}

static char *read_file(const struct argp_state *state, const char *path)
{
    char *text = allocate(LARGEST_FILE + 2, 1);
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(text, 1, LARGEST_FILE + 1, file) : 0;

    array_add(&kept.blocks, text);
    if (!file || ferror(file))
        usage_error(state, "--opt-file: cannot read %s: %m", path);
    fclose(file);
    if (size > LARGEST_FILE)
        usage_error(state, "--opt-file: %s is larger than the limit of 1 MiB", path);
    if (strlen(text) != size)
        usage_error(state, "--opt-file: %s is not plain text; if it is UTF-16, save it as UTF-8",
                    path);
    return text;
}

static void insert_arguments(struct argp_state *state, const texts_t *arguments)
{
    char **argv = allocate(state->argc + arguments->count + 1, sizeof *argv), **end;

    end = mempcpy(argv, state->argv, state->next * sizeof *argv);
    array_for_each(argument, arguments)
        array_add(&kept.blocks, *end++ = *argument);
    memcpy(end, state->argv + state->next, (state->argc - state->next) * sizeof *argv);
    array_add(&kept.blocks, argv);
    state->argv = argv;
    state->argc += arguments->count;
}

static error_t parse_option(int key, char *path, struct argp_state *state)
{
    struct source source = {.state = state, .path = path};

    if (key != OPTION_FILE)
        return ARGP_ERR_UNKNOWN;
    if (++kept.files > MOST_FILES)
        usage_error(state, "--opt-file: more than %d files; does %s name itself?", MOST_FILES,
                    path);
    for (char *next = read_file(state, path); *next;) {
        size_t length = strcspn(next, "\r\n");
        AUTO_FREE char *line = allocated(strndup(next, length));

        next += length + (next[length] != '\0') + starts_with(next + length, "\r\n");
        source.line++;
        make_plain(line);
        split_words(&source, line);
        take_words(&source);
    }
    insert_arguments(state, &source.arguments);
    array_free(&source.arguments);
    array_free(&source.words);
    return 0;
}

static const struct argp_option options[] = {
    {"opt-file", OPTION_FILE, "FILE", 0, "Read options from FILE; # starts a comment", 0},
    {0},
};

const struct argp option_file_argp = {.options = options, .parser = parse_option};
