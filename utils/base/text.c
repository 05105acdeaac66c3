#include "utils/base/text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <locale.h>
#include <stdio.h>
#include <wchar.h>

#include "utils/base/bytes.h"

enum { LAST_CHARACTER = 0x10ffff, LONGEST_SUGGESTION = 64, SHORTEST_START = 3 };

void text_init(void)
{
    setlocale(LC_CTYPE, "C.UTF-8");
}

/* These reorder the text around them. */
static bool is_direction_control(wchar_t character)
{
    return (character >= 0x202a && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

static char *escape(const char *text, bool for_terminal)
{
    bytes_t result = {0};

    for (size_t left = strlen(text), size; left; text += size, left -= size) {
        wchar_t character = (unsigned char)*text;
        char code[sizeof "\\xff"];

        size = character < 0x80 ? 1 : mbrtowc(&character, text, left, &(mbstate_t){0});
        if (size <= left && character <= LAST_CHARACTER &&
            (!for_terminal || (wcwidth(character) >= 0 && !is_direction_control(character)))) {
            bytes_put(&result, text, size);
        } else {
            size = 1;
            bytes_put(&result, code, snprintf(code, sizeof code, "\\x%02x", (unsigned char)*text));
        }
    }
    return bytes_as_text(&result);
}

char *valid_text(const char *text)
{
    return escape(text, false);
}

char *printable_text(const char *text)
{
    return escape(text, true);
}

size_t text_width(const char *text)
{
    size_t width = 0;
    wchar_t character;

    for (int size; (size = mbtowc(&character, text, MB_CUR_MAX)) > 0; text += size)
        width += MAX(wcwidth(character), 0);
    return width;
}

bool matches_any_glob(const char *text, const char *const *globs)
{
    for (; *globs; globs++)
        if (fnmatch(*globs, text, 0) == 0)
            return true;
    return false;
}

char *trimmed_text(const char *text)
{
    size_t length = strlen(text += strspn(text, " \t"));

    while (length && isblank((unsigned char)text[length - 1]))
        length--;
    return copy_prefix(text, length);
}

char *without_blanks(const char *text)
{
    char *copy = copy_text(text), *end = copy;

    for (; *text; text++)
        if (!isblank((unsigned char)*text))
            *end++ = *text;
    *end = '\0';
    return copy;
}

void replace_all(char *text, const char *old, const char *shorter)
{
    char *out = strstr(text, old);

    for (const char *in = out; out && *in;) {
        if (starts_with(in, old)) {
            out = mempcpy(out, shorter, strlen(shorter));
            in += strlen(old);
        } else {
            *out++ = *in++;
        }
    }
    if (out)
        *out = '\0';
}

void split_list(const char *list, texts_t *items)
{
    while (*(list += strspn(list, ", \t"))) {
        size_t length = strcspn(list, ",");

        while (isblank((unsigned char)list[length - 1]))
            length--;
        array_add(items, copy_prefix(list, length));
        list += length;
    }
}

char *join_list(const char *const *items)
{
    bytes_t list = {0};

    for (const char *const *item = items; *item; item++) {
        bytes_put(&list, ", ", item == items ? 0 : 2);
        bytes_put(&list, *item, strlen(*item));
    }
    return bytes_as_text(&list);
}

void texts_free(texts_t *texts)
{
    array_for_each(text, texts)
        free(*text);
    array_free(texts);
}

int compare_text_items(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool needs_quotes(const char *word)
{
    for (const char *next = word; *next; next++)
        if (!isalnum((unsigned char)*next) && !strchr("-_./=:,+@%", *next))
            return true;
    return !*word;
}

char *shell_words(char *const *words)
{
    bytes_t result = {0};

    for (char *const *word = words; *word; word++) {
        bool quoted = needs_quotes(*word);

        bytes_put(&result, " ", word != words);
        bytes_put(&result, "'", quoted);
        for (const char *next = *word; *next; next++) {
            if (*next == '\'')
                bytes_put(&result, "'\\'", 3);
            bytes_put(&result, next, 1);
        }
        bytes_put(&result, "'", quoted);
    }
    return bytes_as_text(&result);
}

/* Insertions, deletions, changes and swaps of neighbours, ignoring case. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    uint8_t cost[LONGEST_SUGGESTION + 1][LONGEST_SUGGESTION + 1];

    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            int best = i + j;

            if (i && j) {
                best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
                best = MIN(best, cost[i - 1][j - 1] + (strncasecmp(&a[i - 1], &b[j - 1], 1) != 0));
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a_length][b_length];
}

/* SIZE_MAX if it is too far. A longer name that starts with the word ranks after any near miss. */
static size_t distance_to(const char *typed, const char *candidate)
{
    size_t typed_length = strlen(typed), length = strlen(candidate);

    if (MAX(typed_length, length) <= LONGEST_SUGGESTION) {
        size_t distance = edit_distance(typed, typed_length, candidate, length);

        if (distance <= (typed_length + 1) / 3)
            return distance;
    }
    if (typed_length >= SHORTEST_START && strncasecmp(typed, candidate, typed_length) == 0)
        return length;
    return SIZE_MAX;
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
    size_t distance = distance_to(suggestion->typed, candidate);

    if (distance < (suggestion->best ? suggestion->distance : SIZE_MAX)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

bool is_choice(const char *value, const char *choice)
{
    value += strspn(value, " \t");
    for (; *choice; value++, choice++)
        if (tolower((unsigned char)*value) != *choice && !(*value == '_' && *choice == '-'))
            return false;
    return !value[strspn(value, " \t")];
}

bool choose(const char *what, const char *value, const char *const *choices, int *index,
            struct error *error)
{
    struct suggestion suggestion = {.typed = value};
    AUTO_FREE char *all = NULL;

    for (*index = 0; choices[*index]; ++*index)
        if (is_choice(value, choices[*index]))
            return true;
    for (const char *const *choice = choices; *choice; choice++)
        suggestion_offer(&suggestion, *choice);
    all = join_list(choices);
    if (suggestion.best)
        error_set(error, "%s: '%s' is unknown; did you mean '%s'?", what, value, suggestion.best);
    else
        error_set(error, "%s: '%s' is unknown; choose from %s", what, value, all);
    return false;
}
