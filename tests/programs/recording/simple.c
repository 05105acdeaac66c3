/* Makes four calls, and exits with its argument. */
#include "case.h"

COUNTED(step)

int main(int argc, char **argv)
{
    call_times(step, 3);
    puts("ran");
    return argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
}
