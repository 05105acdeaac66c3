/*
 * A server tells its processes apart by writing a *title* over their arguments, which `ps` shows.
 * The kernel's name for each stays that of the program.
 */
#ifndef FTR_CMD_RECORD_HOST_PROCESS_TITLE_H
#define FTR_CMD_RECORD_HOST_PROCESS_TITLE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* All zero is that of a process that has not been looked at. */
struct process_title {
    char text[64]; /* it starts with the process's name: "nginx: worker process" */
    uint64_t first_ns;
    uint64_t due_ns;
};

/* Looks if that is due, which it is ever more rarely. Returns whether the text has changed. */
bool process_title_refresh(struct process_title *title, pid_t pid, const char *name,
                           uint64_t now_ns);

#endif
