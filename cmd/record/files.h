/*
 * Finds the file behind a mapped binary. Files are opened when they are loaded and kept open, so
 * that one which is deleted or replaced before its first call still gives the right names. A file
 * is taken only if it starts with the bytes that the program has in memory.
 */
#ifndef FTR_CMD_RECORD_FILES_H
#define FTR_CMD_RECORD_FILES_H

#include <sys/stat.h>

#include "libmcount/abi.h"
#include "utils/base/array.h"

struct held_file {
    int descriptor;
    struct stat status;
    char *path;
    uint32_t binary; /* for the caller: its number, once it has one */
};

typedef ARRAY(struct held_file) held_files_t;

void files_hold_mapped(held_files_t *files, pid_t pid);
void files_hold_path(held_files_t *files, pid_t pid, const char *path);
/* Null if it cannot be found. The result is valid until the next call here. */
struct held_file *files_find(held_files_t *files, const struct request *request);
bool files_is_unchanged(const struct held_file *file);
void files_free(held_files_t *files);

#endif
