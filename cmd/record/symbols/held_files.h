/*
 * Finds the file behind a mapped binary. Files are held from when they are loaded, so that one
 * which is deleted or replaced before its first call still gives the right names. A file is taken
 * only if it starts with the bytes that the program has in memory.
 *
 * No descriptor stays open, and the usual look-up takes no longer when there are more files.
 */
#ifndef FTR_CMD_RECORD_SYMBOLS_HELD_FILES_H
#define FTR_CMD_RECORD_SYMBOLS_HELD_FILES_H

#include "libmcount/abi/pool.h"
#include "utils/base/map.h"
#include "utils/symbol/mapped_file.h"

enum file_index { BY_INODE, BY_PATH, FILE_INDEXES };

struct held_file {
    struct mapped_file *file;
    char *path;
    uint32_t binary; /* 0 until files_keep */
    uint64_t first_load;
    uint64_t last_load;
    struct held_file *older[FILE_INDEXES]; /* the next with the same key */
};

/* All zero is an empty one. */
struct held_files {
    struct map indexes[FILE_INDEXES];
    struct map kept; /* these two by their first load */
    struct map unused;
    size_t unused_count;
    uint64_t loads;
    int shortage; /* the error number, if the last files_find failed for lack of a resource */
};

void files_deinit(struct held_files *files);

void files_hold_mapped(struct held_files *files, pid_t pid);
void files_hold_path(struct held_files *files, pid_t pid, const char *path);
/* Null if it cannot be found. Unless it is kept, the result is valid until the next call here. */
struct held_file *files_find(struct held_files *files, const struct request *request);
/* Gives a file the caller's number for it, and holds it to the end. */
void files_keep(struct held_files *files, struct held_file *held, uint32_t binary);

#endif
