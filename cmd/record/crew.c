#include "cmd/record/crew.h"

void crew_init(struct crew *crew, size_t most_hands)
{
    /* It is held for less time than a sleep and a wake-up take. */
    *crew = (struct crew){.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
                          .work_came = PTHREAD_COND_INITIALIZER,
                          .work_done = PTHREAD_COND_INITIALIZER,
                          .most_hands = most_hands};
}

static void do_jobs(struct hand *hand)
{
    struct crew *crew = hand->crew;

    while (crew->jobs_begun < crew->work.jobs) {
        crew->work.do_job(crew->work.context, crew->jobs_begun++, hand);
        if (++crew->jobs_done == crew->work.jobs)
            pthread_cond_signal(&crew->work_done);
    }
}

static void *serve(void *argument)
{
    struct hand *hand = argument;
    struct crew *crew = hand->crew;

    pthread_mutex_lock(&crew->lock);
    while (!crew->is_dismissed) {
        do_jobs(hand);
        pthread_cond_wait(&crew->work_came, &crew->lock);
    }
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

/* Where the system gives no more threads, those that there are do the work. */
static void add_hand(struct crew *crew)
{
    struct hand *hand = allocate(1, sizeof *hand);

    hand->crew = crew;
    if (crew->hands.count && pthread_create(&hand->thread, NULL, serve, hand)) {
        crew->most_hands = crew->hands.count;
        free(hand);
        return;
    }
    compressors_init(&hand->compressors);
    array_add(&crew->hands, hand);
}

void crew_run(struct crew *crew, struct crew_work work)
{
    pthread_mutex_lock(&crew->lock);
    while (crew->hands.count < MAX(MIN(work.jobs, crew->most_hands), 1))
        add_hand(crew);
    crew->work = work;
    crew->jobs_begun = crew->jobs_done = 0;
    for (size_t woken = 1; woken < MIN(work.jobs, crew->hands.count); woken++)
        pthread_cond_signal(&crew->work_came);
    do_jobs(crew->hands.items[0]);
    while (crew->jobs_done < work.jobs)
        pthread_cond_wait(&crew->work_done, &crew->lock);
    pthread_mutex_unlock(&crew->lock);
}

void crew_deinit(struct crew *crew)
{
    pthread_mutex_lock(&crew->lock);
    crew->is_dismissed = true;
    pthread_cond_broadcast(&crew->work_came);
    pthread_mutex_unlock(&crew->lock);
    array_for_each(hand, &crew->hands) {
        if (hand != crew->hands.items)
            pthread_join((*hand)->thread, NULL);
        compressors_deinit(&(*hand)->compressors);
        free(*hand);
    }
    array_free(&crew->hands);
}

void hand_go_alone(struct hand *hand)
{
    if (hand)
        pthread_mutex_unlock(&hand->crew->lock);
}

void hand_come_back(struct hand *hand)
{
    if (hand)
        pthread_mutex_lock(&hand->crew->lock);
}
