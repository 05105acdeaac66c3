/* Another tool's file, mapped whole and read through cursors. */
#ifndef FTR_UTILS_TRACE_IMPORT_FOREIGN_FILE_H
#define FTR_UTILS_TRACE_IMPORT_FOREIGN_FILE_H

#include <endian.h>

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

/* For a hot loop: cursor_take() without its result, and cursor_fixed() of 8 bytes. */
ALWAYS_INLINE void cursor_skip(struct cursor *cursor, size_t size)
{
    if (unlikely(size > cursor->left)) {
        cursor_fail(cursor);
    } else if (size) {
        cursor->next += size;
        cursor->left -= size;
    }
}

ALWAYS_INLINE uint64_t cursor_word(struct cursor *cursor)
{
    uint64_t word = 0;

    if (likely(cursor->left >= sizeof word))
        memcpy(&word, cursor->next, sizeof word);
    cursor_skip(cursor, sizeof word);
    return le64toh(word);
}

/* These are for the caller to free. All that is left, up to any NUL. */
NEVER_NULL char *cursor_text(struct cursor cursor);
/* The next line without its end, or null after the last. */
char *cursor_line(struct cursor *cursor);

#endif
