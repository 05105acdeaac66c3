/* Each image finds exactly the environment that it was given: one variable, then none. */
#include "case.h"

COUNTED(step)

int main(int argc, char **argv)
{
    char *one[] = {"ONLY=this", NULL}, *nothing[] = {NULL};

    stop_profiling_timer();
    call_times(step, 100);
    switch (argc) {
    case 1:
        return execle(argv[0], argv[0], "second", (char *)NULL, one);
    case 2:
        CHECK(environ[0] && strcmp(environ[0], one[0]) == 0 && !environ[1]);
        return execle(argv[0], argv[0], "third", "image", (char *)NULL, nothing);
    case 3:
        CHECK(!environ[0]);
        /* This passes a null pointer in place of an empty list. */
        clearenv();
        return execl(argv[0], argv[0], "the", "fourth", "image", (char *)NULL);
    default:
        CHECK(!environ[0]);
        puts("environment empty");
        return 0;
    }
}
