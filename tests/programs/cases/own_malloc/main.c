/* Replaces malloc with an instrumented allocator whose lock must never be re-entered. */
#include "case.h"

#include <pthread.h>

enum { HEADER = 16 };

static char arena[256 << 20] __attribute__((aligned(16)));
static size_t used;
static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;

KEEP void *carve(size_t size)
{
    CHECK(size < sizeof arena - used - 2 * HEADER);
    char *block = arena + used + HEADER;
    memcpy(block - HEADER, &size, sizeof size);
    used += HEADER + (size + 15) / 16 * 16;
    return block;
}

KEEP void *allocate(size_t size)
{
    CHECK(pthread_mutex_lock(&lock) == 0);
    void *block = carve(size);
    pthread_mutex_unlock(&lock);
    return block;
}

void *malloc(size_t size)
{
    return allocate(size);
}

void *calloc(size_t count, size_t size)
{
    return allocate(count * size);
}

void *realloc(void *old, size_t size)
{
    void *block = allocate(size);
    if (old) {
        size_t old_size;
        memcpy(&old_size, (char *)old - HEADER, sizeof old_size);
        memcpy(block, old, old_size < size ? old_size : size);
    }
    return block;
}

void free(void *block)
{
    (void)block;
}

KEEP char *make_item(void)
{
    char *item = malloc(24);
    memcpy(item, "item", sizeof "item");
    return item;
}

KEEP void *worker(void *unused)
{
    for (int i = 0; i < 10000; i++)
        CHECK(strcmp(make_item(), "item") == 0);
    return unused;
}

int main(void)
{
    pthread_t thread;

    CHECK(pthread_create(&thread, NULL, worker, NULL) == 0);
    worker(NULL);
    pthread_join(thread, NULL);
    puts("allocated");
    return 0;
}
