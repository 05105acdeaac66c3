/*
 * clang from version 18 on, and gcc from 14, put C++20's constraints and the kinds of template
 * parameters into symbols, and libiberty reads few of those. They stand only among template
 * arguments and after parameters, so a symbol without these parts can be demangled.
 */
#ifndef FTR_UTILS_SYMBOL_BARE_SYMBOL_H
#define FTR_UTILS_SYMBOL_BARE_SYMBOL_H

/* The symbol of a function with the same scopes and name, for the caller to free; or null. */
char *bare_symbol(const char *symbol);

#endif
