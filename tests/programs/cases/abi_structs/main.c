/* Structs come back in register pairs, in mixed registers and through memory. */
#include "case.h"

struct pair {
    long first, second;
};
struct mixed {
    double real;
    long whole;
};
struct block {
    long items[16];
};

KEEP struct pair make_pair(long a, long b, long c, long d, long e, long f, long g)
{
    EFFECT();
    return (struct pair){a + 2 * b + 3 * c, 4 * d + 5 * e + 6 * f + 7 * g};
}

KEEP struct mixed make_mixed(long n)
{
    EFFECT();
    return (struct mixed){n + 0.5, -n};
}

KEEP struct block bump_block(struct block block)
{
    EFFECT();
    block.items[15]++;
    return block;
}

int main(void)
{
    struct block block = {{0}};

    for (long i = 0; i < 10000; i++) {
        struct pair pair = make_pair(i, 2, 3, 4, 5, 6, i);
        struct mixed mixed = make_mixed(i);
        CHECK(pair.first == i + 13 && pair.second == 77 + 7 * i);
        CHECK(mixed.real == i + 0.5 && mixed.whole == -i);
        block = bump_block(block);
    }
    CHECK(block.items[15] == 10000);
    puts("structs intact");
    return 0;
}
