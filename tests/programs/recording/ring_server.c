/* A server that a test drives line by line, under --ring. It answers on standard error. */
#include "scenario.h"

#include <time.h>

#include "libmcount/ftr.h"

MARKER(match)
MARKER(first_call)
CALLER(get, match)

KEEP void scan(long keys)
{
    while (keys--)
        match();
    EFFECT();
}

KEEP void nap(long ms)
{
    usleep(ms * 1000);
    EFFECT();
}

KEEP void handle(long ms, long keys)
{
    if (ms)
        nap(ms);
    keys ? scan(keys) : get();
    EFFECT();
}

KEEP void poll_parent(void)
{
    getppid();
    EFFECT();
}

/* For that much time on the CPU. */
#define SPINNER(name)                                                                              \
    KEEP void name(long ms)                                                                        \
    {                                                                                              \
        for (clock_t end = clock() + ms * CLOCKS_PER_SEC / 1000; clock() < end;)                   \
            for (int i = 0; i < 100000; i++)                                                       \
                EFFECT();                                                                          \
    }

SPINNER(burn)
SPINNER(churn)

/* Each line is a letter and a number. The answer is whether the code of `match` has changed. */
KEEP void serve(void)
{
    unsigned char code[48];
    char line[32];

    memcpy(code, (const void *)match, sizeof code);
    while (fgets(line, sizeof line, stdin)) {
        long number = strtol(line + 1, NULL, 10);

        for (long i = 0; *line == 'f' && i < number; i++)
            handle(0, 0);
        for (long i = 0; *line == 'p' && i < number; i++)
            poll_parent();
        if (*line == 'b')
            burn(number);
        if (*line == 'c')
            churn(number);
        if (*line == 'z')
            nap(number);
        if (*line == 's')
            handle(number, 1000000);
        if (*line == 'n')
            first_call();
        if (*line == '!')
            ftr_snapshot();
        fprintf(stderr, "%d\n", memcmp(code, (const void *)match, sizeof code) != 0);
    }
    EFFECT();
}
