/* The layouts that this folder's assembly and C share. */
#ifndef FTR_ARCH_X86_64_LAYOUTS_H
#define FTR_ARCH_X86_64_LAYOUTS_H

/*
 * The SITE_SIZE bytes of a stub end with the primer of the next one:
 *
 *      0  call ftr_stub_exit
 *      5  jmp *caller(%rip)
 *     15  notb (%rsp)          arch_paired_frame would take this copy for the return address
 *     18  lea 16(%rsp), %rsp
 *     23  jmp *-8(%rsp)
 *     27  call 15
 *
 * An entry hook jumps to that last call in place of its `ret`. The processor then expects the next
 * return to go to the stub, as that of a function which calls nothing will.
 */
#define STUB_CALL_SIZE 5
#define STUB_JUMP_END 11
#define PRIMER_START 15
#define PRIMER_POP 18
#define PRIMER_CALL 27

/* Where the personality routine's address is in ftr_unwind_table. */
#define UNWIND_PERSONALITY (UNWIND_HEADER_SIZE + 18)

/* The kernel wants glibc's signature just before the place where a restarted sequence goes on. */
#define RSEQ_SIGNATURE 0x53053053

/* The recorder's core has the chunk's lines, and fetching one back takes several records' time. */
#define PREFETCH_DISTANCE 1024
#define HOOK_RED_ZONE 56 /* what the hooks use of it; this also aligns the stack for a call */

/* The frame of capture.S has the address of each item, and then ten registers. */
#define CAPTURE_REGISTERS (8 * (MAX_COMPILED_STEPS + 1))
#define CAPTURE_FRAME (CAPTURE_REGISTERS + 8 * 10)
#define PART_VALUES_NUMBER 2

/* The kinds of a struct compiled_step. capture.S relies on their order. */
#define STEP_REGISTER 1
#define STEP_OBJECT 2
#define STEP_STACK 3
#define STEP_COUNTED 4
#define STEP_TEXT 5
#define STEP_VECTOR 6
/* Its members. */
#define STEP_INDEX 1
#define STEP_SIZE 2
#define STEP_PLACE 3
#define STEP_POINTER 4
#define STEP_LENGTH 6
#define STEP_OFFSET 6

/* Of struct diversion. */
#define MAX_DIVERSIONS 40
#define DIVERSION_SIZE 32
#define DIVERSION_RESUME 0
#define DIVERSION_NUMBER 8
#define DIVERSION_HANDLER 16

#endif
