/* `--list-events`: what this machine lets this user record. */
#ifndef FTR_CMD_RECORD_KERNEL_EVENT_LIST_H
#define FTR_CMD_RECORD_KERNEL_EVENT_LIST_H

#include <stdio.h>

void print_event_list(FILE *out);

#endif
