/* A thread's registers and the top of its stack, as they were while the thread was stopped. */
#ifndef FTR_CMD_RECORD_HOST_THREAD_STACK_H
#define FTR_CMD_RECORD_HOST_THREAD_STACK_H

#include "arch/contract/tool/unwinding.h"
#include "utils/base/array.h"
#include "utils/base/bytes.h"

#include <sys/types.h>

struct thread_stack {
    pid_t tid;                            /* as the recorder knows it */
    uint64_t registers[UNWIND_REGISTERS]; /* by their DWARF numbers */
    bytes_t bytes;                        /* from the stack pointer on */
};

typedef ARRAY(struct thread_stack) thread_stacks_t;

#endif
