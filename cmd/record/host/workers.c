#include "cmd/record/host/workers.h"

#include <malloc.h>

/* Whatever `ulimit -s` says: a huge one leaves room for no thread, and a small one overflows. */
enum { THREAD_STACK_SIZE = 8 << 20 };

void workers_init(struct workers *workers, size_t most)
{
    pthread_attr_t attributes;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
    /* Each thread's arena would reserve 64 MiB, though they mostly allocate under one lock. */
    mallopt(M_ARENA_MAX, 1);
    /* The lock spins first: it is held for less time than a sleep and a wake-up take. */
    *workers = (struct workers){.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
                                .work_came = PTHREAD_COND_INITIALIZER,
                                .work_done = PTHREAD_COND_INITIALIZER,
                                .most = most};
}

static void do_jobs(struct worker *worker)
{
    struct workers *workers = worker->workers;

    while (workers->jobs_begun < workers->work.jobs) {
        workers->work.do_job(workers->work.context, workers->jobs_begun++, worker);
        if (++workers->jobs_done == workers->work.jobs)
            pthread_cond_signal(&workers->work_done);
    }
}

static void *serve(void *argument)
{
    struct worker *worker = argument;
    struct workers *workers = worker->workers;

    pthread_mutex_lock(&workers->lock);
    while (!workers->is_stopping) {
        do_jobs(worker);
        pthread_cond_wait(&workers->work_came, &workers->lock);
    }
    pthread_mutex_unlock(&workers->lock);
    return NULL;
}

/* Where the system gives no more threads, those that there are do the work. */
static void add_worker(struct workers *workers)
{
    struct worker *worker = allocate(1, sizeof *worker);

    worker->workers = workers;
    if (workers->all.count && pthread_create(&worker->thread, NULL, serve, worker)) {
        workers->most = workers->all.count;
        free(worker);
        return;
    }
    compressors_init(&worker->compressors);
    array_add(&workers->all, worker);
}

void workers_run(struct workers *workers, struct job_list work)
{
    pthread_mutex_lock(&workers->lock);
    while (workers->all.count < MAX(MIN(work.jobs, workers->most), 1))
        add_worker(workers);
    workers->work = work;
    workers->jobs_begun = workers->jobs_done = 0;
    for (size_t woken = 1; woken < MIN(work.jobs, workers->all.count); woken++)
        pthread_cond_signal(&workers->work_came);
    do_jobs(workers->all.items[0]);
    while (workers->jobs_done < work.jobs)
        pthread_cond_wait(&workers->work_done, &workers->lock);
    pthread_mutex_unlock(&workers->lock);
}

void workers_deinit(struct workers *workers)
{
    pthread_mutex_lock(&workers->lock);
    workers->is_stopping = true;
    pthread_cond_broadcast(&workers->work_came);
    pthread_mutex_unlock(&workers->lock);
    array_for_each(worker, &workers->all) {
        if (worker != workers->all.items)
            pthread_join((*worker)->thread, NULL);
        compressors_deinit(&(*worker)->compressors);
        free(*worker);
    }
    array_free(&workers->all);
}

void worker_unlock(struct worker *worker)
{
    if (worker)
        pthread_mutex_unlock(&worker->workers->lock);
}

void worker_lock(struct worker *worker)
{
    if (worker)
        pthread_mutex_lock(&worker->workers->lock);
}
