#include "utils/base/activity.h"

#include <pthread.h>
#include <string.h>

static struct {
    pthread_mutex_t lock;
    struct activity now;
    const char *last_name;
    uint64_t done; /* outside the lock, as loops store it often */
} state = {PTHREAD_MUTEX_INITIALIZER, .last_name = ""};

void activity_begin(const char *name, uint64_t total)
{
    pthread_mutex_lock(&state.lock);
    state.now = (struct activity){name, strcmp(name, state.last_name) ? 1 : state.now.round + 1,
                                  .total = total};
    state.last_name = name;
    activity_reach(0);
    pthread_mutex_unlock(&state.lock);
}

void activity_reach(uint64_t done)
{
    __atomic_store_n(&state.done, done, __ATOMIC_RELAXED);
}

void activity_end(void)
{
    pthread_mutex_lock(&state.lock);
    state.now.name = NULL;
    pthread_mutex_unlock(&state.lock);
}

struct activity activity_now(void)
{
    struct activity now;

    pthread_mutex_lock(&state.lock);
    now = state.now;
    now.done = __atomic_load_n(&state.done, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&state.lock);
    return now;
}
