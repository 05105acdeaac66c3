/* For an architecture on which the recorder cannot enter a running process. */
#include "arch/contract/tool/threads.h"

const struct arch_threads arch_threads = {.is_supported = false};

size_t arch_resume_frame(const struct thread_registers *registers, uint64_t signal_mask,
                         uint64_t *frame)
{
    (void)registers;
    *frame = signal_mask;
    return 1;
}

void arch_enter_function(struct thread_registers *registers, uint64_t function, uint64_t stack_top)
{
    (void)registers, (void)function, (void)stack_top;
}

bool arch_read_signal_frame(const uint8_t *bytes, uint64_t address, struct signal_frame *frame)
{
    (void)bytes, (void)address, (void)frame;
    return false;
}
