/*
 * An ELF file that is held by a mapping instead of a descriptor, so that any number of them can be
 * open at once. The mapping outlives the file's name, but it shows what is written to the file.
 */
#ifndef FTR_UTILS_SYMBOL_MAPPED_FILE_H
#define FTR_UTILS_SYMBOL_MAPPED_FILE_H

#include <libelf.h>
#include <sys/stat.h>

#include "utils/base/bytes.h"

struct mapped_file {
    Elf *elf;
    struct cursor bytes;
    struct stat status; /* when it was opened */
    char *path;
    uint32_t checksum; /* of its two ends */
    bool has_changed;
    size_t users;
    ARRAY(void *) unpacked; /* sections that libelf could not decompress itself */
};

/* Closes the descriptor, which may be -1. Null with errno set: ENOEXEC if the file is not ELF. */
struct mapped_file *mapped_file_create(int descriptor, const char *path);
struct mapped_file *mapped_file_open(const char *path);
/* Adds a user. The last one to release the file unmaps it. */
struct mapped_file *mapped_file_share(struct mapped_file *file);
void mapped_file_release(struct mapped_file *file);

/* False once the file has been written to. A file that is only deleted or renamed is unchanged. */
bool mapped_file_is_unchanged(struct mapped_file *file);

static inline bool is_same_inode(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static inline bool leads_to(const char *path, const struct stat *status)
{
    struct stat found;

    return stat(path, &found) == 0 && is_same_inode(&found, status);
}

/* The same inode, and not written to in between. */
bool is_same_version(const struct stat *a, const struct stat *b);

#endif
