/* Takes the place of the cases' own switch_stack.h. */
#ifndef SWITCH_STACK_H
#define SWITCH_STACK_H

#include "case.h"

void switch_stack(void **suspended, void *resumed);

/* It returns by x16, so that a new body finds a null return address. */
__asm__(".pushsection .text\n"
        ".globl switch_stack\n"
        ".type switch_stack, %function\n"
        "switch_stack:\n"
        "    stp x29, x30, [sp, #-96]!\n"
        "    stp x19, x20, [sp, #16]; stp x21, x22, [sp, #32]; stp x23, x24, [sp, #48]\n"
        "    stp x25, x26, [sp, #64]; stp x27, x28, [sp, #80]\n"
        "    mov x2, sp; str x2, [x0]; mov sp, x1\n"
        "    ldp x19, x20, [sp, #16]; ldp x21, x22, [sp, #32]; ldp x23, x24, [sp, #48]\n"
        "    ldp x25, x26, [sp, #64]; ldp x27, x28, [sp, #80]\n"
        "    ldp x29, x16, [sp], #96\n"
        "    mov x30, #0\n"
        "    ret x16\n"
        ".size switch_stack, . - switch_stack\n"
        ".popsection\n");

struct stack {
    _Alignas(16) void *words[8192];
};

HELPER char *stack_top(struct stack *stack)
{
    return (char *)(stack + 1);
}

HELPER void *prepare_stack(struct stack *stack, void (*body)(void))
{
    void **saved = memset((void **)stack_top(stack) - 12, 0, 12 * sizeof *saved);

    saved[1] = (void *)body;
    return saved;
}

#endif
