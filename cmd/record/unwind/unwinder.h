/*
 * Finds the frames of a stack from the registers and a copy of its top. Past the end of the copy it
 * takes the return addresses that the kernel found by frame pointers, for as long as each frame's
 * rule says that it has one. A stack ends where neither leads on.
 */
#ifndef FTR_CMD_RECORD_UNWIND_UNWINDER_H
#define FTR_CMD_RECORD_UNWIND_UNWINDER_H

#include "cmd/record/unwind/rules.h"

struct stack_sample {
    uint64_t registers[UNWIND_REGISTERS]; /* by their DWARF numbers */
    struct cursor stack;                  /* from the stack pointer on */
    struct cursor chain; /* the return addresses that the frame pointer leads to, as words */
};

struct unwound_frame {
    uint64_t address;
    /* Just above the slot of a return address. 0 past the copy, where only the chain is known. */
    uint64_t stack_pointer;
    bool is_return_address; /* else the frame was interrupted there, or is about to start there */
    bool was_stub; /* the slot had a stub for this address, so the frame's call is a traced one */
};

struct process_code {
    /* The rules for an address, and its offset in their file; or null. */
    struct unwind_rules *(*rules_at)(void *context, uint64_t address, uint64_t *offset);
    /* The return address that one of the runtime's stubs stands for; else 0. */
    uint64_t (*behind_stub)(void *context, uint64_t address);
    void *context;
};

/* Gives from 1 to `most` frames, innermost first. The last one's address may be in no file. */
size_t unwind_stack(const struct stack_sample *sample, const struct process_code *code,
                    struct unwound_frame *frames, size_t most);

#endif
