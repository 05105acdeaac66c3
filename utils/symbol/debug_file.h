/* Separate debug files, looked for where gdb looks: on this machine, then on servers (downloads.h).
 */
#ifndef FTR_UTILS_SYMBOL_DEBUG_FILE_H
#define FTR_UTILS_SYMBOL_DEBUG_FILE_H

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
struct mapped_file *open_shared_debug_file(const struct mapped_file *file, const char *owner,
                                           const char *root);

bool has_own_debug_info(Elf *elf);
/* To have a binary's debug files at hand later. Request those of all binaries first. */
void request_debug_file(Elf *elf, const char *path);
void await_debug_files(Elf *elf, const char *path);

#endif
