/* Finds an option by what was typed, or says what may have been meant and ends the process. */
#ifndef FTR_CMD_OPTIONS_LOOKUP_H
#define FTR_CMD_OPTIONS_LOOKUP_H

#include "cmd/options/parser.h"

/* `name` may be abbreviated. */
const struct option_row *find_long_option(const struct parser *parser, const char *name);
const struct option_row *find_letter(const struct parser *parser, int letter);

/* This one only looks: null unless it is the whole name. */
const struct option_row *option_named(const struct option_table *table, const char *name);

#endif
