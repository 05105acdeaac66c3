/* A thread can record until its last instruction, so its state is reused only once it is gone. */
#include "libmcount/transport/thread.h"

#include <pthread.h>

/* glibc calls malloc to set a key past these. */
enum { PREALLOCATED_KEYS = 32 };

__thread struct thread *this_thread;
static LAZY_ARRAY(struct thread) threads;
static uint32_t thread_count;
static uint32_t next_sweep; /* a count of threads */
static struct thread *free_threads;
static bool has_key;
static pthread_key_t own_key;
static pthread_key_t exit_key = PREALLOCATED_KEYS;

void threads_start(void (*on_exit)(void *))
{
    pthread_key_t first;

    /* glibc numbers the uses of a key. A second use is not mistaken for another libc's first. */
    if (NEXT(pthread_key_create)(&first, NULL) == 0)
        NEXT(pthread_key_delete)(first);
    has_key = NEXT(pthread_key_create)(&own_key, on_exit) == 0;
    if (has_key)
        exit_key = own_key;
}

void threads_stop(void)
{
    threads_leave_keys_alone();
    if (shared_swap(&has_key, false))
        NEXT(pthread_key_delete)(own_key);
}

void thread_watch_exit(void)
{
    pthread_key_t key = shared_load(&exit_key);

    if (key < PREALLOCATED_KEYS && !is_helper())
        NEXT(pthread_setspecific)(key, this_thread);
}

void threads_leave_keys_alone(void)
{
    shared_store(&exit_key, PREALLOCATED_KEYS);
}

/* One from before a fork is kept, as it may be that of the thread which forked. */
static void sweep(void)
{
    uint32_t freed = 0;

    for (uint32_t i = 0; i < thread_count; i++) {
        struct thread *each = lazy_item(&threads, i);

        if (shared_load(&each->owner.image) != ftr_process.image ||
            SYSCALL(tgkill, each->owner.pid, each->owner.tid, 0) != -ESRCH)
            continue;
        each->owner.image = 0;
        each->next_free = free_threads;
        shared_store(&free_threads, each);
        freed++;
    }
    next_sweep = 2 * (thread_count - freed);
}

static struct thread *take_state(void)
{
    struct thread *state;

    if (!free_threads && thread_count >= next_sweep)
        sweep();
    if (free_threads) {
        state = free_threads;
        shared_store(&free_threads, state->next_free);
        *state = (struct thread){.fork_calls.records = state->fork_calls.records,
                                 .walker.memory = state->walker.memory};
    } else if ((state = lazy_item(&threads, thread_count))) {
        thread_count++;
    }
    return state;
}

struct thread *thread_claim(void)
{
    uint32_t image = origin_image();

    if (!this_thread)
        with_lock(threads)
            this_thread = take_state();
    if (this_thread && this_thread->owner.image != image) {
        this_thread->owner.pid = SYSCALL(getpid);
        this_thread->owner.tid = SYSCALL(gettid);
        shared_store(&this_thread->owner.image, image);
        thread_watch_exit();
    }
    return this_thread;
}

struct thread *thread_obtain(void)
{
    if (!this_thread && runtime.phase == PHASE_RECORDING)
        with_guard()
            thread_claim();
    return this_thread;
}
