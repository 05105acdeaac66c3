/* `--list-events`: what this machine lets this user record. */
#ifndef FTR_CMD_RECORD_KERNEL_OFFERS_H
#define FTR_CMD_RECORD_KERNEL_OFFERS_H

#include <stdio.h>

void print_offered_events(FILE *out);

#endif
