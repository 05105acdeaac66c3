/* errno is unchanged across function entry and exit, on old and new threads. */
#include "case.h"

#include <errno.h>
#include <pthread.h>

KEEP int swap_errno(int next)
{
    EFFECT();
    int seen = errno;
    errno = next;
    return seen;
}

static UNTRACED void *worker(void *unused)
{
    for (int i = 0; i < 30000; i++) {
        errno = 1000 + i;
        CHECK(swap_errno(2000 + i) == 1000 + i);
        CHECK(errno == 2000 + i);
    }
    return unused;
}

int main(void)
{
    pthread_t thread;

    worker(NULL);
    CHECK(pthread_create(&thread, NULL, worker, NULL) == 0);
    pthread_join(thread, NULL);
    puts("errno intact");
    return 0;
}
