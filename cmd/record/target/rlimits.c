#include "cmd/record/target/rlimits.h"

#include <malloc.h>
#include <pthread.h>

/* Not the size of a file, which the user may mean for the trace too. */
static const int raised[RAISED_LIMITS] = {RLIMIT_NOFILE, RLIMIT_AS, RLIMIT_DATA, RLIMIT_CPU};

/* Whatever `ulimit -s` says: a huge one leaves room for no thread, and a small one overflows. */
enum { THREAD_STACK_SIZE = 8 << 20 };

static void bound_threads(void)
{
    pthread_attr_t attributes;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
    /* Each would reserve 64 MiB, though the threads mostly allocate under one lock. */
    mallopt(M_ARENA_MAX, 1);
}

void limits_raise(struct given_limits *given)
{
    if (given->are_known)
        return;
    given->are_known = true;
    for (int i = 0; i < RAISED_LIMITS; i++) {
        getrlimit(raised[i], &given->all[i]);
        setrlimit(raised[i], &(struct rlimit){given->all[i].rlim_max, given->all[i].rlim_max});
    }
    bound_threads();
}

void limits_restore(const struct given_limits *given)
{
    for (int i = 0; i < RAISED_LIMITS; i++)
        setrlimit(raised[i], &given->all[i]);
}
