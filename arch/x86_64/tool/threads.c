#include "arch/contract/tool/threads.h"

#include <signal.h>
#include <ucontext.h>

#define AT(name) (offsetof(struct user_regs_struct, name) / sizeof(uint64_t))

const struct arch_threads arch_threads = {
    .is_supported = true,
    .program_counter = AT(rip),
    .stack_pointer = AT(rsp),
    .thread_pointer = AT(fs_base),
    .flags = AT(eflags),
    .call = AT(orig_rax),
    .result = AT(rax),
    .arguments = {AT(rdi), AT(rsi), AT(rdx), AT(r10), AT(r8), AT(r9)},
    .by_dwarf_number = {AT(rax), AT(rdx), AT(rcx), AT(rbx), AT(rsi), AT(rdi), AT(rbp), AT(rsp),
                        AT(r8), AT(r9), AT(r10), AT(r11), AT(r12), AT(r13), AT(r14), AT(r15),
                        AT(rip)},
    .call_size = 2,
    .call_instruction = {0x0f, 0x05},
    .red_zone = 128,
    /* __glibc_unused2, which glibc keeps only because sanitizers count on the header's size. */
    .spare_tls = 128,
    .spare_tls_size = 512,
    /* The user's code and stack segments. */
    .context_mark = 0x002b000000000033,
    .context_stack = (REG_CSGSFS - REG_RSP) * sizeof(greg_t),
};

/* In the order in which injected.S pops them. */
size_t arch_resume_frame(const struct thread_registers *registers, uint64_t signal_mask,
                         uint64_t *frame)
{
    static const uint8_t saved[] = {AT(r11), AT(rcx), AT(r9),  AT(r8),     AT(r10), AT(rdx),
                                    AT(rsi), AT(rdi), AT(rax), AT(eflags), AT(rip)};

    frame[0] = signal_mask;
    for (size_t i = 0; i < COUNT_OF(saved); i++)
        frame[1 + i] = registers->words[saved[i]];
    return 1 + COUNT_OF(saved);
}

void arch_enter_function(struct thread_registers *registers, uint64_t function, uint64_t stack_top)
{
    registers->words[AT(rip)] = function;
    registers->words[AT(rsp)] = stack_top / 16 * 16 - sizeof function;
}

/* It is a ucontext_t, with the user's code segment and a pointer to the vectors just above it. */
bool arch_read_signal_frame(const uint8_t *bytes, uint64_t address, struct signal_frame *frame)
{
    const uint64_t user_code = 0x33, nearest = SIGNAL_FRAME_SIZE + sizeof(siginfo_t), slack = 128;
    const size_t context_at = offsetof(ucontext_t, uc_mcontext);
    mcontext_t context;
    uint64_t vectors;

    memcpy(&vectors, bytes + context_at + offsetof(mcontext_t, fpregs), sizeof vectors);
    if (vectors - address - nearest > slack)
        return false;
    memcpy(&context, bytes + context_at, sizeof context);
    *frame = (struct signal_frame){context_at + REG_RIP * sizeof(greg_t), context.gregs[REG_RIP],
                                   context.gregs[REG_RSP], 0};
    memcpy(&frame->signal_mask, bytes + offsetof(ucontext_t, uc_sigmask), sizeof(uint64_t));
    return (uint16_t)context.gregs[REG_CSGSFS] == user_code;
}
