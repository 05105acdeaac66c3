/* Runs the workload in Duktape. The argument is the number of rounds. */
#include <stdlib.h>

#include "duktape_workload.h"

int main(int argc, char **argv)
{
    return run_workload(argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1);
}
