/*
 * A thread pool that drains busy streams side by side. A worker holds the pool's one lock while it
 * does a job, so a job is written as if there were one thread. It unlocks only around work that is
 * its own: the hot loop, and compression.
 */
#ifndef FTR_CMD_RECORD_HOST_WORKERS_H
#define FTR_CMD_RECORD_HOST_WORKERS_H

#include <pthread.h>

#include "utils/trace/block.h"

struct worker {
    struct workers *workers;
    pthread_t thread;
    struct compressors compressors;
};

struct job_list {
    void (*do_job)(void *context, size_t job, struct worker *worker);
    void *context;
    size_t jobs;
};

struct workers {
    pthread_mutex_t lock;
    pthread_cond_t work_came;
    pthread_cond_t work_done;
    struct job_list work;
    size_t jobs_begun;
    size_t jobs_done;
    ARRAY(struct worker *) all; /* the first is the caller's thread; the others start when needed */
    size_t most;
    bool is_stopping;
};

/* It also bounds the memory of every later thread, so call it before there is a second. */
void workers_init(struct workers *workers, size_t most);
void workers_deinit(struct workers *workers);
/* Returns when every job is done. */
void workers_run(struct workers *workers, struct job_list work);

/* Between these two, touch nothing that another job can change. The worker may be null. */
void worker_unlock(struct worker *worker);
void worker_lock(struct worker *worker);

#endif
