/*
 * Keeps the runtime within a program's seccomp filters. A filter is read before it is installed,
 * and from then on the runtime makes no system call that it might refuse. If recording needs one of
 * those, the process's tracing ends there.
 */
#include <sys/prctl.h>

#include "libmcount/abi/seccomp.h"
#include "libmcount/wrap/wrap.h"

enum { WORDS = SYSTEM_CALL_LIMIT / 64, DENY_WRITE_EXECUTE = 65 /* PR_SET_MDWE */ };

static bool may_harm;

/* Every use of SYSCALL leaves its number here. */
extern const uint16_t __start_ftr_system_calls[] __attribute__((visibility("hidden")));
extern const uint16_t __stop_ftr_system_calls[] __attribute__((visibility("hidden")));

static bool can_record(const uint64_t *forbidden)
{
    static const uint16_t needed[] = {NEEDED_SYSTEM_CALLS};

    for (size_t i = 0; i < sizeof needed / sizeof *needed; i++)
        if (has_system_call(forbidden, needed[i]))
            return false;
    return runtime.settings.use_counter || !has_system_call(forbidden, SYS_clock_gettime);
}

static void end_tracing(enum untraced_cause cause)
{
    if (runtime.phase != PHASE_RECORDING)
        return;
    listener_enter_sandbox();
    control_switch(false);
    note_untraced(cause, runtime.program);
    control_finish_process();
    runtime.has_ended_in_sandbox = true;
    runtime_detach();
}

static bool is_readable(const void *start, size_t size)
{
    for (size_t offset = 0; offset < size; offset += ARCH_PAGE_SIZE)
        if (!arch_is_readable((uintptr_t)start + offset))
            return false;
    return arch_is_readable((uintptr_t)start + size - 1);
}

/* Libraries ask what the kernel supports by giving it a filter that it must refuse. */
static bool can_be_installed(const struct sock_fprog *filter)
{
    return is_readable(filter, sizeof *filter) && filter->len && filter->len <= BPF_MAXINSNS &&
           is_readable(filter->filter, filter->len * sizeof *filter->filter);
}

static void find_forbidden(const struct sock_fprog *filter, uint64_t *forbidden)
{
    size_t size = filter ? filter->len * sizeof(struct accumulator) : 0;
    struct accumulator *states = filter ? map_private(size) : NULL;
    uint64_t seen[WORDS] = {0};

    for (const uint16_t *each = __start_ftr_system_calls; each < __stop_ftr_system_calls; each++) {
        uint64_t bit = UINT64_C(1) << *each % 64;
        unsigned outcomes;

        if (has_system_call(seen, *each))
            continue;
        seen[*each / 64] |= bit;
        outcomes = states ? seccomp_outcomes(filter, *each, states) : MAY_HARM;
        /* The pool tells a new image not to peek. */
        may_harm |= outcomes & MAY_HARM && *each != SYS_process_vm_readv;
        if (outcomes & MAY_HARM || !(outcomes & MAY_ALLOW))
            forbidden[*each / 64] |= bit;
    }
    if (states)
        pages_unmap((uintptr_t)states, size);
}

/* Null stands for a filter that forbids everything. */
static void enter(const struct sock_fprog *filter)
{
    bool may_wait = !has_system_call(forbidden_calls, SYS_futex);
    uint64_t forbidden[WORDS] = {0};

    /* After the end of tracing, even a look at the filter might take a forbidden call. */
    if (runtime.phase != PHASE_RECORDING)
        filter = NULL;
    if (filter && !can_be_installed(filter))
        return;
    forbid_peeking();
    listener_enter_sandbox();
    control_leave_idle();
    find_forbidden(filter, forbidden);
    /* Before the calls are forbidden, since ending the trace takes some of them. */
    if (!can_record(forbidden))
        end_tracing(UNTRACED_ENTERED_SANDBOX);
    for (int i = 0; i < WORDS; i++)
        __atomic_or_fetch(&forbidden_calls[i], forbidden[i], __ATOMIC_SEQ_CST);
    /* The filter may be for every thread, and another may be about to make such a call. */
    if (may_wait)
        guards_wait_by_futex();
}

void sandbox_before_call(long number, const long *arguments)
{
    const struct sock_fprog *filter = (const void *)arguments[2];
    int first = arguments[0], second = arguments[1];
    bool is_prctl = number == SYS_prctl, sets_mode = is_prctl && first == PR_SET_SECCOMP;

    if (is_prctl ? sets_mode && second == SECCOMP_MODE_STRICT
                 : first == SECCOMP_SET_MODE_STRICT && !second && !filter)
        enter(NULL);
    else if (filter && (is_prctl ? sets_mode && second == SECCOMP_MODE_FILTER
                                 : first == SECCOMP_SET_MODE_FILTER))
        enter(filter);
    else if (is_prctl && first == PR_SET_TSC && second == PR_TSC_SIGSEGV &&
             runtime.settings.use_counter)
        end_tracing(UNTRACED_NO_COUNTER);
    else if (is_prctl && first == DENY_WRITE_EXECUTE)
        control_leave_idle();
}

static long on_inline_call(long number, const long *arguments)
{
    sandbox_before_call(number, arguments);
    return make_call(number, arguments);
}

void sandbox_watch(const struct extent *program, const struct system_calls *calls)
{
    if (calls->effects ||
        (calls->count && !extent_divert(program, calls, on_inline_call, on_inline_call)))
        end_tracing(UNTRACED_UNSEEN_FILTER);
}

bool sandbox_rules_out_start(void)
{
    return may_harm || runtime.has_ended_in_sandbox ||
           has_system_call(forbidden_calls, SYS_socket) ||
           has_system_call(forbidden_calls, SYS_connect) ||
           has_system_call(forbidden_calls, SYS_recvmsg);
}
