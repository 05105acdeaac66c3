#include "utils/symbol/mapped_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <sys/mman.h>
#include <unistd.h>

/* The build-id is near the start of a file, and the size of each section is at its end. */
static uint32_t checksum_ends(struct cursor bytes)
{
    size_t size = MIN(bytes.left, 2048);

    return libdeflate_crc32(libdeflate_crc32(0, bytes.next, size), bytes.next + bytes.left - size,
                            size);
}

/* Where libelf cannot map a file, it would read all of it into memory instead. */
static bool can_map(int descriptor, size_t size)
{
    void *trial = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);

    return trial != MAP_FAILED ? munmap(trial, size) == 0 : errno == ENODEV;
}

/* Returns 0, or an error number. */
static int map(struct mapped_file *file, int descriptor)
{
    if (fstat(descriptor, &file->status))
        return errno;
    if (!S_ISREG(file->status.st_mode) || !file->status.st_size)
        return ENOEXEC;
    if (!can_map(descriptor, file->status.st_size))
        return errno;
    elf_version(EV_CURRENT);
    file->elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    if (elf_kind(file->elf) != ELF_K_ELF || elf_cntl(file->elf, ELF_C_FDREAD))
        return ENOEXEC;
    file->bytes.next = (const uint8_t *)elf_rawfile(file->elf, &file->bytes.left);
    file->checksum = checksum_ends(file->bytes);
    return 0;
}

struct mapped_file *mapped_file_create(int descriptor, const char *path)
{
    struct mapped_file *file;
    int failure;

    if (descriptor < 0)
        return NULL;
    file = allocate(1, sizeof *file);
    file->users = 1;
    file->path = copy_text(path);
    failure = map(file, descriptor);
    close(descriptor);
    if (!failure)
        return file;
    mapped_file_release(file);
    errno = failure;
    return NULL;
}

struct mapped_file *mapped_file_open(const char *path)
{
    return mapped_file_create(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY), path);
}

struct mapped_file *mapped_file_share(struct mapped_file *file)
{
    file->users++;
    return file;
}

void mapped_file_release(struct mapped_file *file)
{
    if (!file || --file->users)
        return;
    elf_end(file->elf);
    array_for_each(section, &file->unpacked)
        free(*section);
    array_free(&file->unpacked);
    free(file->path);
    free(file);
}

bool is_same_version(const struct stat *a, const struct stat *b)
{
    return is_same_inode(a, b) && a->st_size == b->st_size &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

/* The checksum is for a file that its path no longer leads to, and for a coarse clock. */
bool mapped_file_is_unchanged(struct mapped_file *file)
{
    struct stat now;

    if (!file->has_changed)
        file->has_changed = (stat(file->path, &now) == 0 && is_same_inode(&now, &file->status) &&
                             !is_same_version(&now, &file->status)) ||
                            checksum_ends(file->bytes) != file->checksum;
    return !file->has_changed;
}
