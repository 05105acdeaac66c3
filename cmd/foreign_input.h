/* Lets the reading commands take a uftrace recording as a trace. */
#ifndef FTR_CMD_FOREIGN_INPUT_H
#define FTR_CMD_FOREIGN_INPUT_H

#include "utils/import/uftrace.h"

/* Converts it into a file without a name, and prints any warnings. A descriptor, or -1. */
int open_converted(const char *folder, struct error *error);
/* The same without arguments and results, which is several times faster where there are many. */
int open_converted_calls(const char *folder, struct error *error);

#endif
