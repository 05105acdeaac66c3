/* --help: the usual options with their meanings and the rest by name, or all of them in full. */
#ifndef FTR_CMD_OPTIONS_HELP_H
#define FTR_CMD_OPTIONS_HELP_H

#include <stdio.h>

#include "cmd/options/command.h"

#define GENERAL_TITLE "General"

/* Every command has these. Each prints and exits. */
extern const struct option_group help_options;

/* Adds the command's own and those. */
void list_options(const struct command *command, struct option_table *table);

static inline bool is_rare(const struct command_option *option)
{
    return option->place.is_rare || option->row->flags & IS_RARE;
}

/* What the help says of an option, for the caller to free. */
char *option_text(const struct option_row *row, bool in_full);

void print_overview(FILE *out);

/* These write to standard output, and return the exit status. */
int show_overview(void);
int show_version(void);

#endif
