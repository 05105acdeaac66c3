/*
 * The threads that kernel events come from, as perf announces them or else as /proc has them, and
 * the code that they have mapped, which names samples and tells the runtime from the program.
 */
#ifndef FTR_CMD_RECORD_KERNEL_THREADS_H
#define FTR_CMD_RECORD_KERNEL_THREADS_H

#include "cmd/record/host/procfs.h"
#include "cmd/record/kernel/sites.h"
#include "libmcount/abi/pool.h"
#include "utils/base/map.h"
#include "utils/trace/kernel/event.h"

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
    bool ran_untraced;   /* so it may have the stubs of an earlier recording */
    const char *program; /* the path of the first file, which an exec maps before any other */
    struct map stubs; /* the return addresses behind those that samples have met; 0 for no stub */
};

struct known_thread {
    struct kernel_thread thread; /* first, for known_thread_of */
    struct map events;         /* by their place in its set: the meaning of the copy that counts */
    struct memory_map *memory; /* null until it is needed */
    bool is_followed;          /* it is the program's, or all are followed */
    bool is_helper;            /* of the runtime's, so its events are left out */
    bool has_exited;
};

static inline const struct known_thread *known_thread_of(const struct kernel_event *event)
{
    return (const struct known_thread *)event->thread;
}

/* All zero is an empty one. */
struct known_threads {
    const struct pool *pool; /* may be null */
    struct map by_tid;
    ARRAY(struct sampled_file *) files; /* of all processes */
};

/* One that is new is looked up in /proc, unless `name` gives its name. */
struct known_thread *threads_get(struct known_threads *threads, uint32_t pid, uint32_t tid,
                                 const char *name);
/* Gives the child, or null if the record makes no sense. */
struct known_thread *threads_fork(struct known_threads *threads, const struct known_thread *parent,
                                  uint32_t pid, uint32_t tid);
void threads_exec(struct known_thread *thread);
void threads_forget(struct known_threads *threads, uint32_t tid);
void threads_forget_all(struct known_threads *threads);
struct memory_map *threads_memory(struct known_threads *threads, struct known_thread *thread);
/* A process has a copy of the runtime's file at `start`, in memory that /proc has no name for. */
void threads_add_runtime(struct known_threads *threads, pid_t pid, uint64_t start,
                         const char *path);
void threads_deinit(struct known_threads *threads);

void memory_map_add(struct memory_map *map, struct known_threads *threads,
                    const struct file_mapping *mapping);
/* Null where no file is mapped. It lasts as long as the known threads. */
const char *memory_map_path(const struct memory_map *map, uint64_t address);
/* Null where no file is mapped. `pid` is for finding the file under that process's root. */
struct kernel_symbol *memory_map_symbol(const struct memory_map *map, pid_t pid, uint64_t address,
                                        struct kernel_symbols *symbols);
/* Likewise, and null if the file cannot be read. Also gives the address's offset in the file. */
struct unwind_rules *memory_map_rules(const struct memory_map *map, pid_t pid, uint64_t address,
                                      uint64_t *offset);
/* The number of the address's site, or 0 if its file cannot be read. */
uint32_t memory_map_site(const struct memory_map *map, pid_t pid, uint64_t address,
                         struct sites *sites);

static inline bool memory_map_is_runtime(const struct memory_map *map, uint64_t address)
{
    return address >= map->runtime.start && address < map->runtime.end;
}

#endif
