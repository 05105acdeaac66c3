/* Allocators of the shapes that programs have. It prints a sum of all that they were given. */
#include <stdio.h>
#include <stdlib.h>

#define KEEP __attribute__((noinline))

enum { TURNS = 1000 };

struct pool {
    char *next;
    void *last_freed;
};

static volatile long sum;
static void *volatile sink;

/* gcc sees which registers these leave alone, and may make clones with other arguments. */
static KEEP void *pool_get(struct pool *pool, size_t size)
{
    pool->next += size;
    return pool->next - size;
}

static KEEP void pool_put(struct pool *pool, void *block)
{
    pool->last_freed = block;
}

KEEP void *array_new(int count, int each)
{
    return calloc(count, each);
}

KEEP void array_delete(void *array)
{
    free(array);
}

KEEP void *tagged_new(size_t size, long b, long c, long d, long e, long f, long g, long h, double i)
{
    char *tag = malloc(size + 16);

    sum += b + 2 * c + 3 * d + 4 * e + 5 * f + 6 * g + 7 * h + (long)i;
    return tag + 16;
}

KEEP void tagged_delete(void *block)
{
    free((char *)block - 16);
}

KEEP void *resize(void *context, void *block, size_t old_size, size_t new_size)
{
    sum += (long)old_size + (context != NULL);
    if (new_size)
        return realloc(block, new_size);
    free(block);
    return NULL;
}

KEEP void use_pool(struct pool *pool, long seed)
{
    long a = seed, b = 2 * seed, c = 3 * seed, d = 5 * seed, e = 7 * seed;

    for (int turn = 0; turn < TURNS; turn++) {
        void *block = pool_get(pool, 8 + turn % 2 * 8);

        a += b ^ turn, b += c, c ^= d + a, d += e, e -= a;
        a &= 0xffff, b &= 0xffff, c &= 0xffff, d &= 0xffff, e &= 0xffff;
        if (turn % 10)
            pool_put(pool, block);
    }
    sum += a + b + c + d + e;
}

KEEP void use_array(int count)
{
    array_delete(array_new(count, 10));
    sink = array_new(count, 20);
}

KEEP void use_tagged(long seed)
{
    tagged_delete(
        tagged_new(30, seed, seed + 1, seed + 2, seed + 3, seed + 4, seed + 5, seed + 6, 8));
    sink = NULL;
}

KEEP void use_resize(size_t size)
{
    sink = resize(NULL, resize(NULL, resize(NULL, NULL, 0, size), size, 2 * size), 2 * size, 0);
}

int main(int argc, char **argv)
{
    char *arena = malloc(16 * (size_t)TURNS);
    struct pool pool = {arena, NULL};

    (void)argv;
    use_pool(&pool, argc);
    use_array(argc + 2);
    use_tagged(argc);
    use_resize(argc + 39);
    printf("%ld %d\n", sum, pool.last_freed != NULL);
    return 0; // NOLINT(clang-analyzer-unix.Malloc): the arena is a planted leak.
}
