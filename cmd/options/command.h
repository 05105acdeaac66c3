/* A command: what it does, and all that its help and its manual page say of it. */
#ifndef FTR_CMD_OPTIONS_COMMAND_H
#define FTR_CMD_OPTIONS_COMMAND_H

#include "cmd/options/table.h"

#define DEFAULT_TRACE "ftr.data"

struct term {
    const char *name;
    const char *meaning;
};
#define TERMS(...) ((const struct term[]){__VA_ARGS__, {0}})

enum argument_kind {
    ARGUMENTS_FILES,
    ARGUMENTS_FUNCTION_AND_FILES,
    ARGUMENTS_ACTION,  /* of `control` */
    ARGUMENTS_PROGRAM, /* the options end there, and the exit status is the program's */
};

struct command {
    const char *name;
    int (*run)(struct parser *parser); /* returns the exit status */
    const struct option_group *options;
    enum argument_kind arguments;
    const char *usage; /* its arguments, as in "[TRACE...]" */
    const char *summary;
    const char *description;
    /* May be null. The columns of an SQL table, for the caller to free; null after the last. */
    char *(*describe_table)(size_t index, const char **name);
    const struct term *examples;
    bool leads_with_examples; /* as it has too many options to start from */
    /* The short help leaves out the rest. */
    const char *details;
    const struct term *statuses;
    const char *const *variables; /* of the environment */
    const char *const *related;   /* commands */
    const char *const *pages;     /* in doc/ */
};

/* The rest is in cmd/commands.c. This list is null-terminated. */
extern const struct command *const commands[];
/* Null if there is none of that name. */
const struct command *find_command(const char *name);

/* ftr as a whole. It only describes, and has no options or `run`. */
extern const struct command overview;
extern const struct term recording_statuses[], reading_statuses[], variables[];

#endif
