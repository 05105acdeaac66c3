/* Separate debug files, looked for where gdb looks. */
#ifndef FTR_UTILS_SYMBOL_DEBUG_FILE_H
#define FTR_UTILS_SYMBOL_DEBUG_FILE_H

#include <elfutils/libdw.h>

#include "utils/symbol/mapped_file.h"

#define DEBUG_ROOT "/usr/lib/debug"

/* In hexadecimal, or empty. The caller frees it. */
char *build_id_text(Elf *elf);
/*
 * By build-id, then by debuglink. A file of another build is never taken. If there is none, errno
 * says whether a shortage is why.
 */
struct mapped_file *open_debug_file(Elf *elf, const char *path, const char *root);
/* Likewise the file in which dwz keeps what several debug files share. */
struct mapped_file *open_shared_debug_file(Dwarf *dwarf, const char *path, const char *root);

#endif
