/*
 * The file that a recording goes to. It takes its name only once the program has started, and the
 * trace that had the name is kept as FILE.old. Nothing but a trace is ever replaced, and no
 * trace is deleted while it is being recorded.
 */
#ifndef FTR_CMD_RECORD_OUTPUT_DESTINATION_H
#define FTR_CMD_RECORD_OUTPUT_DESTINATION_H

#include <sys/types.h>

#include "utils/base/error.h"

/* What becomes of a trace that has the name already. For a series there must be none. */
enum destination_mode { DESTINATION_REPLACE, DESTINATION_APPEND, DESTINATION_SERIES };

struct destination {
    int descriptor;
    char *path; /* null for a file that never has a name */
    char *temporary_path;
    const char *typed_path; /* with its %h and %p */
    char *waiting_path;     /* where the run is written while another recording has the trace */
    bool is_stream;
    int nothing; /* /dev/null, for the end of a stream */
    enum destination_mode mode;
};

/* With %h as the host, %p as the pid and %% as %. The caller frees it. */
char *expand_path(const char *path, pid_t pid);

/* "-" is standard output, which standard error then replaces. */
bool destination_init(struct destination *destination, const char *path, enum destination_mode mode,
                      struct error *error);
/* Gives the file its name. A %p is the program's pid, or ftr's own if that is 0. */
bool destination_commit(struct destination *destination, pid_t program, struct error *error);
/* Undoes a run that came to nothing, in a file that was committed at that size. */
void destination_take_back(struct destination *destination, off_t earlier_size);
/* Lets a pipe's reader see the end. Whatever is written later is dropped. */
void destination_end_stream(const struct destination *destination);
/* Closes the file, and tells the user if the run is not under its name. */
bool destination_finish(struct destination *destination, bool quiet, struct error *error);
/* Removes the file, unless it was committed. It allocates no memory. */
void destination_discard(const struct destination *destination);
/* The same, and frees it. */
void destination_deinit(struct destination *destination);

/* Where a file is now, for the caller to free: it may have been moved. Null if it has no name. */
char *path_of_descriptor(int descriptor);

#endif
