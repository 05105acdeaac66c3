#include "cmd/record/kernel/memory_map.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libmcount/abi/pool.h"
#include "utils/base/text.h"
#include "utils/symbol/binary.h"

struct sampled_file {
    char *path;
    uint64_t inode;
    bool was_opened;
    struct binary *binary; /* null if the file is gone, or is another one by now */
};

struct memory_map *memory_map_create(const struct memory_map *parent)
{
    struct memory_map *map = allocate(1, sizeof *map);

    map->users = 1;
    if (parent) {
        map->runtime = parent->runtime;
        array_for_each(range, &parent->ranges)
            array_add(&map->ranges, *range);
    }
    return map;
}

void memory_map_release(struct memory_map *map)
{
    if (map && --map->users == 0) {
        array_free(&map->ranges);
        free(map);
    }
}

static struct sampled_file *file_of(struct sampled_files *files, const struct file_mapping *mapping)
{
    struct sampled_file *file;

    array_for_each(known, &files->all)
        if ((*known)->inode == mapping->inode && same_text((*known)->path, mapping->path))
            return *known;
    file = allocate(1, sizeof *file);
    file->path = copy_text(mapping->path);
    file->inode = mapping->inode;
    array_add(&files->all, file);
    return file;
}

void memory_map_add(struct memory_map *map, struct sampled_files *files,
                    const struct file_mapping *mapping)
{
    struct code_range added = {mapping->start, mapping->end, mapping->offset, NULL};
    size_t kept = 0;

    array_for_each(range, &map->ranges)
        if (range->start < added.start || range->end > added.end)
            map->ranges.items[kept++] = *range;
    map->ranges.count = kept;
    if (starts_with(mapping->path, "//anon"))
        return;
    added.file = file_of(files, mapping);
    array_add(&map->ranges, added);
    if (same_text(basename(mapping->path), RUNTIME_NAME))
        map->runtime = added;
}

static int open_if_same(const char *path, uint64_t inode)
{
    struct stat status;

    if (stat(path, &status) || !S_ISREG(status.st_mode) || status.st_ino != inode)
        return -1;
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static void open_file(struct sampled_file *file, pid_t pid)
{
    AUTO_FREE char *under_root = format_text("/proc/%d/root%s", pid, file->path);
    int descriptor = open_if_same(file->path, file->inode);

    file->was_opened = true;
    if (descriptor < 0)
        descriptor = open_if_same(under_root, file->inode);
    if (descriptor >= 0)
        file->binary = binary_create(descriptor, file->path);
}

static struct kernel_symbol *symbol_in(const struct sampled_file *file, uint64_t offset,
                                       struct kernel_symbols *symbols)
{
    struct symbol found = {.name = ""};
    AUTO_FREE char *unversioned = NULL;
    uint64_t address;

    if (file->binary && binary_address_of(file->binary, offset, &address))
        found = binary_function_at(file->binary, address);
    unversioned = copy_prefix(found.name, strcspn(found.name, "@"));
    return kernel_symbol_add(symbols, (struct kernel_symbol){.name = unversioned,
                                                             .module = file->path,
                                                             .address = found.address,
                                                             .size = found.size});
}

struct kernel_symbol *memory_map_symbol(const struct memory_map *map, pid_t pid, uint64_t address,
                                        struct kernel_symbols *symbols)
{
    for (size_t i = map->ranges.count; i-- > 0;) {
        const struct code_range *range = &map->ranges.items[i];

        if (address < range->start || address >= range->end)
            continue;
        if (!range->file->was_opened)
            open_file(range->file, pid);
        return symbol_in(range->file, address - range->start + range->offset, symbols);
    }
    return NULL;
}

void sampled_files_deinit(struct sampled_files *files)
{
    array_for_each(file, &files->all) {
        binary_destroy((*file)->binary);
        free((*file)->path);
        free(*file);
    }
    array_free(&files->all);
}
