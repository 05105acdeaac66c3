/* Prints what glibc's locks answer in unusual cases. With an argument, it never stops counting. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <threads.h>
#include <unistd.h>

#define SHOW(call) printf("%s = %d\n", #call, call)

#ifndef TURNS
#define TURNS 20000
#endif

enum { THREADS = 3 };

static pthread_mutex_t counter_lock = PTHREAD_MUTEX_INITIALIZER, guard = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t checked, recursive, robust, inheriting;
static pthread_rwlock_t pair_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_rwlock_t shared = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static sem_t tokens, empty;
static mtx_t c11_lock;
static volatile long counted, pair[2], by_tokens, by_c11;
static const struct timespec past = {1, 0}, invalid = {1, -1};

static void make(pthread_mutex_t *mutex, int (*set)(pthread_mutexattr_t *, int), int value)
{
    pthread_mutexattr_t attributes;

    pthread_mutexattr_init(&attributes);
    set(&attributes, value);
    pthread_mutex_init(mutex, &attributes);
}

static void *count(void *unused)
{
    for (int turn = 0; turn < TURNS; turn++) {
        void *volatile block = malloc(turn % 100 + 1);

        errno = EDOM;
        pthread_mutex_lock(&counter_lock);
        counted++;
        pthread_mutex_unlock(&counter_lock);
        (turn % 2 ? pthread_rwlock_rdlock : pthread_rwlock_wrlock)(&pair_lock);
        if (pair[0] != pair[1] || errno != EDOM)
            abort();
        if (turn % 2 == 0)
            pair[1] = ++pair[0];
        pthread_rwlock_unlock(&pair_lock);
        while (sem_wait(&tokens))
            continue;
        by_tokens++;
        sem_post(&tokens);
        mtx_lock(&c11_lock);
        by_c11++;
        mtx_unlock(&c11_lock);
        free(block);
    }
    return unused;
}

static void count_in_threads(void)
{
    const long all = (long)THREADS * TURNS;
    pthread_t threads[THREADS];

    counted = by_tokens = by_c11 = pair[0] = pair[1] = 0;
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, count, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    if (counted != all || by_tokens != all || by_c11 != all || pair[0] != all / 2)
        abort();
}

static void *die_holding(void *mutex)
{
    pthread_mutex_lock(mutex);
    return NULL;
}

static void release(void *mutex)
{
    SHOW(pthread_mutex_unlock(mutex));
}

static void *wait_for_condition(void *unused)
{
    pthread_mutex_lock(&checked);
    pthread_cleanup_push(release, &checked);
    for (;;)
        pthread_cond_wait(&never, &checked);
    pthread_cleanup_pop(0);
    return unused;
}

/* A cancellation point, even if it need not wait. */
static void *take_when_cancelled(void *unused)
{
    pthread_cancel(pthread_self());
    sem_wait(&tokens);
    return unused;
}

static int is_cancelled(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    void *result;

    pthread_create(&thread, NULL, function, argument);
    if (function == wait_for_condition)
        pthread_cancel(thread);
    pthread_join(thread, &result);
    return result == PTHREAD_CANCELED;
}

static void show_mutexes(void)
{
    SHOW(pthread_mutex_unlock(&checked));
    SHOW(pthread_cond_wait(&never, &checked));
    SHOW(pthread_mutex_lock(&checked));
    SHOW(pthread_mutex_lock(&checked));
    SHOW(pthread_cond_timedwait(&never, &checked, &past));
    SHOW(pthread_cond_clockwait(&never, &checked, CLOCK_MONOTONIC, &invalid));
    SHOW(pthread_mutex_unlock(&checked));
    SHOW(pthread_mutex_lock(&recursive));
    SHOW(pthread_mutex_timedlock(&recursive, &past));
    SHOW(pthread_mutex_trylock(&recursive));
    SHOW(pthread_mutex_lock(&inheriting));
    SHOW(pthread_mutex_trylock(&inheriting));
    SHOW(pthread_mutex_clocklock(&guard, CLOCK_THREAD_CPUTIME_ID, &past));
    SHOW(pthread_mutex_lock(&guard));
    SHOW(pthread_mutex_timedlock(&guard, &past));
    SHOW(pthread_mutex_destroy(&guard));
#ifndef WITHOUT_ROBUST_FUTEXES
    SHOW(is_cancelled(die_holding, &robust));
    SHOW(pthread_mutex_lock(&robust));
    SHOW(pthread_mutex_unlock(&robust));
    SHOW(pthread_mutex_lock(&robust));
    SHOW(pthread_mutex_lock(&robust));
#endif
}

int main(int argc, char **argv)
{
    (void)argv;
    make(&checked, pthread_mutexattr_settype, PTHREAD_MUTEX_ERRORCHECK);
    make(&recursive, pthread_mutexattr_settype, PTHREAD_MUTEX_RECURSIVE);
    make(&robust, pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
    make(&inheriting, pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT);
    sem_init(&tokens, 0, 1);
    sem_init(&empty, 0, 0);
    mtx_init(&c11_lock, mtx_plain);
    if (argc > 1 && (puts("ready") < 0 || fflush(stdout)))
        return 1;
    count_in_threads();
    if (argc > 1)
        for (;;)
            count_in_threads();
    printf("%ld\n", counted);
    show_mutexes();
    SHOW(pthread_rwlock_timedwrlock(&shared, &invalid));
    SHOW(pthread_rwlock_wrlock(&shared));
    SHOW(pthread_rwlock_rdlock(&shared));
    SHOW(pthread_rwlock_unlock(&shared));
    SHOW(pthread_rwlock_rdlock(&shared));
    SHOW(pthread_rwlock_clockwrlock(&shared, CLOCK_MONOTONIC, &past));
    SHOW(sem_trywait(&empty) ? errno : 0);
    SHOW(sem_timedwait(&empty, &past) ? errno : 0);
    SHOW(pthread_join(pthread_self(), NULL));
    SHOW(is_cancelled(wait_for_condition, NULL));
    SHOW(is_cancelled(take_when_cancelled, NULL));
    return 0;
}
