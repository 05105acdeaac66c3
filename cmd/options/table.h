/*
 * An option is a row of a group, and a group is made of rows and of other groups. Parsing, --help,
 * the manual pages and the shells' completions all follow from these tables.
 */
#ifndef FTR_CMD_OPTIONS_TABLE_H
#define FTR_CMD_OPTIONS_TABLE_H

#include <limits.h>
#include <stddef.h>

#include "utils/base/text.h"

struct parser;

/* A key below this is the option's letter. The others need be unique only in their group. */
enum { FIRST_LONG_KEY = UCHAR_MAX + 1 };

enum option_flag {
    IS_RARE = 1 << 0,        /* the short help only names it */
    MAY_LACK_VALUE = 1 << 1, /* then a value must be joined to it by = */
    TAKES_LIST = 1 << 2,     /* of its choices, with commas */
    TAKES_FILE = 1 << 3,
    TAKES_FOLDER = 1 << 4,
    HIDES_LIST = 1 << 5, /* the help has it at the option before */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): rows are written in this order */
struct option_row {
    const char *name;
    int key;
    const char *value; /* what stands for it in the help; null if the option takes none */
    unsigned flags;
    const char *alias;
    const char *help;    /* one sentence that stands alone, without its full stop */
    const char *details; /* whole sentences, which the short help leaves out */
    /* Values to complete, which the help speaks of in its own words. Null-terminated. */
    const char *const *choices;
    /* More, from a table elsewhere, which the help lists: "a, b", for the caller to free. */
    char *(*list)(void);
    /* What the item of that list at `index` means, for the caller to free. */
    char *(*describe)(size_t index);
};

struct option_part {
    const struct option_group *group;
    size_t offset; /* of its input in the input of the whole */
    bool is_rare;  /* all of its options are, in this place */
};

/* `input` is the struct that the group fills in. A bad value ends the process with a message. */
struct option_group {
    const char *title;               /* null for a command's main options */
    const struct option_row *rows;   /* ends with a null name */
    const struct option_part *parts; /* ends with a null group */
    void (*take)(struct parser *parser, void *input, int key, char *value);
    /* The first group that has this gets the arguments that are not options. */
    void (*take_argument)(void *input, char *argument);
    /* Once all the options are known; the whole before its parts. */
    void (*finish)(const struct parser *parser, void *input);
};

#define ROWS(...) ((const struct option_row[]){__VA_ARGS__, {0}})
#define PARTS(...) ((const struct option_part[]){__VA_ARGS__, {0}})
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A row as one command has it. */
struct command_option {
    const struct option_row *row;
    struct option_part place; /* counted from the command's own group */
};

struct option_table {
    ARRAY(struct option_part) groups;
    ARRAY(struct command_option) options; /* those of one title are together */
};

/* Adds a group and its parts. Of two rows with one name, the first hides the second. */
void option_table_add(struct option_table *table, struct option_part part);
void option_table_deinit(struct option_table *table);

const char *option_title(const struct command_option *option);

static inline bool has_letter(const struct option_row *row)
{
    return row->key < FIRST_LONG_KEY;
}

/* Adds its list, then its choices. */
void option_values(const struct option_row *row, texts_t *values);

#endif
