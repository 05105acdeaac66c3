/* A main that runs the function named by its argument. Link with -rdynamic. */
#ifndef SCENARIO_H
#define SCENARIO_H

#include "case.h"

#include <dlfcn.h>

/* A leaf that shows where in the tree the program is. */
#define MARKER(name)                                                                               \
    KEEP void name(void)                                                                           \
    {                                                                                              \
        EFFECT();                                                                                  \
    }

/* Calls `inner`, and not by a jump. */
#define CALLER(name, inner)                                                                        \
    KEEP void name(void)                                                                           \
    {                                                                                              \
        inner();                                                                                   \
        EFFECT();                                                                                  \
    }

#define ESCAPE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

/* Takes a number of times from each line of input, and answers when they are done. */
HELPER void repeat_on_request(void (*action)(void))
{
    char line[32];

    while (fgets(line, sizeof line, stdin)) {
        for (long times = strtol(line, NULL, 10); times > 0; times--)
            action();
        printf("%d\n", getpid());
        fflush(stdout);
    }
}

static char **arguments;

int main(int argc, char **argv)
{
    void *scenario = argc > 1 ? dlsym(RTLD_DEFAULT, argv[1]) : NULL;

    CHECK(scenario);
    arguments = argv + 2;
    ((void (*)(void))scenario)();
    EFFECT();
    return 0;
}

#endif
