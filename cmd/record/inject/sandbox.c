#include "cmd/record/inject/sandbox.h"

#include <linux/capability.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "arch/contract/tool/kernel.h"
#include "cmd/record/inject/blocked_calls.h"
#include "libmcount/abi/seccomp.h"

#define REMEDY "start it under ftr, or without the filter"
#define IS_STRICT "it is in seccomp's strict mode; start it under ftr"
#define IS_UNREADABLE                                                                              \
    "it has a seccomp filter, which might kill it for ftr's system calls; to read that, ftr must " \
    "run as root, and outside any container or sandbox"

/* Those that a borrowed thread and the helper make whatever the runtime knows of the filter. */
static const uint16_t helper_calls[] = {SYS_mmap, SYS_munmap, SYS_clone, SYS_rt_sigprocmask,
                                        SYS_exit};
static const uint16_t entering_calls[] = {NEEDED_SYSTEM_CALLS, SYS_restart_syscall, SYS_close_range,
                                          SYS_socket,          SYS_connect,         SYS_recvmsg};

struct filter {
    struct sock_filter steps[BPF_MAXINSNS];
    struct accumulator states[BPF_MAXINSNS];
    struct sock_fprog program;
};

struct judge {
    const struct sandbox_check *check;
    struct pause *pause;
    struct filter filter;
    ARRAY(bytes_t) passed; /* threads mostly have the same filters */
    bool is_refused;
};

static unsigned mode_of(pid_t pid, pid_t tid)
{
    return process_read_number(pid, tid, "Seccomp", 10);
}

struct mode_search {
    pid_t pid;
    unsigned found;
};

static bool has_mode(void *argument, pid_t tid)
{
    struct mode_search *search = argument;

    return (search->found = mode_of(search->pid, tid));
}

static unsigned first_mode(pid_t pid)
{
    struct mode_search search = {.pid = pid};

    process_any_thread(pid, has_mode, &search);
    return search.found;
}

bool process_has_seccomp(pid_t pid)
{
    return first_mode(pid);
}

bool sandbox_may_allow(pid_t pid, struct error *error)
{
    unsigned mode = first_mode(pid);
    pid_t self = getpid();

    if (mode == SECCOMP_MODE_STRICT)
        return fail(error, IS_STRICT);
    return !mode ||
           (process_read_number(self, self, "CapEff", 16) >> CAP_SYS_ADMIN & 1 &&
            !mode_of(self, self)) ||
           fail(error, IS_UNREADABLE);
}

/* The first reason is the one that is told. */
#define refuse(judge, ...)                                                                         \
    ((judge)->is_refused = (judge)->is_refused || !fail((judge)->pause->error, __VA_ARGS__))

static unsigned outcomes_of(struct filter *filter, uint16_t number)
{
    return seccomp_outcomes(&filter->program, number, filter->states);
}

static void judge_call(struct judge *judge, uint16_t number, bool is_needed)
{
    unsigned outcomes = outcomes_of(&judge->filter, number);

    if (outcomes & MAY_HARM || (is_needed && !(outcomes & MAY_ALLOW)))
        refuse(judge,
               "its seccomp filter %s the system call %s, which ftr's runtime makes; " REMEDY,
               outcomes & MAY_HARM ? "may kill it for" : "forbids", arch_system_call_name(number));
}

static void judge_runtime(struct judge *judge)
{
    const struct session *session = judge->check->session;

    for (size_t i = 0; i < COUNT_OF(entering_calls); i++)
        judge_call(judge, entering_calls[i], true);
    array_for_each(number, &judge->check->file->system_calls)
        if (*number != SYS_process_vm_readv &&
            (*number != SYS_perf_event_open || session->settings.counters.count))
            judge_call(judge, *number, false);
    if (outcomes_of(&judge->filter, SYS_process_vm_readv) != MAY_ALLOW)
        shared_store(&session->pool->sandboxed, 1);
}

static void judge_filter(struct judge *judge)
{
    size_t size = judge->filter.program.len * sizeof *judge->filter.steps;

    array_for_each(passed, &judge->passed)
        if (passed->count == size && memcmp(passed->items, judge->filter.steps, size) == 0)
            return;
    array_add(&judge->passed, {0});
    bytes_put(array_last(&judge->passed), judge->filter.steps, size);
    for (size_t i = 0; i < COUNT_OF(helper_calls); i++)
        judge_call(judge, helper_calls[i], true);
    if (judge->check->is_entering)
        judge_runtime(judge);
}

/* The kernel would end a timed sleep's pause by restart_syscall. A longer sleep harms less. */
static void restart_from_scratch(struct stopped_thread *thread)
{
    uint64_t *result = &REGISTER(thread->registers, result);

    if (is_in_system_call(&thread->registers) && *result == (uint64_t)-ERESTART_RESTARTBLOCK) {
        *result = -ERESTARTNOHAND;
        thread_store_registers(thread);
    }
}

/* Those are the recorder's own, under which it has launched the program. */
static bool has_only_inherited_filters(const struct judge *judge, pid_t tid)
{
    pid_t launcher = judge->check->session->members.root;

    return launcher && process_read_number(judge->pause->remote->pid, tid, "Seccomp_filters", 10) ==
                           process_read_number(launcher, launcher, "Seccomp_filters", 10);
}

static void judge_thread(struct judge *judge, struct stopped_thread *thread, bool makes_calls)
{
    struct filter *filter = &judge->filter;
    pid_t pid = judge->pause->remote->pid;
    long length, index = 0;

    while ((length = ptrace(PTRACE_SECCOMP_GET_FILTER, thread->tid, index++, filter->steps)) > 0) {
        filter->program = (struct sock_fprog){length, filter->steps};
        if (outcomes_of(filter, SYS_restart_syscall) != MAY_ALLOW)
            restart_from_scratch(thread);
        if (makes_calls)
            judge_filter(judge);
    }
    if (errno == ENOENT || !makes_calls || !mode_of(pid, thread->tid))
        return;
    if (mode_of(pid, thread->tid) == SECCOMP_MODE_STRICT)
        refuse(judge, IS_STRICT);
    else if (thread->state == STOP_IN_KERNEL)
        refuse(judge,
               "the seccomp filter of its thread %d cannot be read while that waits in the "
               "kernel; try again",
               thread->tid);
    else if (!has_only_inherited_filters(judge, thread->tid))
        refuse(judge, IS_UNREADABLE);
}

bool sandbox_allows(const struct sandbox_check *check, struct pause *pause,
                    const struct stopped_thread *caller)
{
    AUTO_FREE struct judge *judge = NULL;

    if (!check->has_filters && !mode_of(pause->remote->pid, caller->tid))
        return true;
    judge = allocate(1, sizeof *judge);
    judge->check = check;
    judge->pause = pause;
    array_for_each(thread, &pause->threads)
        judge_thread(judge, thread, check->is_entering || thread == caller);
    array_for_each(passed, &judge->passed)
        array_free(passed);
    array_free(&judge->passed);
    return !judge->is_refused;
}
