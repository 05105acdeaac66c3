/* Every call has a path of its own: there are 2^(N+1) of them. */
#include <stdlib.h>

static __attribute__((noinline)) void right(int depth);

static __attribute__((noinline)) void left(int depth)
{
    if (depth) {
        left(depth - 1);
        right(depth - 1);
    }
}

static void right(int depth)
{
    if (depth) {
        right(depth - 1);
        left(depth - 1);
    }
}

int main(int argc, char **argv)
{
    left(argc > 1 ? atoi(argv[1]) : 0);
    return 0;
}
