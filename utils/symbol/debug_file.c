#include "utils/symbol/debug_file.h"

#include <elfutils/libdwelf.h>
#include <libdeflate.h>
#include <string.h>

#include "utils/base/error.h"

struct debug_search {
    const char *build_id;
    GElf_Word checksum;
    struct mapped_file *found;
    int shortage;
};

char *build_id_text(Elf *elf)
{
    const void *id = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &id);

    return cursor_hex(cursor_over(id, MAX(size, 0)));
}

/* Without a build-id, the debuglink's checksum of the whole file decides. */
static bool belongs(const struct mapped_file *file, const struct debug_search *search)
{
    AUTO_FREE char *found = build_id_text(file->elf);

    return *search->build_id
               ? strcmp(found, search->build_id) == 0
               : libdeflate_crc32(0, file->bytes.next, file->bytes.left) == search->checksum;
}

/* Frees the path. */
static void try_path(struct debug_search *search, char *path)
{
    if (!search->found) {
        struct mapped_file *file = mapped_file_open(path);

        if (!file && is_shortage(errno))
            search->shortage = errno;
        if (file && belongs(file, search))
            search->found = file;
        else
            mapped_file_release(file);
    }
    free(path);
}

static struct debug_search search_by_id(const char *id, const char *root)
{
    struct debug_search search = {.build_id = id};

    if (*id)
        try_path(&search, format_text("%s/.build-id/%.2s/%s.debug", root, id, id + 2));
    return search;
}

struct mapped_file *open_debug_file(Elf *elf, const char *path, const char *root)
{
    AUTO_FREE char *id = build_id_text(elf);
    struct debug_search search = search_by_id(id, root);
    const char *link = dwelf_elf_gnu_debuglink(elf, &search.checksum);
    int folder = basename(path) - path;

    if (link) {
        try_path(&search, format_text("%.*s%s", folder, path, link));
        try_path(&search, format_text("%.*s.debug/%s", folder, path, link));
        try_path(&search, format_text("%s%.*s%s", root, folder, path, link));
    }
    errno = search.shortage;
    return search.found;
}

struct mapped_file *open_shared_debug_file(Dwarf *dwarf, const char *path, const char *root)
{
    const void *id_bytes = NULL;
    const char *link = NULL;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &link, &id_bytes);
    AUTO_FREE char *id = cursor_hex(cursor_over(id_bytes, MAX(size, 0)));
    struct debug_search search = search_by_id(id, root);
    /* A relative link starts where the file really is, and .build-id holds symbolic links. */
    AUTO_FREE char *real = size > 0 ? realpath(path, NULL) : NULL;
    const char *start = real ? real : path;

    if (size > 0)
        try_path(&search, format_text("%.*s%s", *link == '/' ? 0 : (int)(basename(start) - start),
                                      start, link));
    errno = search.shortage;
    return search.found;
}
