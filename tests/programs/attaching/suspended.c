/*
 * A signal handler suspends a coroutine without libc's help, at a place that is awkward for ftr.
 * The program prints "ready", and resumes the coroutine when a line comes.
 */
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#include "case.h"

enum { STACK_SIZE = 1 << 16 };

extern char __executable_start[], etext[];
/* It loops in the bytes that a patch replaces. */
void spin_until(volatile bool *flag);
void switch_stack(void **from, void *to);

__asm__(".text\n"
        ".type spin_until, @function\n"
        "spin_until: .cfi_startproc\n"
        "    nop\n"
        "1:  cmpb $0, (%rdi)\n"
        "    je 1b\n"
        "    ret\n"
        ".cfi_endproc; .size spin_until, . - spin_until\n"
        "switch_stack:\n"
        "    .irp name, rbx, rbp, r12, r13, r14, r15; push %\\name; .endr\n"
        "    mov %rsp, (%rdi)\n"
        "    mov %rsi, %rsp\n"
        "    .irp name, r15, r14, r13, r12, rbp, rbx; pop %\\name; .endr\n"
        "    ret");

COUNTED(counted)

static void *scheduler, *coroutine, *stack[STACK_SIZE / sizeof(void *)];
static volatile bool is_over;
static bool waits_for_hooks, copies_registers;
static gregset_t copied;

static void await_line(void)
{
    char byte;

    CHECK(puts("ready") >= 0 && fflush(stdout) == 0 && read(STDIN_FILENO, &byte, 1) == 1);
}

static void run(void)
{
    while (waits_for_hooks && !is_over)
        call_times(counted, 1000);
    spin_until(&is_over);
    switch_stack(&coroutine, scheduler);
}

static void go_to_scheduler(void)
{
    switch_stack(&coroutine, scheduler);
    raise(SIGALRM);
}

static bool is_awkward(const char *place)
{
    /* Only a trampoline is outside the program's code and yet near it. */
    if (waits_for_hooks)
        return (place < __executable_start || place >= etext) && labs(place - etext) < INT_MAX;
    return place == (char *)spin_until + 1 || place == (char *)spin_until + 4;
}

static void on_timer(int number, siginfo_t *details, void *context)
{
    static _Alignas(16) char spare[STACK_SIZE];
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

    (void)number;
    if (details->si_code == SI_TKILL) {
        memcpy(registers, copied, sizeof copied);
    } else if (is_over || !is_awkward((char *)registers[REG_RIP])) {
        return;
    } else if (copies_registers) {
        ualarm(0, 0);
        memcpy(copied, registers, sizeof copied);
        registers[REG_RIP] = (greg_t)go_to_scheduler;
        registers[REG_RSP] = (greg_t)(spare + sizeof spare - sizeof(void *));
    } else {
        switch_stack(&coroutine, scheduler);
    }
}

int main(int argc, char **argv)
{
    const struct sigaction action = {.sa_sigaction = on_timer, .sa_flags = SA_SIGINFO};
    bool is_within_stack = argc == 2 && strcmp(argv[1], "within_the_stack") == 0;
    void **top = is_within_stack ? (void **)__builtin_frame_address(0) - STACK_SIZE
                                 : stack + sizeof stack / sizeof *stack;

    CHECK(argc == 2 && sigaction(SIGALRM, &action, NULL) == 0);
    copies_registers = strcmp(argv[1], "by_copying") == 0;
    waits_for_hooks = strcmp(argv[1], "in_the_hooks") == 0;
    if (waits_for_hooks)
        await_line();
    top[-2] = run;
    ualarm(1000, 1000);
    switch_stack(&scheduler, top - 8);
    /* Otherwise only the saved context tells of the coroutine. */
    if (!is_within_stack)
        ualarm(0, 0);
    await_line();
    is_over = true;
    switch_stack(&scheduler, coroutine);
    puts("done");
    return 0;
}
