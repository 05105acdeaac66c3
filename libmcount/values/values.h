/*
 * Arguments and return values: runs the capture programs of abi/capture.h.
 *
 * The program's pointers may be wild, or be unmapped at any moment. So the kernel makes the first
 * read of a page, and says whether it is there. The page is then *known*, and is read directly
 * until something may have taken a page away. That takes a system call, so patch/mappings.c diverts
 * those of libc and of the loader. Where code could make such a call unseen, no page is ever known.
 */
#ifndef FTR_LIBMCOUNT_VALUES_VALUES_H
#define FTR_LIBMCOUNT_VALUES_VALUES_H

#include "libmcount/sites/sites.h"
#include "libmcount/transport/payload.h"

#pragma GCC visibility push(hidden)

/* A call whose site has a plan, at its entry or its exit. */
struct hooked_call {
    uint32_t tag;
    bool is_entry;
    uintptr_t *slot; /* for RECORD_EXIT_PAIRED, only somewhere in the frame */
    const struct arch_registers *registers; /* null for Python */
    uintptr_t hook_return;                  /* at an entry */
    struct plan plan;
    const unsigned char *program;
};

/* The steps for one end of a call. They stay in shared memory. */
struct capture_program {
    const volatile struct capture_step *steps; /* null if nothing is shown there */
    size_t count;
};

/* capture.c */
/* Appends the call's record, after a payload with what its plan asks for: values and counters. */
void capture_record(const struct hooked_call *call);
/* Whether a tail call must leave its caller's stub in place, as only that records a result. */
bool capture_needs_exit_of(uint32_t caller_probe, uint32_t callee_probe);

/* compiled.c */
/* Lets the hooks take this end of the probe's later calls by themselves, if they can. */
void capture_compile(const struct hooked_call *call, struct capture_program program);
/* Takes that back if the probe has been given another plan. */
void capture_follow_plan(uint32_t probe);

/* peek.c: asks the kernel, and learns the page. The bytes must lie in one, and be at least one. */
bool peek(void *to, uintptr_t address, size_t size);
/* The same for the thread's own stack, which nobody unmaps meanwhile. */
bool peek_stack(void *to, uintptr_t address, size_t size);

#pragma GCC visibility pop

#endif
