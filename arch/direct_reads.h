/* What the runtime needs of an architecture to read through pointers without the kernel. */
#ifndef FTR_ARCH_DIRECT_READS_H
#define FTR_ARCH_DIRECT_READS_H

#define MAX_DIVERSIONS 40
#define DIVERSION_SIZE 32
#define DIVERSION_RESUME 0
#define DIVERSION_NUMBER 8
#define DIVERSION_HANDLER 16

#ifndef __ASSEMBLER__

#include "arch/hooks.h"
#include "libmcount/abi/patch.h"

#pragma GCC visibility push(hidden)

/* Gets the six arguments, and gives what the program finds in the place of the result. */
typedef long call_handler_t(long number, const long *arguments);

/* What a diverted system call does instead. */
struct diversion {
    _Alignas(DIVERSION_SIZE) uintptr_t resume;
    long number;
    call_handler_t *handler;
};

/* From the runtime. */
extern uint64_t ftr_page_generation;

enum { VENEER_SIZE = MOST_BETWEEN + 16 };

/*
 * Fills in the bytes that send the system call at `code` to `handler`. With ANY_SYSTEM_CALL the
 * call is still made, after the handler, which must give back the number. For code that is far from
 * the runtime, `veneer` is room near it for more code; else null. False if it cannot be done.
 */
bool arch_divert_system_call(const uint8_t *code, struct call_site site, call_handler_t *handler,
                             uint8_t *veneer, struct code_edit *edit);

/*
 * One restartable sequence, so no signal handler runs in the middle: sets `*reading` to the
 * process's image, copies if `stamp` equals ftr_page_generation, and clears it again. False if it
 * did not copy all.
 */
bool arch_copy_directly(void *to, uintptr_t from, size_t size, uint64_t stamp, uint32_t *reading);
/* What a thread's rseq_cs holds meanwhile. */
extern const char arch_copy_sequence[];

static inline long make_call(long number, const long *arguments)
{
    return arch_syscall(number, arguments[0], arguments[1], arguments[2], arguments[3],
                        arguments[4], arguments[5]);
}

#pragma GCC visibility pop

#endif
#endif
