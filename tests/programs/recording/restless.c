/* Preloaded, it has a thread take the program's hooks out and put them back, at random moments. */
#include "find_pool.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <time.h>

#include "libmcount/ftr.h"

/* It must end by itself, as a program may leave by pthread_exit. */
enum { CHANGES = 4000, LONGEST_PAUSE_NS = 100000 };

static struct pool *pool;
static bool has_started;

static void change(unsigned *seed)
{
    unsigned choice = rand_r(seed) % 8;

    if (choice < 2) {
        choice ? ftr_trace_on() : ftr_trace_off();
        return;
    }
    for (uint32_t probe = 1; probe <= shared_load(&pool->last_probe); probe++)
        pool_state_plan(pool, probe, choice < 6 && rand_r(seed) % 2 ? PLAN_MUTED : 0);
    pool_publish_changes(pool);
    /* Any call of ftr.h makes the runtime look. */
    ftr_snapshot();
}

static void *keep_changing(void *unused)
{
    unsigned seed = getpid();

    prctl(PR_SET_TIMERSLACK, 1);
    for (int i = 0; i < CHANGES; i++) {
        shared_store(&has_started, true);
        nanosleep(&(struct timespec){0, rand_r(&seed) % LONGEST_PAUSE_NS}, NULL);
        change(&seed);
    }
    return unused;
}

/* Only in the first program, and with no signal of the program's for the thread. */
static __attribute__((constructor)) void start(void)
{
    sigset_t all, before;
    pthread_t thread;

    if (!ftr_is_traced() || !getenv("FTR_SESSION") || shared_load(&(pool = find_pool())->changes))
        return;
    pool_publish_changes(pool);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    CHECK(pthread_create(&thread, NULL, keep_changing, NULL) == 0);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    while (!shared_load(&has_started))
        sched_yield();
}
