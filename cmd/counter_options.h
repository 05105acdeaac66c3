/* The option --counter. */
#ifndef FTR_CMD_COUNTER_OPTIONS_H
#define FTR_CMD_COUNTER_OPTIONS_H

#include <argp.h>

/* Its input is a struct counter_choice, all zero. It exits if a counter cannot be had. */
extern const struct argp counter_argp;

#endif
