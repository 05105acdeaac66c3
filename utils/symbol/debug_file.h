/* Separate debug files, looked for where gdb looks. */
#ifndef FTR_UTILS_SYMBOL_DEBUG_FILE_H
#define FTR_UTILS_SYMBOL_DEBUG_FILE_H

#include <libelf.h>

#define DEBUG_ROOT "/usr/lib/debug"

/* In hexadecimal, or empty. The caller frees it. */
char *build_id_text(Elf *elf);
/* By build-id, then by debuglink. A descriptor, or -1. A file of another build is never taken. */
int open_debug_file(Elf *elf, const char *path, const char *root);

#endif
