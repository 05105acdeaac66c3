/*
 * Tells the functions of the C++, Rust and Python standard libraries from the user's. Most are
 * templates or generics that are compiled into the user's module, so the module rarely says. The
 * source file does, and without one the symbol's outermost namespace or its crate is the best
 * guess.
 */
#ifndef FTR_UTILS_SYMBOL_STANDARD_LIBRARY_H
#define FTR_UTILS_SYMBOL_STANDARD_LIBRARY_H

#include <stdbool.h>

/* `file` is where DWARF says that the function is defined, or empty. `module` is a path. */
bool is_of_standard_library(const char *symbol, const char *module, const char *file);
/* The C library, the loader, unwinders and sanitizers. */
bool is_support_library(const char *path);

#endif
