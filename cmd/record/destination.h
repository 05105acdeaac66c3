/*
 * The file that a recording goes to. It takes its name only once the program has started, and the
 * trace that had the name is kept as FILE.old. Nothing but a trace is ever replaced.
 */
#ifndef FTR_CMD_RECORD_DESTINATION_H
#define FTR_CMD_RECORD_DESTINATION_H

#include "utils/base/error.h"

struct destination {
    int descriptor;
    const char *path; /* null for a file that never has a name */
    char *temporary_path;
};

bool destination_init(struct destination *destination, const char *path, struct error *error);
/* The same, but a trace that is there already is added to. */
bool destination_init_appending(struct destination *destination, const char *path,
                                struct error *error);
bool destination_commit(struct destination *destination, struct error *error);
/* Removes the file, unless it was committed. */
void destination_deinit(struct destination *destination);

#endif
