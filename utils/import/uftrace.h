/* Converts a folder that `uftrace record` wrote. doc/importing.md says what is read. */
#ifndef FTR_UTILS_IMPORT_UFTRACE_H
#define FTR_UTILS_IMPORT_UFTRACE_H

#include "utils/import/import.h"

/* It need not be whole, or of a version that can be read. */
bool is_uftrace_folder(const char *path);
bool import_uftrace(struct import_job *import, const char *path, struct error *error);

#endif
