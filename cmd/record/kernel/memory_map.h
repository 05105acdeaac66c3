/* The code that a process has mapped: it names samples, and tells the runtime from the program. */
#ifndef FTR_CMD_RECORD_KERNEL_MEMORY_MAP_H
#define FTR_CMD_RECORD_KERNEL_MEMORY_MAP_H

#include "cmd/record/host/procfs.h"
#include "utils/base/map.h"
#include "utils/trace/kernel/event.h"

struct sampled_file;

/* The files of all processes. All zero is an empty one. */
struct sampled_files {
    ARRAY(struct sampled_file *) all;
};

struct code_range {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    struct sampled_file *file;
};

/* Shared by a process's threads. */
struct memory_map {
    size_t users;
    ARRAY(struct code_range) ranges; /* where they overlap, the later holds */
    struct code_range runtime;
};

/* A copy of `parent`, or empty if that is null. */
struct memory_map *memory_map_create(const struct memory_map *parent);
void memory_map_release(struct memory_map *map);
void memory_map_add(struct memory_map *map, struct sampled_files *files,
                    const struct file_mapping *mapping);

static inline bool memory_map_is_runtime(const struct memory_map *map, uint64_t address)
{
    return address >= map->runtime.start && address < map->runtime.end;
}

/* Null where no file is mapped. `pid` is for finding the file under that process's root. */
struct kernel_symbol *memory_map_symbol(const struct memory_map *map, pid_t pid, uint64_t address,
                                        struct kernel_symbols *symbols);
void sampled_files_deinit(struct sampled_files *files);

#endif
