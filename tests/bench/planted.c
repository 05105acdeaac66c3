/*
 * Runs Duktape's workload with a function of ours between the rounds, which checks a buffer.
 * The arguments are the number of rounds and how many bytes that function checks each time.
 */
#include <stdio.h>
#include <stdlib.h>

#include "../programs/real/duktape_workload.h"

static unsigned char buffer[1 << 14];

static __attribute__((noinline)) unsigned checksum(long bytes)
{
    unsigned sum = 1;

    for (long i = 0; i < bytes; i++) {
        sum = sum * 31 + buffer[i % sizeof buffer];
        buffer[sum % sizeof buffer] = sum >> 8;
    }
    return sum;
}

int main(int argc, char **argv)
{
    long rounds = argc > 2 ? strtol(argv[1], NULL, 10) : 0;
    long bytes = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    unsigned sum = 0;

    for (long round = 0; round < rounds; round++) {
        if (run_workload(1))
            return 1;
        sum += checksum(bytes);
    }
    printf("%u\n", sum);
    return 0;
}
