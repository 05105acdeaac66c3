/* What an executable file says about whether, and how, it can be traced. */
#ifndef FTR_UTILS_SYMBOL_PROGRAM_H
#define FTR_UTILS_SYMBOL_PROGRAM_H

#include <stdbool.h>

struct program_traits {
    bool is_elf;
    int machine; /* EM_NONE unless it is a 64-bit one */
    bool has_hooks;
    bool needs_asan;
    bool checks_leaks;  /* it loads or contains LeakSanitizer */
    const char *hazard; /* why its language rules patching out, or null */
};

struct program_traits program_inspect(const char *path);
/* Whether it is a function that compilers make instrumented code call on entry. */
bool is_entry_hook(const char *name);

#endif
