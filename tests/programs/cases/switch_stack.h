/* A coroutine switch that no library sees. A suspended stack is named by its stack pointer. */
#ifndef SWITCH_STACK_H
#define SWITCH_STACK_H

#include "case.h"

void switch_stack(void **suspended, void *resumed);

__asm__(".pushsection .text\n"
        ".globl switch_stack\n"
        ".type switch_stack, @function\n"
        "switch_stack:\n"
        "    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "    mov %rsp, (%rdi)\n"
        "    mov %rsi, %rsp\n"
        "    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "    ret\n"
        ".size switch_stack, . - switch_stack\n"
        ".popsection\n");

struct stack {
    void *words[8192];
} __attribute__((aligned(16)));

HELPER char *stack_top(struct stack *stack)
{
    return (char *)(stack + 1);
}

/* Lays out six saved registers, the body's address and a null return address: it must not return.
 */
HELPER void *prepare_stack(struct stack *stack, void (*body)(void))
{
    void **frame = (void **)stack_top(stack) - 8;

    memset(frame, 0, 8 * sizeof *frame);
    frame[6] = (void *)body;
    return frame;
}

#endif
