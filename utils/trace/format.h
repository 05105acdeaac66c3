/* The numbers of the trace format, which doc/format.md describes. None may change its meaning. */
#ifndef FTR_UTILS_TRACE_FORMAT_H
#define FTR_UTILS_TRACE_FORMAT_H

#include <stdint.h>

#define TRACE_MAGIC "\211FTR"
#define MAX_TIME_NS (UINT64_C(1) << 62)

enum {
    TRACE_VERSION = 1,
    TRACE_MAGIC_SIZE = 4,
    BLOCK_HEADER_SIZE = 52,

    MAX_BLOCK_SIZE = 32 << 20, /* of a payload, and of a section before it is compressed */
    MAX_BLOCK_EVENTS = 1 << 17,
    MAX_DEPTH = 1 << 20,
    MAX_TEXT_LENGTH = 1 << 16,
};

enum block_type {
    BLOCK_ENTRIES = 1,
    BLOCK_CALLS = 2,
};

enum entry_type {
    ENTRY_RUN_START = 1,
    ENTRY_RUN_END = 2,
    ENTRY_MODULE = 3,
    ENTRY_FUNCTION = 4,
    ENTRY_THREAD = 5,
    ENTRY_LOSS = 6,
    ENTRY_HOOK_COST = 7,
};

/* How a function's calls were seen. */
enum function_kind {
    FUNCTION_OTHER = 0,
    FUNCTION_PG = 1,
    FUNCTION_PAIRED = 2, /* -finstrument-functions */
    /* Time off the CPU is stored as calls, so that every view has it. */
    FUNCTION_ASLEEP = 3,
    FUNCTION_PREEMPTED = 4,
    FUNCTION_KINDS,
};

#define SCHEDULE_SYMBOL "linux:schedule"

static inline int is_off_cpu(uint64_t function_kind)
{
    return function_kind == FUNCTION_ASLEEP || function_kind == FUNCTION_PREEMPTED;
}

/* How a call came onto a thread's stack. */
enum call_origin {
    CALL_ENTERED = 0,
    CALL_RESUMED = 1,   /* a coroutine's call, going on from an earlier piece */
    CALL_INHERITED = 2, /* entered elsewhere: its time counts here, but it is no new call */
    CALL_CONTEXT = 3,   /* never stored: it was open at the start of the range that is read */
};

/* How it left. These are also the first operations. */
enum call_end {
    CALL_RETURNED = 0,
    CALL_UNWOUND = 1,
    CALL_UNFINISHED = 2, /* nothing more is known of it */
    CALL_SUSPENDED = 3,
    CALL_CONTINUES = 4, /* never stored: it was open at the end of the range that is read */
};

enum operation {
    OP_ENTER_WIDE = 4,
    OP_RESUME = 5,
    OP_INHERIT = 6,
    OP_ABANDON = 7,
    OP_STALL = 8,
    OP_GAP = 9,
    OP_NOTE = 10,
    OP_PAUSE = 11,
    OP_ENTER = 32, /* plus the function */
    OP_LAST = UINT16_MAX,
};

/* In the column of time steps: the step is in the column of operands instead. */
enum { STEP_ESCAPE = UINT8_MAX };

#endif
