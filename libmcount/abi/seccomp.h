/* Runs a filter on a system call's number alone. Its jumps go forward, so one pass does it. */
#ifndef FTR_LIBMCOUNT_ABI_SECCOMP_H
#define FTR_LIBMCOUNT_ABI_SECCOMP_H

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

#include "cpu.h"

/* The runtime does without the others, at the price of a name or some speed. */
#define NEEDED_SYSTEM_CALLS                                                                        \
    SYS_rt_sigprocmask, SYS_futex, SYS_gettid, SYS_getpid, SYS_mmap, SYS_mprotect, SYS_mremap

enum seccomp_outcome { MAY_ALLOW = 1, MAY_FAIL = 2, MAY_HARM = 4 };

/* Of the accumulator before an instruction. Nothing is known of any other register. */
struct accumulator {
    enum { UNREACHED, KNOWN, UNKNOWN } kind;
    uint32_t value;
};

struct filter_run {
    const struct sock_fprog *filter;
    struct accumulator *states;
    unsigned outcomes;
};

static inline void reach(struct filter_run *run, uint64_t place, struct accumulator state)
{
    struct accumulator *old = &run->states[place < run->filter->len ? place : 0];

    if (place >= run->filter->len)
        run->outcomes |= MAY_HARM;
    else if (old->kind == UNREACHED)
        *old = state;
    else if (state.kind == UNKNOWN || state.value != old->value)
        old->kind = UNKNOWN;
}

static inline enum seccomp_outcome outcome_of(uint32_t action)
{
    switch (action & SECCOMP_RET_ACTION_FULL) {
    case SECCOMP_RET_ALLOW:
    case SECCOMP_RET_LOG:
        return MAY_ALLOW;
    case SECCOMP_RET_ERRNO:
        /* With 0, the call would seem to have worked. */
        return action & SECCOMP_RET_DATA ? MAY_FAIL : MAY_HARM;
    default:
        return MAY_HARM;
    }
}

static inline bool holds(const struct sock_filter *jump, uint32_t value)
{
    switch (BPF_OP(jump->code)) {
    case BPF_JEQ:
        return value == jump->k;
    case BPF_JGT:
        return value > jump->k;
    case BPF_JGE:
        return value >= jump->k;
    default:
        return value & jump->k;
    }
}

static inline struct accumulator after(const struct sock_filter *step, struct accumulator state,
                                       uint32_t number)
{
    switch (step->code) {
    case BPF_LD | BPF_W | BPF_ABS:
        if (step->k == offsetof(struct seccomp_data, nr))
            return (struct accumulator){KNOWN, number};
        if (step->k == offsetof(struct seccomp_data, arch))
            return (struct accumulator){KNOWN, ARCH_AUDIT};
        return (struct accumulator){UNKNOWN, 0};
    case BPF_ALU | BPF_AND | BPF_K:
        return (struct accumulator){state.kind, state.value & step->k};
    case BPF_ST:
    case BPF_STX:
    case BPF_MISC | BPF_TAX:
        return state;
    default:
        return (struct accumulator){UNKNOWN, 0};
    }
}

static inline void take_step(struct filter_run *run, uint32_t place, uint32_t number)
{
    const struct sock_filter *step = &run->filter->filter[place];
    struct accumulator state = run->states[place];
    bool is_decided = state.kind == KNOWN && BPF_SRC(step->code) == BPF_K;

    if (BPF_CLASS(step->code) == BPF_RET) {
        run->outcomes |= BPF_RVAL(step->code) == BPF_K ? outcome_of(step->k) : MAY_HARM;
    } else if (BPF_CLASS(step->code) != BPF_JMP) {
        reach(run, place + 1, after(step, state, number));
    } else if (BPF_OP(step->code) == BPF_JA) {
        reach(run, place + UINT64_C(1) + step->k, state);
    } else {
        if (!is_decided || holds(step, state.value))
            reach(run, place + 1 + step->jt, state);
        if (!is_decided || !holds(step, state.value))
            reach(run, place + 1 + step->jf, state);
    }
}

/* What it may do, whatever the arguments. `states` has room for one for each instruction. */
static inline unsigned seccomp_outcomes(const struct sock_fprog *filter, uint32_t number,
                                        struct accumulator *states)
{
    struct filter_run run = {filter, states, 0};

    for (uint32_t place = 0; place < filter->len; place++)
        states[place] = (struct accumulator){place ? UNREACHED : KNOWN, 0};
    for (uint32_t place = 0; place < filter->len; place++)
        if (states[place].kind != UNREACHED)
            take_step(&run, place, number);
    return run.outcomes;
}

#endif
