/*
 * What one function does with addresses: which memory it reads and writes, and what it passes to
 * its callees. An address is known as an offset from a base, such as a parameter or the frame.
 */
#ifndef FTR_CMD_RECORD_VALUES_POINTER_FLOW_H
#define FTR_CMD_RECORD_VALUES_POINTER_FLOW_H

#include "arch/contract/tool/values.h"

/* Where paths meet or two values are added, the later kind is kept. */
enum base_kind {
    BASE_CONSTANT,
    BASE_OTHER,     /* `id` is the step that made it */
    BASE_RESULT,    /* likewise, and that is a call */
    BASE_PARAMETER, /* `id` is its register, or FLOW_REGISTERS plus its offset on the stack */
    BASE_FRAME,     /* the canonical frame address */
};

struct pointer {
    int64_t offset;
    uint32_t id;
    uint8_t kind;
    bool varies; /* more may have been added to the offset */
};

struct access {
    struct pointer at;
    uint32_t step;
    uint8_t size;
    bool is_store;
};

/* The argument registers of both architectures have numbers below this. */
enum { CALL_REGISTERS = 10 };

/* Or a jump out of the function. */
struct flow_call {
    uint64_t address;
    uint64_t next;
    uint64_t target;  /* 0 if it is not direct */
    const char *name; /* left for DWARF's name of the callee */
    uint32_t step;
    uint32_t earliest_after; /* no step before this one can follow the call */
    uint32_t prepared;       /* a bit for each register that was set since the call before */
    struct pointer arguments[CALL_REGISTERS];
};

/* Both lists are by step. They leave out code that no path was seen to reach. */
struct pointer_flow {
    ARRAY(struct access) accesses; /* every store, and the loads through parameters */
    ARRAY(struct flow_call) calls;
};

void pointer_flow_init(struct pointer_flow *flow, const struct code *code, uint64_t start,
                       uint64_t size);
void pointer_flow_deinit(struct pointer_flow *flow);

static inline bool same_base(struct pointer a, struct pointer b)
{
    return a.kind == b.kind && a.id == b.id;
}

#endif
