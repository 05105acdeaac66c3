#include "utils/import/foreign_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { RELEASED_AT_ONCE = 4 << 20 };

static bool map_file(struct foreign_file *file, int descriptor, const char *path,
                     struct error *error)
{
    struct stat status;
    void *data;

    if (fstat(descriptor, &status))
        return fail(error, "cannot read %s: %m", path);
    if (!S_ISREG(status.st_mode))
        return fail(error, "%s is not a regular file", path);
    if (!status.st_size)
        return true;
    data = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (data == MAP_FAILED)
        return fail(error, "cannot read %s: %m", path);
    *file = (struct foreign_file){.data = data, .size = status.st_size};
    return true;
}

bool foreign_open(struct foreign_file *file, const char *path, struct error *error)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool mapped;

    *file = (struct foreign_file){0};
    if (descriptor < 0)
        return fail(error, "cannot open %s: %m", path);
    mapped = map_file(file, descriptor, path, error);
    close(descriptor);
    return mapped;
}

bool foreign_open_in(struct foreign_file *file, const char *folder, const char *name,
                     struct error *error)
{
    AUTO_FREE char *path = format_text("%s/%s", folder, name);

    return foreign_open(file, path, error);
}

void foreign_close(struct foreign_file *file)
{
    if (file->data)
        munmap(file->data, file->size);
    *file = (struct foreign_file){0};
}

void foreign_release(struct foreign_file *file, const struct cursor *cursor)
{
    for (; file->released + RELEASED_AT_ONCE <= file->size - cursor->left;
         file->released += RELEASED_AT_ONCE)
        madvise((char *)file->data + file->released, RELEASED_AT_ONCE, MADV_DONTNEED);
}

struct cursor foreign_part(const struct foreign_file *file, uint64_t offset, uint64_t size)
{
    struct cursor all = foreign_bytes(file);

    cursor_skip(&all, offset);
    return cursor_take(&all, size);
}
