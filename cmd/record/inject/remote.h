/* Another process, and its memory. */
#ifndef FTR_CMD_RECORD_INJECT_REMOTE_H
#define FTR_CMD_RECORD_INJECT_REMOTE_H

#include "cmd/record/host/procfs.h"

struct remote {
    pid_t pid;
    pid_t tid;           /* of a thread that was alive; the first one may have ended */
    int memory;          /* it belongs to one image, and gives nothing after an exec */
    bool is_ending;      /* its threads have gone, as at an exit or an exec */
    pid_t helper;        /* a thread of the runtime's that pauses leave alone, or 0 */
    uint64_t libc_start; /* of its code */
    uint64_t libc_end;
    /* In its runtime, if it has one: see arch/contract/tool/threads.h. */
    uint64_t transfer_code;
    uint64_t longest_pause_ns;
};

/* False, with errno set, if it is gone or may not be inspected. */
bool remote_init(struct remote *remote, pid_t pid);
void remote_deinit(struct remote *remote);
bool remote_read(const struct remote *remote, uint64_t address, void *bytes, size_t size);
/* It can write to code too, which changes no page's rights. */
bool remote_write(const struct remote *remote, uint64_t address, const void *bytes, size_t size);
/* Only where the thread itself could, and so not to a stack's guard page. */
bool remote_write_stack(pid_t tid, uint64_t address, const void *bytes, size_t size);
/* Whether the process has ended or started another program. */
bool remote_is_gone(const struct remote *remote);

#endif
