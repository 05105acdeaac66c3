/* pthread_cancel of a blocked thread runs the destructors of all its frames. */
#include "case.h"

#include <pthread.h>
#include <semaphore.h>

static sem_t ready;
static int released;

extern "C" KEEP void release()
{
    released++;
}

struct Guard {
    ~Guard()
    {
        release();
    }
};

extern "C" KEEP void descend(int depth)
{
    Guard guard;
    if (depth > 0) {
        descend(depth - 1);
        return;
    }
    sem_post(&ready);
    while (pause() < 0)
        continue;
}

extern "C" KEEP void *worker(void *)
{
    descend(3);
    return nullptr;
}

int main()
{
    sem_init(&ready, 0, 0);
    for (int i = 0; i < 10; i++) {
        pthread_t thread;
        void *result;
        CHECK(pthread_create(&thread, nullptr, worker, nullptr) == 0);
        while (sem_wait(&ready) != 0)
            continue;
        pthread_cancel(thread);
        pthread_join(thread, &result);
        CHECK(result == PTHREAD_CANCELED);
    }
    printf("released %d\n", released);
    CHECK(released == 40);
}
