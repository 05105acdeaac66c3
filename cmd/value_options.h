/* -a, -A, -R and their kin. */
#ifndef FTR_CMD_VALUE_OPTIONS_H
#define FTR_CMD_VALUE_OPTIONS_H

#include <argp.h>

/* Its input is the struct record_options. */
extern const struct argp values_argp;

#endif
