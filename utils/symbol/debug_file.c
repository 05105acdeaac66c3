#include "utils/symbol/debug_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "utils/base/memory.h"

char *build_id_text(Elf *elf)
{
    const void *id;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &id);
    char *text = allocate(size > 0 ? 2 * size + 1 : 1, 1);

    for (ssize_t i = 0; i < size; i++)
        sprintf(text + 2 * i, "%02x", ((const unsigned char *)id)[i]);
    return text;
}

/* Without a build-id, the debuglink's checksum of the whole file decides. */
static bool belongs(int descriptor, const char *build_id, GElf_Word checksum)
{
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    AUTO_FREE char *found = build_id_text(elf);
    size_t size = 0;
    const char *contents = elf_rawfile(elf, &size);
    bool same = *build_id ? strcmp(found, build_id) == 0
                          : contents && libdeflate_crc32(0, contents, size) == checksum;

    elf_end(elf);
    return same;
}

/* Frees the path. */
static int try_path(char *path, const char *build_id, GElf_Word checksum)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    free(path);
    if (descriptor < 0 || belongs(descriptor, build_id, checksum))
        return descriptor;
    close(descriptor);
    return -1;
}

int open_debug_file(Elf *elf, const char *path, const char *root)
{
    AUTO_FREE char *id = build_id_text(elf);
    GElf_Word checksum = 0;
    const char *link = dwelf_elf_gnu_debuglink(elf, &checksum);
    int folder = basename(path) - path, found = -1;

    if (*id)
        found = try_path(format_text("%s/.build-id/%.2s/%s.debug", root, id, id + 2), id, 0);
    if (link && found < 0)
        found = try_path(format_text("%.*s%s", folder, path, link), id, checksum);
    if (link && found < 0)
        found = try_path(format_text("%.*s.debug/%s", folder, path, link), id, checksum);
    if (link && found < 0)
        found = try_path(format_text("%s%.*s%s", root, folder, path, link), id, checksum);
    return found;
}
