/*
 * One line on standard error, if that is a terminal, which says what a command is busy with once it
 * has taken a second. A thread of its own redraws it from utils/base/activity.h, so the line also
 * moves where the work reports nothing.
 */
#ifndef FTR_CMD_BASE_PROGRESS_H
#define FTR_CMD_BASE_PROGRESS_H

#include <stdio.h>

/* Does nothing if it has been started, or turned off. */
void progress_start(void);
/* Erases the line. Call it before anything else has the terminal. */
void progress_stop(void);
/* The same, unless what is written to this file cannot come to the terminal. */
void progress_yield_to(FILE *output);
void progress_turn_off(void);
/* Erases the line until it is next drawn. The caller has locked stderr. */
void progress_erase(void);

#endif
