/* Runs a filter on a system call's number alone. Its jumps go forward, so one pass does it. */
#include <linux/seccomp.h>

#include "libmcount/wrap/wrap.h"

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

static void reach(struct filter_run *run, uint64_t place, struct accumulator state)
{
    struct accumulator *old = &run->states[place < run->filter->len ? place : 0];

    if (place >= run->filter->len)
        run->outcomes |= MAY_HARM;
    else if (old->kind == UNREACHED)
        *old = state;
    else if (state.kind == UNKNOWN || state.value != old->value)
        old->kind = UNKNOWN;
}

static enum seccomp_outcome outcome_of(uint32_t action)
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

static bool holds(const struct sock_filter *jump, uint32_t value)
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

static struct accumulator after(const struct sock_filter *step, struct accumulator state,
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

static void take_step(struct filter_run *run, uint32_t place, uint32_t number)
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

unsigned seccomp_outcomes(const struct sock_fprog *filter, uint32_t number)
{
    size_t size = filter->len * sizeof(struct accumulator);
    struct filter_run run = {filter, map_private(size), 0};

    if (!run.states)
        return MAY_HARM;
    run.states[0].kind = KNOWN;
    for (uint32_t place = 0; place < filter->len; place++)
        if (run.states[place].kind != UNREACHED)
            take_step(&run, place, number);
    pages_unmap((uintptr_t)run.states, size);
    return run.outcomes;
}
