/* The numbers of the trace format, which doc/format.md describes. None may change its meaning. */
#ifndef FTR_UTILS_TRACE_FORMAT_H
#define FTR_UTILS_TRACE_FORMAT_H

#include <stdint.h>

#define TRACE_MAGIC "\211FTR"
#define MAX_TIME_NS (UINT64_C(1) << 62)

enum {
    TRACE_VERSION = 2,
    TRACE_MAGIC_SIZE = 4,
    BLOCK_HEADER_SIZE = 52,

    MAX_BLOCK_SIZE = 32 << 20, /* of a payload, and of a section before it is compressed */
    MAX_BLOCK_EVENTS = 1 << 17,
    MAX_DEPTH = 1 << 20,
    MAX_TEXT_LENGTH = 1 << 16,
    MAX_CALL_SITES = UINT16_MAX, /* of one function */
};

enum block_type {
    BLOCK_ENTRIES = 1,
    BLOCK_CALLS = 2,
    BLOCK_KERNEL = 3,
    BLOCK_CONTINUATION = 4, /* calls, without the stack: that is as the block before left it */
    BLOCK_HEAP = 5,
    BLOCK_LOCKS = 6,
};

/* The first that has it, so that an earlier release refuses only the traces that it cannot read. */
static inline uint16_t version_of_block(enum block_type type)
{
    return type == BLOCK_CONTINUATION ? 2 : 1;
}

/* An address space, and the first one of its program: a fork changes only the former. */
struct image_ids {
    uint32_t image;
    uint32_t program;
};

enum entry_type {
    ENTRY_RUN_START = 1,
    ENTRY_RUN_END = 2,
    ENTRY_MODULE = 3,
    ENTRY_FUNCTION = 4,
    ENTRY_THREAD = 5,
    ENTRY_LOSS = 6,
    ENTRY_HOOK_COST = 7,
    ENTRY_FACT = 8,
    ENTRY_TRAIT = 9,
    ENTRY_PATTERN = 10,
    ENTRY_EARLY_CALL = 11,
    ENTRY_COUNT = 12,
    ENTRY_SITE = 13,
    ENTRY_CALL_SITE = 14,
    ENTRY_CALL_LINE = 15,
    ENTRY_STACK = 16,
    ENTRY_VARIABLE = 17,
};

enum trait {
    TRAIT_MUTED = 1,
    TRAIT_COLOR = 2, /* the value is an enum mark_color */
};

enum mark_color {
    MARK_NONE,
    MARK_RED,
    MARK_GREEN,
    MARK_YELLOW,
    MARK_BLUE,
    MARK_MAGENTA,
    MARK_CYAN,
    MARK_BOLD,
    MARK_GRAY,
    MARK_COLORS,
};

/* How a function's calls were seen. */
enum function_kind {
    FUNCTION_OTHER = 0,
    FUNCTION_PG = 1,
    FUNCTION_PAIRED = 2, /* -finstrument-functions */
    /* Time off the CPU is stored as calls, so that every view has it. */
    FUNCTION_ASLEEP = 3,
    FUNCTION_PREEMPTED = 4,
    FUNCTION_LIBRARY = 5, /* seen by its caller */
    FUNCTION_PATCHED = 6,
    FUNCTION_SPAN = 7, /* of ftr.h */
    /* So is the kernel's work. */
    FUNCTION_SYSCALL = 8,
    FUNCTION_FAULT = 9,
    FUNCTION_IRQ = 10,
    FUNCTION_SOFTIRQ = 11, /* and the other bottom halves */
    FUNCTION_KERNEL = 12,  /* a function of the kernel itself */
    FUNCTION_PYTHON = 13,
    FUNCTION_BUILT_IN = 14, /* a function in C, as Python code calls it */
    FUNCTION_KINDS,
};

static inline int is_of_python(uint64_t function_kind)
{
    return function_kind == FUNCTION_PYTHON || function_kind == FUNCTION_BUILT_IN;
}

#define SCHEDULE_SYMBOL "linux:schedule"

static inline int is_off_cpu(uint64_t function_kind)
{
    return function_kind == FUNCTION_ASLEEP || function_kind == FUNCTION_PREEMPTED;
}

/* What the kernel did to a thread is not counted among the thread's calls. */
static inline int is_kernel_side(uint64_t function_kind)
{
    return is_off_cpu(function_kind) ||
           (function_kind >= FUNCTION_SYSCALL && function_kind <= FUNCTION_KERNEL);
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
