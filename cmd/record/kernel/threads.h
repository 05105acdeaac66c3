/* The threads that kernel events come from, as perf announces them or else as /proc has them. */
#ifndef FTR_CMD_RECORD_KERNEL_THREADS_H
#define FTR_CMD_RECORD_KERNEL_THREADS_H

#include "cmd/record/kernel/memory_map.h"

struct known_thread {
    struct kernel_thread thread;
    struct memory_map *memory; /* null until it is needed */
    bool is_followed;          /* it is the program's, or all are followed */
    bool has_exited;
};

/* All zero is an empty one. */
struct known_threads {
    struct map by_tid;
    struct sampled_files files;
};

/* One that is new is looked up in /proc, unless `name` gives its name. */
struct known_thread *threads_get(struct known_threads *threads, uint32_t pid, uint32_t tid,
                                 const char *name);
void threads_fork(struct known_threads *threads, const struct known_thread *parent, uint32_t pid,
                  uint32_t tid);
void threads_exec(struct known_thread *thread);
void threads_forget(struct known_threads *threads, uint32_t tid);
struct memory_map *threads_memory(struct known_threads *threads, struct known_thread *thread);
void threads_deinit(struct known_threads *threads);

#endif
