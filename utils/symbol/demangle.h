/*
 * C++ and Rust symbols of any length. One whose name is too large to print, or that libiberty
 * cannot read (bare_symbol.h), is abridged to its scopes and a checksum in the place of the
 * template arguments: `app::solver::iterate<#1c291ca3>`.
 */
#ifndef FTR_UTILS_SYMBOL_DEMANGLE_H
#define FTR_UTILS_SYMBOL_DEMANGLE_H

/* A trace has no room for a longer one, so it is abridged wherever it is met. */
enum { LONGEST_SYMBOL = 65536 };

/* For the caller to free. Null if the symbol is not mangled. */
char *demangle_symbol(const char *symbol);
/* A short symbol that demangles to the same abridged name; or null. */
char *abridged_symbol(const char *symbol);

#endif
