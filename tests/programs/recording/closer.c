/*
 * Closes the descriptors that its arguments name, and lives until the file `seen` exists. After the
 * word `daemon` a child does so, and with `quickly` it ends at once.
 */
#include "case.h"

COUNTED(step)

int main(int argc, char **argv)
{
    call_times(step, 3);
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "quickly") == 0)
            return 0;
        if (strcmp(argv[i], "daemon") == 0)
            CHECK(daemon(1, 1) == 0);
        else
            CHECK(close((int)strtol(argv[i], NULL, 10)) == 0);
    }
    while (access("seen", F_OK))
        usleep(10000);
    return 0;
}
