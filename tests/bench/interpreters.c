/* interpreters COUNT ROUNDS: that many threads, each running the workload in its own Duktape. */
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

#include "../programs/real/duktape_workload.h"

enum { MOST_THREADS = 64 };

static int rounds;
static sem_t has_arena;
static pthread_barrier_t everyone;

/* Duktape's seeds come from addresses, so the threads take their arenas in a fixed order. */
static void *interpret(void *unused)
{
    void *volatile first = malloc(1);

    free(first);
    sem_post(&has_arena);
    pthread_barrier_wait(&everyone);
    if (run_workload(rounds))
        abort();
    return unused;
}

int main(int argc, char **argv)
{
    long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
    pthread_t threads[MOST_THREADS];

    if (count <= 0 || count > MOST_THREADS)
        return 2;
    rounds = (int)strtol(argv[2], NULL, 10);
    sem_init(&has_arena, 0, 0);
    pthread_barrier_init(&everyone, NULL, count);
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, interpret, NULL) || sem_wait(&has_arena))
            abort();
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
