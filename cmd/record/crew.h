/*
 * Shares a list of jobs out among threads. A hand holds the crew's lock while it does a job, so a
 * job is written as if there were one thread, and lets go of it only around work that is its own.
 */
#ifndef FTR_CMD_RECORD_CREW_H
#define FTR_CMD_RECORD_CREW_H

#include <pthread.h>

#include "utils/trace/block.h"

struct hand {
    struct crew *crew;
    pthread_t thread;
    struct compressors compressors;
};

struct crew_work {
    void (*do_job)(void *context, size_t job, struct hand *hand);
    void *context;
    size_t jobs;
};

struct crew {
    pthread_mutex_t lock;
    pthread_cond_t work_came;
    pthread_cond_t work_done;
    struct crew_work work;
    size_t jobs_begun;
    size_t jobs_done;
    ARRAY(struct hand *) hands; /* the first is the caller's thread; the others start when needed */
    size_t most_hands;
    bool is_dismissed;
};

void crew_init(struct crew *crew, size_t most_hands);
void crew_deinit(struct crew *crew);
/* Returns when every job is done. */
void crew_run(struct crew *crew, struct crew_work work);

/* Between these two, touch nothing that another job can change. The hand may be null. */
void hand_go_alone(struct hand *hand);
void hand_come_back(struct hand *hand);

#endif
