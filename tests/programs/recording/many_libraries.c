/*
 * Loads 1.so, 2.so and so on, and calls `step` in each as many times as its number. At the end it
 * prints how many bytes its parent, the recorder, has read. With -DPLUGIN it is such a library.
 */
#ifdef PLUGIN
#include "case.h"

COUNTED(step)
#else
#include "scenario.h"

#include <sys/prctl.h>

enum { MOST_LIBRARIES = 1000 };

static UNTRACED void *load(long number, int deletes)
{
    char path[32];
    void *library;

    snprintf(path, sizeof path, "./%ld.so", number);
    library = dlopen(path, RTLD_NOW);
    CHECK(library && (!deletes || unlink(path) == 0));
    return dlsym(library, "step");
}

static UNTRACED void print_bytes_read(void)
{
    char path[32];
    FILE *file;
    long bytes;

    snprintf(path, sizeof path, "/proc/%d/io", getppid());
    file = fopen(path, "r");
    CHECK(file && fscanf(file, "rchar: %ld", &bytes) == 1 && fclose(file) == 0);
    printf("%ld\n", bytes);
}

static UNTRACED void use(int calls_at_once, int deletes)
{
    static long (*steps[MOST_LIBRARIES + 1])(long);
    long count = strtol(arguments[0], NULL, 10);

    for (long number = 1; number <= count; number++) {
        steps[number] = load(number, deletes);
        if (calls_at_once)
            call_times(steps[number], number);
    }
    for (long number = 1; number <= count && !calls_at_once; number++)
        call_times(steps[number], number);
    print_bytes_read();
}

KEEP void one_by_one(void)
{
    use(1, 0);
}

KEEP void all_loaded_first(void)
{
    use(0, 0);
}

KEEP void all_deleted_first(void)
{
    use(0, 1);
}

KEEP void hidden(void)
{
    CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
    use(0, 0);
}
#endif
