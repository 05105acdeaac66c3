/*
 * While the table has the terminal, what the recorder and a launched program write to it goes to a
 * temporary file, whose end is shown afterwards. Unlike a pipe, that never blocks or kills a
 * writer.
 */
#ifndef FTR_CMD_VIEW_TOP_HELD_OUTPUT_H
#define FTR_CMD_VIEW_TOP_HELD_OUTPUT_H

#include <sys/types.h>

#include "utils/base/error.h"

/* It is shared by the processes that are forked after held_output_create. */
struct held_output {
    int file;
    int terminal;
    bool has_errors; /* standard error was the terminal too */
    off_t shown;     /* up to here */
};

/* Null on failure. */
struct held_output *held_output_create(struct error *error);
/* Takes this process's standard descriptors off the terminal. */
void held_output_divert(const struct held_output *held);
/* Frees the room of all but the end. */
void held_output_trim(const struct held_output *held);
/* What has not been shown yet, for the caller to free. */
char *held_output_text(const struct held_output *held);
/* Writes that to the terminal. */
void held_output_show(struct held_output *held);
/* Shows the rest, and gives standard error back. */
void held_output_finish(struct held_output *held);

#endif
