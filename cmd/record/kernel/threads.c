#include "cmd/record/kernel/threads.h"

/* PF_KTHREAD, among the flags in /proc/PID/stat. */
enum { KERNEL_THREAD_FLAG = 0x00200000 };

static void look_up(struct kernel_thread *thread)
{
    struct thread_status status;

    if (!process_read_status(thread->pid, thread->tid, &status))
        return;
    kernel_thread_rename(thread, status.name, strlen(status.name));
    thread->is_kernel = status.flags & KERNEL_THREAD_FLAG;
}

static void destroy(void *item)
{
    struct known_thread *thread = item;

    if (thread)
        memory_map_release(thread->memory);
    free(thread);
}

static struct known_thread *add(struct known_threads *threads, uint32_t pid, uint32_t tid)
{
    struct known_thread *known = allocate(1, sizeof *known);

    known->thread = (struct kernel_thread){.pid = pid, .tid = tid};
    destroy(map_put(&threads->by_tid, tid, known));
    return known;
}

struct known_thread *threads_get(struct known_threads *threads, uint32_t pid, uint32_t tid,
                                 const char *name)
{
    struct known_thread *known = map_get(&threads->by_tid, tid);

    if (known && known->thread.pid == pid)
        return known;
    known = add(threads, pid, tid);
    name = tid ? name : "idle";
    if (name)
        kernel_thread_rename(&known->thread, name, TASK_NAME_SIZE);
    else
        look_up(&known->thread);
    return known;
}

void threads_fork(struct known_threads *threads, const struct known_thread *parent, uint32_t pid,
                  uint32_t tid)
{
    struct known_thread *child;

    if (tid == parent->thread.tid)
        return;
    child = add(threads, pid, tid);
    kernel_thread_rename(&child->thread, parent->thread.name, TASK_NAME_SIZE);
    child->thread.is_kernel = parent->thread.is_kernel;
    child->is_followed = true;
    if (parent->memory && pid == parent->thread.pid)
        (child->memory = parent->memory)->users++;
    else if (parent->memory)
        child->memory = memory_map_create(parent->memory);
}

void threads_exec(struct known_thread *thread)
{
    memory_map_release(thread->memory);
    thread->memory = memory_map_create(NULL);
    thread->thread.is_kernel = thread->has_exited = false;
}

void threads_forget(struct known_threads *threads, uint32_t tid)
{
    destroy(map_remove(&threads->by_tid, tid));
}

struct memory_map *threads_memory(struct known_threads *threads, struct known_thread *thread)
{
    struct known_thread *leader;
    mappings_t mappings = {0};

    if (thread->memory)
        return thread->memory;
    leader = threads_get(threads, thread->thread.pid, thread->thread.pid, NULL);
    if (!leader->memory) {
        leader->memory = memory_map_create(NULL);
        process_list_mappings(thread->thread.pid, UINT64_MAX, &mappings);
        array_for_each(mapping, &mappings)
            if (mapping->executable)
                memory_map_add(leader->memory, &threads->files, mapping);
        mappings_free(&mappings);
    }
    leader->memory->users += leader != thread;
    return thread->memory = leader->memory;
}

void threads_deinit(struct known_threads *threads)
{
    map_clear(&threads->by_tid, destroy);
    sampled_files_deinit(&threads->files);
}
