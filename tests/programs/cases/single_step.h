/* x86's trap flag, which raises SIGTRAP after every instruction. */
#ifndef SINGLE_STEP_H
#define SINGLE_STEP_H

/* In assembly, so that its unwind table is right at each instruction. */
void toggle_single_step(void);
__asm__(".pushsection .text\n"
        "toggle_single_step:\n"
        ".cfi_startproc\n"
        "pushfq\n"
        ".cfi_adjust_cfa_offset 8\n"
        "xorq $0x100, (%rsp)\n"
        "popfq\n"
        ".cfi_adjust_cfa_offset -8\n"
        "ret\n"
        ".cfi_endproc\n"
        ".popsection");

#endif
