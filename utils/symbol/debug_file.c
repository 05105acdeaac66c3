#include "utils/symbol/debug_file.h"

#include <elfutils/libdwelf.h>
#include <libdeflate.h>
#include <string.h>

#include "utils/base/error.h"
#include "utils/symbol/downloads.h"
#include "utils/symbol/sections.h"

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

/* Returns what the search has found, on this machine or else on a server. */
static struct mapped_file *end_search(struct debug_search *search, const char *owner)
{
    char *path = search->found || search->shortage ? NULL : download_wait(search->build_id, owner);

    if (path)
        try_path(search, path);
    errno = search->shortage;
    return search->found;
}

static struct debug_search search_locally(Elf *elf, const char *id, const char *path,
                                          const char *root)
{
    struct debug_search search = search_by_id(id, root);
    const char *link = dwelf_elf_gnu_debuglink(elf, &search.checksum);
    int folder = basename(path) - path;

    if (link) {
        try_path(&search, format_text("%.*s%s", folder, path, link));
        try_path(&search, format_text("%.*s.debug/%s", folder, path, link));
        try_path(&search, format_text("%s%.*s%s", root, folder, path, link));
    }
    return search;
}

struct mapped_file *open_debug_file(Elf *elf, const char *path, const char *root)
{
    AUTO_FREE char *id = build_id_text(elf);
    struct debug_search search = search_locally(elf, id, path, root);

    return end_search(&search, path);
}

struct mapped_file *open_shared_debug_file(const struct mapped_file *file, const char *owner,
                                           const char *root)
{
    Elf_Data *data = elf_getdata(find_section(file->elf, SHT_PROGBITS, ".gnu_debugaltlink"), NULL);
    /* A path, and then a build-id. */
    struct cursor section = cursor_over(data ? data->d_buf : NULL, data ? data->d_size : 0);
    AUTO_FREE char *link = cursor_text(section), *id = NULL;
    struct debug_search search;

    cursor_skip(&section, strlen(link) + 1);
    id = cursor_hex(section);
    search = search_by_id(id, root);
    if (*id) {
        /* A relative link starts where the file really is, and .build-id holds symbolic links. */
        AUTO_FREE char *real = realpath(file->path, NULL);
        const char *start = real ? real : file->path;

        try_path(&search, format_text("%.*s%s", *link == '/' ? 0 : (int)(basename(start) - start),
                                      start, link));
    }
    return end_search(&search, owner);
}

bool has_own_debug_info(Elf *elf)
{
    return find_section(elf, SHT_PROGBITS, ".debug_info");
}

void request_debug_file(Elf *elf, const char *path)
{
    AUTO_FREE char *id = build_id_text(elf);
    struct debug_search search;

    if (has_own_debug_info(elf))
        return;
    search = search_locally(elf, id, path, DEBUG_ROOT);
    if (!search.found)
        download_start(id, path);
    mapped_file_release(search.found);
}

void await_debug_files(Elf *elf, const char *path)
{
    struct mapped_file *file =
        has_own_debug_info(elf) ? NULL : open_debug_file(elf, path, DEBUG_ROOT);

    if (file)
        mapped_file_release(open_shared_debug_file(file, path, DEBUG_ROOT));
    mapped_file_release(file);
}
