/*
 * What the recorder needs of an architecture to find arguments and results: where its calling
 * convention puts them, and what a function's code does with them. Registers have their DWARF
 * numbers.
 */
#ifndef FTR_ARCH_CONTRACT_TOOL_VALUES_H
#define FTR_ARCH_CONTRACT_TOOL_VALUES_H

#include "utils/symbol/signature.h"

/* The executable segment of a file. */
struct code {
    const uint8_t *bytes;
    uint64_t start;
    size_t size;
};

/* One placement for each parameter. From a type that is not known on, they stay unknown. */
void arch_place_call(const struct signature *signature, struct placement *parameters,
                     struct placement *result);
/* Whether a caller passes the address of a copy. */
bool arch_is_passed_by_address(const struct type *type);
/* The number of a register that carries arguments, by its name; or -1. */
int arch_argument_register(const char *name);
bool arch_is_argument_register(unsigned number);
/* Of two argument registers. False if they are of different kinds. */
bool arch_is_filled_before(unsigned number, unsigned other);
/* How many of a register's bytes the runtime can read. */
unsigned arch_register_size(unsigned number);

/* Where a function has copied things, between its start and some point in its first lines. */
struct prologue;
struct prologue *prologue_to_body(const struct code *code, uint64_t start, uint64_t size,
                                  uint64_t body);
/* Up to the call that returns to `hook_return`. */
struct prologue *prologue_to_hook(const struct code *code, uint64_t start, uint64_t hook_return);
void prologue_destroy(struct prologue *prologue);
/* Where the byte that is now at `now` was at the start. */
struct origin prologue_source_of(const struct prologue *prologue, struct origin now);
/* Where the byte that was at `start` is now. */
struct origin prologue_location_of(const struct prologue *prologue, struct origin start);
/* Whether the code from there to `end` names any of these bytes of its caller's. */
bool prologue_is_followed_by_use(const struct prologue *prologue, uint64_t end, int32_t offset,
                                 int64_t size);

enum register_use {
    REGISTER_UNUSED, /* as far as could be seen */
    REGISTER_RETURNED,
    REGISTER_READ,
};
/* What the code from `address` on does with the value that a register has there. */
enum register_use arch_register_use(const struct code *code, uint64_t address, unsigned number);
/* Past the NOPs that open a function, and a call there: that is a hook, and changes nothing. */
uint64_t arch_skip_entry_hook(const struct code *code, uint64_t start);
bool arch_writes_register(const struct code *code, uint64_t start, uint64_t size, unsigned number);

struct direct_call {
    uint32_t target; /* both from the start of the code */
    uint32_t next;   /* the instruction after it */
    bool is_jump;
};
typedef ARRAY(struct direct_call) direct_calls_t;
/*
 * Whatever looks like a call or a jump to one of the addresses that `is_function` accepts. False if
 * some of the code is of a model that makes such calls through registers.
 */
bool arch_find_calls(const struct code *code, bool (*is_function)(void *context, uint64_t address),
                     void *context, direct_calls_t *calls);

/*
 * A function's code, reduced to what it takes to follow addresses through it: a few kinds of step
 * over the general registers, which have their DWARF numbers. An instruction can be several steps.
 */
enum { FLOW_REGISTERS = 32, NO_OPERAND = -1 };

enum flow_step_kind {
    STEP_CLOBBER, /* `operand` gets a value that is not followed */
    STEP_ADDRESS, /* `operand` gets the address */
    STEP_CHOOSE,  /* `operand` gets one of `base` and `index` */
    STEP_LOAD,    /* `size` bytes at the address are read, into `operand` if there is one */
    STEP_STORE,   /* or written, likewise */
    /* For these `offset` is the target, or 0 if that is in a register or in memory. */
    STEP_CALL,
    STEP_BRANCH,
    STEP_JUMP,
    STEP_END, /* a return or a trap */
};

/* The address is `base` plus `offset`, plus `index` or a multiple of it. */
struct flow_step {
    uint64_t address; /* of the instruction */
    int64_t offset;
    uint8_t length; /* of the instruction */
    uint8_t kind;
    uint8_t size;
    int8_t operand;
    int8_t base;
    int8_t index;
    bool is_scaled; /* so the index is no address */
};

struct flow_code {
    ARRAY(struct flow_step) steps;
    int8_t stack_pointer;
    int8_t result;
    int8_t entry_offset; /* of the stack pointer, from the canonical frame address */
};

/* Up to the first instruction that cannot be decoded. Padding gives no step. */
void arch_read_flow(const struct code *code, uint64_t start, uint64_t size, struct flow_code *flow);

/* For the architectures. `step` has the instruction's place, and any address. */
static inline void flow_add(struct flow_code *flow, struct flow_step step, enum flow_step_kind kind,
                            int operand)
{
    step.kind = kind;
    step.operand = (int8_t)(operand < FLOW_REGISTERS ? operand : NO_OPERAND);
    array_add(&flow->steps, step);
}

static inline void flow_clobber(struct flow_code *flow, struct flow_step step, uint32_t registers)
{
    for (; registers; registers &= registers - 1)
        flow_add(flow, step, STEP_CLOBBER, __builtin_ctz(registers));
}

static inline struct flow_step flow_at(struct flow_step step, int base, int64_t offset)
{
    step.base = (int8_t)base;
    step.index = NO_OPERAND;
    step.offset = offset;
    return step;
}

#endif
