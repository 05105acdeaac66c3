/* What the recorder needs to know of an architecture to unwind a sample's stack. */
#ifndef FTR_ARCH_CONTRACT_TOOL_UNWINDING_H
#define FTR_ARCH_CONTRACT_TOOL_UNWINDING_H

#include "utils/symbol/loadable.h"

/* Those with a DWARF number below this can take part in unwinding. */
enum { UNWIND_REGISTERS = 17 };

/* Registers are named by their DWARF numbers. */
struct arch_unwinding {
    /* For perf's sample_regs_user. With none, stacks follow frame pointers alone. */
    uint64_t perf_registers;
    uint8_t perf_order[UNWIND_REGISTERS]; /* as a sample has them */
    uint8_t program_counter;
    uint8_t stack_pointer;
    uint8_t frame_pointer; /* it points to the caller's, which the return address follows */
    uint32_t callee_saved; /* a bit for each */
};
extern const struct arch_unwinding arch_unwinding;

enum frame_shape {
    SHAPE_UNKNOWN,
    SHAPE_EMPTY, /* the return address is at the top of the stack */
    SHAPE_FRAME_POINTER,
};

/* What the code itself shows at an address that the unwind table lacks, in a function. */
enum frame_shape arch_frame_shape(const struct loadable *file, uint64_t function, uint64_t address,
                                  bool is_in_call);

/* Where a direct call leads that returns to this address; 0 if the code there is no such call. */
uint64_t arch_call_target(const struct loadable *file, uint64_t return_address);
/* The GOT slot that a PLT entry jumps through, or that the call which ends there leads to; or 0. */
uint64_t arch_slot_at(const struct loadable *file, uint64_t address, bool is_in_call);

/* The first and the last of the direct calls and jumps to a function from outside it; or 0. */
struct call_span {
    uint64_t first;
    uint64_t last;
};
struct call_span arch_find_calls_of(const struct loadable *file, uint64_t function, uint64_t size);
/* False if the code after a call can neither come back to that call, nor end in a tail call. */
struct disassembler;
bool arch_call_may_repeat(struct disassembler *code, uint64_t function_end,
                          uint64_t return_address);

/* Reads a process's memory. */
typedef bool memory_reader_t(void *context, uint64_t address, void *bytes, size_t size);

struct stub_targets {
    uint64_t hook;   /* what it calls */
    uint64_t caller; /* the return address that it stands for */
};
/* False unless a return address leads into a stub. */
bool arch_read_stub(memory_reader_t *read, void *context, uint64_t address,
                    struct stub_targets *targets);

#endif
