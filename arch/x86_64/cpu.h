/* What C code needs of x86-64: the counter, system calls and the layout of saved contexts. */
#ifndef FTR_ARCH_CPU_H
#define FTR_ARCH_CPU_H

#include <elf.h>
#include <linux/audit.h>
#include <setjmp.h>
#include <stdint.h>
#include <ucontext.h>

#define ARCH_ELF_MACHINE EM_X86_64
#define ARCH_RELOCATION(kind) R_X86_64_##kind
#define ARCH_TLS_RELOCATION R_X86_64_TPOFF64
/* Whether the address slot of a symbol with no type counts as an import that may be called. */
#define ARCH_CALLS_UNTYPED_SLOTS 1
#define ARCH_AUDIT AUDIT_ARCH_X86_64
#define ARCH_PAGE_SIZE 4096
#define ARCH_LARGEST_PAGE ARCH_PAGE_SIZE
/* The kernel offers this clock source only while it trusts the counter. */
#define ARCH_COUNTER_CLOCKSOURCE "tsc"
/* Whether arch_copy_directly can succeed. */
#define ARCH_READS_DIRECTLY 1
/* In a struct wrapped_call. */
#define ARCH_SCRATCH_REGISTERS 9
#define ARCH_RESULT_REGISTER 6
#define ARCH_JUMP_REACH INT32_MAX
/* glibc's thread descriptor starts at the thread pointer, and static TLS lies below it. */
#define ARCH_DESCRIPTOR_OFFSET 0
#define ARCH_TLS_ABOVE_DESCRIPTOR 0

/* A thread that is running the code sees all or none of one store within a cache line. */
#define ARCH_CODE_LINE 64
typedef unsigned char code_unit_t;

/* One instruction, so no signal handler's increment is lost. Other threads only read it. */
/* NOLINTNEXTLINE(readability-non-const-parameter) */
static inline void arch_increment(uint64_t *count)
{
    __asm__ volatile("incq %0" : "+m"(*count));
}

static inline uint64_t arch_ticks(void)
{
    return __builtin_ia32_rdtsc();
}

/* No later reading of the counter is made before the instructions so far are done. */
static inline void arch_order_ticks(void)
{
    __asm__ volatile("lfence" ::: "memory");
}

/* Of a word that has a return address. */
static inline uintptr_t arch_plain_address(uintptr_t word)
{
    return word;
}

/* Leaves errno and the vector registers alone. A failure is a negative error number. */
static inline long arch_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;

    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

/* A program that single-steps itself would be killed by a trap while SIGTRAP is blocked. */
static inline uint64_t arch_pause_stepping(void)
{
    const uint64_t trap_flag = 0x100;
    uint64_t flags = __builtin_ia32_readeflags_u64();

    if (flags & trap_flag)
        __builtin_ia32_writeeflags_u64(flags & ~trap_flag);
    return flags & trap_flag;
}

static inline void arch_resume_stepping(uint64_t paused)
{
    if (paused)
        __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | paused);
}

/* As they were when a hook was called, in the order of DWARF's numbers. */
struct arch_registers {
    uint64_t rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8, r9, r10, r11, r12, r13, r14, r15;
};

/* The first two arguments of a hook of -finstrument-functions. */
static inline uintptr_t arch_paired_function(const struct arch_registers *registers)
{
    return registers->rdi;
}

static inline uintptr_t arch_paired_call_site(const struct arch_registers *registers)
{
    return registers->rsi;
}

/* The stack pointer of the function that has called a hook. */
static inline uintptr_t arch_hooked_stack(const struct arch_registers *registers)
{
    return registers->rsp;
}

/* Every register that libc may change and a hook does not save: x87, SSE, AVX and AVX-512. */
struct arch_vectors {
    _Alignas(64) unsigned char area[4096];
    int extended;
};

#pragma GCC visibility push(hidden)
void arch_save_vectors(struct arch_vectors *vectors);
void arch_restore_vectors(const struct arch_vectors *vectors);
#pragma GCC visibility pop

/* glibc keeps the addresses in a jump buffer rotated and xored with the pointer guard. */
static inline uintptr_t unmangle(uintptr_t mangled)
{
    uintptr_t guard;

    __asm__("mov %%fs:0x30, %0" : "=r"(guard));
    return (mangled >> 17 | mangled << 47) ^ guard;
}

static inline uintptr_t arch_jump_stack(const struct __jmp_buf_tag *buffer)
{
    return unmangle(buffer->__jmpbuf[6]);
}

static inline uintptr_t arch_jump_target(const struct __jmp_buf_tag *buffer)
{
    return unmangle(buffer->__jmpbuf[7]);
}

static inline uintptr_t arch_context_stack(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_RSP];
}

/* Of a frame that an unwinder has found, perhaps by way of a stub. */
static inline void *arch_return_address(void *found)
{
    return found;
}

/* Makes the function that has called an entry hook return to `stub`. */
static inline void arch_divert_return(const struct arch_registers *registers, uintptr_t *slot,
                                      uintptr_t stub)
{
    (void)registers;
    *slot = stub;
}

/* Moves what a number in a patch set points at. */
static inline uint64_t arch_fix_up(uint64_t stored, unsigned size, uint64_t distance)
{
    (void)size;
    return stored + distance;
}

#endif
