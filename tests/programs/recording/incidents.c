/* A loop of fast requests with a rare slow one. */
#include "scenario.h"

#include <time.h>

#include "libmcount/ftr.h"

MARKER(match)
MARKER(latest)
CALLER(get, match)

enum request { GET, KEYS, NAP, SPIN, LATEST, SNAPSHOTS };

HELPER long argument(int index)
{
    return strtol(arguments[index], NULL, 10);
}

HELPER long now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

KEEP void nap(long ms)
{
    usleep(ms * 1000);
    EFFECT();
}

/* Its time goes first where no ring reaches back to. */
KEEP void keys(long ms)
{
    nap(ms);
    for (int key = 0; key < 200000; key++)
        match();
    EFFECT();
}

KEEP void handle(enum request request, long ms)
{
    if (request == GET)
        get();
    else if (request == KEYS)
        keys(ms);
    else if (request == SPIN)
        for (long end = now_ns() + ms * 1000000; now_ns() < end;)
            continue;
    else
        nap(ms);
    if (request == LATEST)
        latest();
    for (int i = 0; request == SNAPSHOTS && i < 4; i++) {
        ftr_snapshot();
        puts("asked");
        fflush(stdout);
        CHECK(getchar() == '\n');
    }
    EFFECT();
}

KEEP void fast(long requests)
{
    while (requests--)
        handle(GET, 0);
    EFFECT();
}

/* Takes the number of fast requests, and the kind and the milliseconds of the slow one. */
KEEP void one_incident(void)
{
    long start_ns;

    fast(argument(0));
    start_ns = now_ns();
    handle(argument(1), argument(2));
    printf("%ld\n", now_ns() - start_ns);
    fast(1000);
    EFFECT();
}

/* Each line of input has the kind and the milliseconds of a request. */
KEEP void serve(long depth)
{
    char line[32], *rest;

    if (depth)
        serve(depth - 1);
    while (!depth && fgets(line, sizeof line, stdin)) {
        enum request request = strtol(line, &rest, 10);

        fast(100);
        handle(request, strtol(rest, NULL, 10));
    }
    EFFECT();
}

KEEP void on_request(void)
{
    serve(argument(0));
    EFFECT();
}

CALLER(add, match)
CALLER(load, match)
CALLER(store, match)
CALLER(jump, match)

KEEP void interpreter(void)
{
    for (long steps = argument(0); steps; steps--) {
        add();
        load();
        store();
        jump();
    }
    EFFECT();
}
