/* Another tool's file, mapped whole and read through cursors. */
#ifndef FTR_UTILS_IMPORT_FOREIGN_FILE_H
#define FTR_UTILS_IMPORT_FOREIGN_FILE_H

#include "utils/base/bytes.h"
#include "utils/base/error.h"

/* All zero is an empty one. */
struct foreign_file {
    void *data;
    size_t size;
    size_t released;
};

bool foreign_open(struct foreign_file *file, const char *path, struct error *error);
bool foreign_open_in(struct foreign_file *file, const char *folder, const char *name,
                     struct error *error);
void foreign_close(struct foreign_file *file);
/* Lets go of the memory behind a cursor over the file. It can still be read again. */
void foreign_release(struct foreign_file *file, const struct cursor *cursor);

#define AUTO_CLOSE __attribute__((cleanup(foreign_close)))

static inline struct cursor foreign_bytes(const struct foreign_file *file)
{
    return cursor_over(file->data, file->size);
}

/* Failed unless all of it is in the file. */
struct cursor foreign_part(const struct foreign_file *file, uint64_t offset, uint64_t size);

#endif
