/* The user's own LD_PRELOAD stays in force and is traced, before and after an exec. */
#include "case.h"

long answer(long value);

int main(int argc, char **argv)
{
    const char *preload = getenv("LD_PRELOAD");

    stop_profiling_timer();
    CHECK(preload && strstr(preload, "./libwrapper.so"));
    for (long i = 0; i < 100; i++)
        CHECK(answer(i) == 2 * (i + 1));
    if (argc == 1)
        return execl(argv[0], argv[0], "again", (char *)NULL);
    puts("the answer was wrapped");
    return 0;
}
