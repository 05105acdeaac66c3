/* A threaded program to look at: workers serve requests, and share a cache behind a lock. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define TRACED __attribute__((noinline))

enum { WORKERS = 3, SLOW_EVERY = 37 };

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static int requests = 40;

static inline __attribute__((always_inline)) void work(int amount)
{
    for (volatile int i = 0; i < 1000 * amount; i++)
        ;
}

static TRACED void parse_value(int depth)
{
    work(5);
    for (int i = 0; i < depth; i++)
        parse_value(depth - 1);
    work(1);
}

static TRACED void read_disk(void)
{
    usleep(2000);
}

static TRACED void look_up(int request)
{
    pthread_mutex_lock(&cache_lock);
    if (request % SLOW_EVERY == SLOW_EVERY - 1)
        read_disk();
    work(20);
    pthread_mutex_unlock(&cache_lock);
}

static TRACED void render_row(int row)
{
    work(4 + row % 7);
}

static TRACED void render(int rows)
{
    for (int row = 0; row < rows; row++)
        render_row(row);
    work(10);
}

static TRACED void handle_request(int request)
{
    parse_value(2 + request % 2);
    look_up(request);
    render(5 + request % 13);
    work(5);
}

static TRACED void wait_for_request(void)
{
    usleep(150);
}

static TRACED void *worker(void *unused)
{
    for (int request = 0; request < requests; request++) {
        wait_for_request();
        handle_request(request);
    }
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t threads[WORKERS];

    if (argc > 1)
        requests = atoi(argv[1]);
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&threads[i], NULL, worker, NULL);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
