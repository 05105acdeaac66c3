/*
 * The descriptors that ftr was started with belong to the program. If the recorder kept its copies,
 * a pipe's reader would see no end of file when the program closed the pipe, its writer would get
 * no EPIPE, and a lock would stay taken.
 *
 * The recorder needs standard error for its summary, and `live` standard output for its replay. If
 * such a one is a pipe or a socket, the recorder keeps it for as long as some process could write
 * to it, and a moment longer, since many programs close their output just before they end.
 *
 * Only descriptors_init allocates memory.
 */
#ifndef FTR_CMD_RECORD_TARGET_DESCRIPTORS_H
#define FTR_CMD_RECORD_TARGET_DESCRIPTORS_H

#include <stdint.h>
#include <sys/stat.h>

#include "utils/base/array.h"
#include "utils/base/error.h"

struct kept_output {
    int descriptor;
    struct stat status;
    enum { OUTPUT_KEPT, OUTPUT_WATCHED, OUTPUT_RELEASED } state;
    pid_t writer;         /* the last process that was seen to have it */
    unsigned checks_left; /* falls while there is none */
    bool outlasts_program;
};

/* All zero is one that keeps everything. */
struct descriptors {
    ARRAY(int) unneeded;
    int filler; /* for a standard descriptor, whose number nothing else may get */
    struct kept_output output;
    struct kept_output errors;
    uint64_t checked_ns;
};

enum { DESCRIPTORS_CHECK_MS = 100 };

/* Call it before the recorder opens any descriptor that stays open across exec. */
bool descriptors_init(struct descriptors *descriptors, bool keeps_output, bool quiet,
                      struct error *error);
void descriptors_deinit(struct descriptors *descriptors);
/* Once the program has its own copies. */
void descriptors_release(struct descriptors *descriptors);
/* Returns whether to call it again, within DESCRIPTORS_CHECK_MS. */
bool descriptors_check(struct descriptors *descriptors, bool program_has_ended);
/* Takes standard error back, where that can be done. */
void descriptors_restore_errors(struct descriptors *descriptors);
/* Finds another place for standard output if it was released. False if there is none. */
bool descriptors_restore_output(const struct descriptors *descriptors);

#endif
