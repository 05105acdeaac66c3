/* The options of record and live that ask for kernel events. */
#ifndef FTR_CMD_KERNEL_OPTIONS_H
#define FTR_CMD_KERNEL_OPTIONS_H

#include <argp.h>

/* Its input is a struct kernel_request, all zero. */
extern const struct argp kernel_argp;

#endif
