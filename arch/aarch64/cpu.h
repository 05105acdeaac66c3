/* What C code needs of AArch64: the counter, system calls and the layout of saved contexts. */
#ifndef FTR_ARCH_CPU_H
#define FTR_ARCH_CPU_H

#include <elf.h>
#include <linux/audit.h>
#include <setjmp.h>
#include <stdint.h>
#include <ucontext.h>

#define ARCH_ELF_MACHINE EM_AARCH64
#define ARCH_RELOCATION(kind) R_AARCH64_##kind
#define ARCH_TLS_RELOCATION R_AARCH64_TLS_TPREL
#define ARCH_CALLS_UNTYPED_SLOTS 0
#define ARCH_AUDIT AUDIT_ARCH_AARCH64
/* The kernel chooses among 4, 16 and 64 KiB. Only the runtime can ask. */
#define ARCH_PAGE_SIZE arch_page_size()
#define ARCH_LARGEST_PAGE 65536
#define ARCH_READS_DIRECTLY 0
/* In a struct wrapped_call. */
#define ARCH_SCRATCH_REGISTERS 18
#define ARCH_RESULT_REGISTER 0
#define ARCH_JUMP_REACH (128 << 20)
#define ARCH_COUNTER_CLOCKSOURCE "arch_sys_counter"
/* glibc's thread descriptor ends at the thread pointer, and static TLS lies above that. */
#define ARCH_DESCRIPTOR_OFFSET (-2048)
#define ARCH_TLS_ABOVE_DESCRIPTOR (1 << 20)

/* As much code as can be changed while threads run it. */
typedef uint32_t code_unit_t;

/* Atomic, so that no signal handler's increment is lost. */
/* NOLINTNEXTLINE(readability-non-const-parameter) */
static inline void arch_increment(uint64_t *count)
{
    __atomic_add_fetch(count, 1, __ATOMIC_RELAXED);
}

static inline uint64_t arch_ticks(void)
{
    uint64_t ticks;

    /* Or the counter could be read ahead of the instructions before it. */
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}

/* arch_ticks sees to that itself. */
static inline void arch_order_ticks(void)
{
}

/* Of a word that has a return address, which may be signed. */
static inline uintptr_t arch_plain_address(uintptr_t word)
{
    return word << 16 >> 16;
}

/* Leaves errno and the vector registers alone. A failure is a negative error number. */
static inline long arch_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = a;
    register long x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d;
    register long x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;

    __asm__ volatile("svc #0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
}

/* A program cannot single-step itself here. */
static inline uint64_t arch_pause_stepping(void)
{
    return 0;
}

static inline void arch_resume_stepping(uint64_t paused)
{
    (void)paused;
}

/* A hook's frame: the registers as they were when it was called. */
struct arch_registers {
    uint64_t x[29];
    uint64_t flags;
    /* Of an entry: where the function keeps its return address, or null; and how it signs it. */
    uintptr_t *return_place;
    uint64_t key;
    uintptr_t *frame_pointer;
    uintptr_t hook_return;
};

struct arch_vectors {
    _Alignas(16) unsigned char registers[32][16];
    uint64_t status;
};

#pragma GCC visibility push(hidden)
uintptr_t arch_page_size(void);
void arch_save_vectors(struct arch_vectors *vectors);
void arch_restore_vectors(const struct arch_vectors *vectors);
uintptr_t arch_jump_stack(const struct __jmp_buf_tag *buffer);

/* The link register is xored with the same guard as the stack pointer. */
static inline uintptr_t arch_jump_target(const struct __jmp_buf_tag *buffer)
{
    return buffer->__jmpbuf[11] ^ buffer->__jmpbuf[13] ^ arch_jump_stack(buffer);
}

/* The first two arguments of a hook of -finstrument-functions. */
static inline uintptr_t arch_paired_function(const struct arch_registers *registers)
{
    return registers->x[0];
}

static inline uintptr_t arch_paired_call_site(const struct arch_registers *registers)
{
    return registers->x[1] << 16 >> 16; /* it may be signed */
}

/* The stack pointer of the function that has called a hook. */
static inline uintptr_t arch_hooked_stack(const struct arch_registers *registers)
{
    return (uintptr_t)(registers + 1);
}

/* Makes the function that has called an entry hook return to `stub`. */
void arch_divert_return(const struct arch_registers *registers, uintptr_t *slot, uintptr_t stub);
#pragma GCC visibility pop

static inline uintptr_t arch_context_stack(const ucontext_t *context)
{
    return context->uc_mcontext.sp;
}

/* Of a frame that an unwinder has found, perhaps by way of a stub, whose table takes 1 off. */
static inline void *arch_return_address(void *found)
{
    return (void *)(((uintptr_t)found + 1) & -(uintptr_t)2);
}

/* Moves what a number in a patch set points at. One of four bytes is a jump, in words. */
static inline uint64_t arch_fix_up(uint64_t stored, unsigned size, uint64_t distance)
{
    const uint64_t field = (1 << 26) - 1;

    return size == 4 ? (stored & ~field) | ((stored + distance / 4) & field) : stored + distance;
}

#endif
