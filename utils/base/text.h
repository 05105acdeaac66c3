/* Text from a trace or a user is any bytes. This makes it safe to show, and takes lists apart. */
#ifndef FTR_UTILS_BASE_TEXT_H
#define FTR_UTILS_BASE_TEXT_H

#include <stdbool.h>

#include "utils/base/array.h"
#include "utils/base/error.h"

/* Makes the C library read text as UTF-8, whatever the user's locale. Call it first. */
void text_init(void);

/* A copy that is valid UTF-8, with \xNN for the bytes that are not. */
NEVER_NULL char *valid_text(const char *text);
/* The same, with \xNN also for what a terminal would act on or not show. */
NEVER_NULL char *printable_text(const char *text);
/* The columns that a printable text takes on a terminal. */
size_t text_width(const char *text);

/* The start of `text` is `prefix`. */
static inline bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The list ends with a null. */
static inline bool starts_with_any(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (starts_with(text, *prefixes))
            return true;
    return false;
}

/* Likewise. */
bool matches_any_glob(const char *text, const char *const *globs);

static inline bool same_text(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

/* A copy without the blanks around it. */
NEVER_NULL char *trimmed_text(const char *text);
/* A copy without any. */
NEVER_NULL char *without_blanks(const char *text);
/* In place, so the new text must be no longer than the old. */
void replace_all(char *text, const char *old, const char *shorter);

typedef ARRAY(char *) texts_t;
#define texts_add(texts, ...) array_add(texts, format_text(__VA_ARGS__))
/* Adds the items of "a, b,c", without the spaces around them and without empty ones. */
void split_list(const char *list, texts_t *items);
/* "a, b, c" from a null-terminated array. */
NEVER_NULL char *join_list(const char *const *items);
void texts_free(texts_t *texts);
/* For sorting or searching an array of texts. */
int compare_text_items(const void *a, const void *b);

/* Words as a shell would need them typed. */
NEVER_NULL char *shell_words(char *const *words);

/* Finds the candidate that a mistyped or shortened word was most likely meant to be. */
struct suggestion {
    const char *typed;
    const char *best; /* null while nothing is near enough */
    size_t distance;
};
void suggestion_offer(struct suggestion *suggestion, const char *candidate);

/* Ignores case, the spaces around `value` and the difference between - and _. */
bool is_choice(const char *value, const char *choice);
/* Finds `value` among the null-terminated `choices`. `what` names them in the message. */
bool choose(const char *what, const char *value, const char *const *choices, int *index,
            struct error *error);

#endif
