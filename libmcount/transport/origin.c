/* Says which process, thread and stack a stream belongs to. */
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "libmcount/transport/transport.h"

enum {
    LARGEST_STACK = 1 << 30,
    /* glibc's thread descriptor is about this large. */
    DESCRIPTOR_WORDS = 2048 / sizeof(uintptr_t),
};

uint32_t origin_image(void)
{
    if (!shared_load(&ftr_process.image))
        shared_replace(&ftr_process.image, 0, pool_new_id());
    return ftr_process.image;
}

uint64_t inode_of(const char *path)
{
    struct stat status = {0};

    SYSCALL(newfstatat, AT_FDCWD, path, &status, 0);
    return status.st_ino;
}

bool origin_is_foreign(int pid)
{
    static int checked_pid;
    static bool foreign;
    uint64_t inode;

    if (shared_load(&checked_pid) == pid && pid != 1)
        return foreign;
    inode = inode_of("/proc/self/ns/pid");
    foreign = inode ? inode != runtime.settings.pid_namespace
                    : SYSCALL(kill, runtime.settings.recorder_pid, 0) == -ESRCH;
    shared_store(&checked_pid, pid);
    return foreign;
}

int origin_pid_for_recorder(void)
{
    int pid = SYSCALL(getpid);

    return origin_is_foreign(pid) ? runtime.connected_pid : pid;
}

/*
 * glibc puts a thread's descriptor at the top of its stack, and in it the stack's address and size,
 * side by side. Asking for them would call malloc, so look for the pair that fits.
 */
static bool find_thread_stack(struct stream_origin *origin)
{
    const uintptr_t *words = (void *)((char *)__builtin_thread_pointer() + ARCH_DESCRIPTOR_OFFSET);
    uintptr_t descriptor = (uintptr_t)words;

    for (size_t i = 0; i + 1 < DESCRIPTOR_WORDS; i++) {
        uintptr_t low = words[i], size = words[i + 1];

        if (low >= ARCH_PAGE_SIZE && low < descriptor && size < descriptor &&
            low + size - descriptor - 1 <
                4 * (uintptr_t)ARCH_PAGE_SIZE + ARCH_TLS_ABOVE_DESCRIPTOR) {
            origin->stack_low = low;
            origin->stack_high = descriptor;
            return true;
        }
    }
    return false;
}

static void find_main_stack(struct stream_origin *origin)
{
    struct rlimit limit = {LARGEST_STACK, LARGEST_STACK};

    SYSCALL(prlimit64, 0, RLIMIT_STACK, NULL, &limit);
    origin->stack_high = runtime.initial_stack;
    origin->stack_low =
        origin->stack_high - (limit.rlim_cur < LARGEST_STACK ? limit.rlim_cur : LARGEST_STACK);
}

void origin_find_stack(struct stream_origin *origin)
{
    if (__builtin_thread_pointer() == runtime.main_thread || !find_thread_stack(origin))
        find_main_stack(origin);
}

/* Once more if the thread has moved meanwhile. */
static void note_cpu(struct stream_origin *origin)
{
    uint32_t after = 0;

    SYSCALL(getcpu, &after);
    do {
        origin->cpu = after;
        origin->on_cpu_ns = clock_now_ns();
    } while (SYSCALL(getcpu, &after) == 0 && after != origin->cpu);
}

void origin_describe(struct stream_origin *origin, int tid)
{
    *origin = (struct stream_origin){
        .id = pool_new_id(), .image = origin_image(), .pid = SYSCALL(getpid), .tid = tid};
    origin->program = runtime.first_image;
    origin->parent_pid = SYSCALL(getppid);
    origin->foreign = origin_is_foreign(origin->pid);
    if (origin->foreign)
        note_cpu(origin);
    origin_find_stack(origin);
}
