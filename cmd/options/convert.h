/* Reads an option's value, or refuses it. `option` names it in the message. */
#ifndef FTR_CMD_OPTIONS_CONVERT_H
#define FTR_CMD_OPTIONS_CONVERT_H

#include <stdint.h>

#include "cmd/options/parser.h"

/* Its index in the null-terminated `choices`. */
int option_choice(const struct parser *parser, const char *option, const char *value,
                  const char *const *choices);
uint64_t option_count(const struct parser *parser, const char *option, const char *value);
uint64_t option_count_in(const struct parser *parser, const char *option, const char *value,
                         uint64_t least, uint64_t most);
uint64_t option_positive_count(const struct parser *parser, const char *option, const char *value);
uint64_t option_time(const struct parser *parser, const char *option, const char *value);
uint64_t option_size(const struct parser *parser, const char *option, const char *value);
double option_percent(const struct parser *parser, const char *option, const char *value);

#endif
