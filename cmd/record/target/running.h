/* A target that runs already: what /proc says of it. */
#ifndef FTR_CMD_RECORD_TARGET_RUNNING_H
#define FTR_CMD_RECORD_TARGET_RUNNING_H

#include "cmd/record/target/target.h"
#include "utils/base/error.h"
#include "utils/base/text.h"

struct running_process {
    struct target_program program;
    char name[THREAD_NAME_SIZE];
    texts_t words; /* of its command */
    int handle;    /* a pidfd */
};

bool running_process_init(struct running_process *process, pid_t pid, struct error *error);
void running_process_deinit(struct running_process *process);

#endif
