/* Clears its environment and replaces itself; both images are counted. */
#include "case.h"

KEEP long before_exec(long value)
{
    EFFECT();
    return value + 1;
}

KEEP long after_exec(long value)
{
    EFFECT();
    return value + 1;
}

int main(int argc, char **argv)
{
    char *arguments[] = {argv[0], "again", NULL}, *nothing[] = {NULL};

    if (argc > 1) {
        CHECK(getenv("PATH") == NULL);
        for (int i = 0; i < 200; i++)
            after_exec(i);
        puts("second image done");
        return 0;
    }
    for (int i = 0; i < 100; i++)
        before_exec(i);
    stop_profiling_timer();
    clearenv();
    execve(argv[0], arguments, nothing);
    return 1;
}
