/*
 * Recognises compiled languages whose runtime looks return addresses up in tables of its own, or
 * whose functions are not entered as C's are. Exit stubs would break their code.
 */
#ifndef FTR_UTILS_SYMBOL_LANGUAGE_H
#define FTR_UTILS_SYMBOL_LANGUAGE_H

#include "utils/symbol/linkage.h"

/* Each returns null, or a clause such as "Go's runtime reads return addresses". */
const char *language_hazard(const struct linkage *linkage);
/* For a program that exports nothing, by a name in its symbol table. */
const char *language_hazard_of_symbol(const char *name);

#endif
