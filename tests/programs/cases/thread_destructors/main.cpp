/* Calls come from thread_local destructors and from every round of key destructors. */
#include "case.h"

#include <climits>
#include <pthread.h>

static pthread_key_t key;
static thread_local int rounds;

COUNTED(step)

KEEP void release_local()
{
    call_times(step, 10);
}

struct Local {
    int uses = 0;
    ~Local()
    {
        release_local();
    }
};

static thread_local Local local;

KEEP void release_key(void *value)
{
    call_times(step, 10);
    if (++rounds < PTHREAD_DESTRUCTOR_ITERATIONS)
        pthread_setspecific(key, value);
}

KEEP void *worker(void *)
{
    local.uses++;
    pthread_setspecific(key, &key);
    return nullptr;
}

int main()
{
    local.uses++;
    CHECK(pthread_key_create(&key, release_key) == 0);
    for (int i = 0; i < 20; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, nullptr, worker, nullptr) == 0);
        pthread_join(thread, nullptr);
    }
    puts("all joined");
}
