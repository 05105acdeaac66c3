#include "cmd/record/inject/remote_call.h"

#include <elf.h>
#include <linux/rseq.h>
#include <sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "cmd/record/inject/blocked_calls.h"

enum { SYSTEM_CALL_STOP = SIGTRAP | 0x80 };

/* One in a system call is in no restartable sequence, and is the least likely to be missed. */
struct stopped_thread *remote_caller_choose(struct pause *pause)
{
    struct stopped_thread *found = NULL;

    array_for_each(thread, &pause->threads)
        if (thread->state == STOP_PLAIN &&
            (!found || will_restart(&thread->registers) > will_restart(&found->registers)))
            found = thread;
    return found;
}

/* The kernel would do this on the thread's way back, but forgets it once the thread has moved. */
static void abort_sequence(const struct remote *remote, struct stopped_thread *thread)
{
    uint64_t *place = &REGISTER(thread->registers, program_counter), address = 0;
    struct __ptrace_rseq_configuration area = {0};
    struct rseq_cs sequence;

    if (ptrace(PTRACE_GET_RSEQ_CONFIGURATION, thread->tid, sizeof area, &area) > 0 &&
        area.rseq_abi_pointer &&
        remote_read(remote, area.rseq_abi_pointer + offsetof(struct rseq, rseq_cs), &address,
                    sizeof address) &&
        address && remote_read(remote, address, &sequence, sizeof sequence) &&
        *place - sequence.start_ip < sequence.post_commit_offset)
        *place = sequence.abort_ip;
}

/* Gives the stack pointer with which the call code goes on as `registers` say; or 0. */
static uint64_t write_resume_frame(pid_t tid, const struct thread_registers *registers,
                                   uint64_t signal_mask)
{
    uint64_t frame[LARGEST_RESUME_FRAME];
    size_t size = arch_resume_frame(registers, signal_mask, frame) * sizeof *frame;
    uint64_t place = REGISTER(*registers, stack_pointer) - arch_threads.red_zone - size;

    return remote_write_stack(tid, place, frame, size) ? place : 0;
}

static void set_signal_mask(pid_t tid, uint64_t mask)
{
    ptrace(PTRACE_SETSIGMASK, tid, sizeof mask, &mask);
}

bool remote_caller_start(struct remote_caller *caller, const struct remote *remote,
                         struct stopped_thread *thread, uint64_t code)
{
    struct thread_registers resumed, *calling = &caller->calling.registers;

    abort_sequence(remote, thread);
    *caller = (struct remote_caller){thread, code, .calling = *thread};
    resumed = thread->registers;
    if (will_restart(&resumed)) {
        REGISTER(resumed, program_counter) -= arch_threads.call_size;
        REGISTER(resumed, result) = REGISTER(resumed, result) == (uint64_t)-ERESTART_RESTARTBLOCK
                                        ? SYS_restart_syscall
                                        : REGISTER(resumed, call);
    }
    if (ptrace(PTRACE_GETSIGMASK, thread->tid, sizeof caller->signal_mask, &caller->signal_mask))
        return false;
    REGISTER(*calling, stack_pointer) =
        write_resume_frame(thread->tid, &resumed, caller->signal_mask);
    REGISTER(*calling, program_counter) = code + arch_threads.call_size;
    REGISTER(*calling, call) = -1;
    REGISTER(*calling, flags) = 0;
    if (!REGISTER(*calling, stack_pointer) || !thread_store_registers(&caller->calling))
        return false;
    /* Only now that the thread would undo this by itself. */
    set_signal_mask(thread->tid, UINT64_MAX);
    return true;
}

/* A stop of the whole process, or its end, makes a stop of its own in between. */
static bool run_to_call_stop(struct remote_caller *caller)
{
    pid_t tid = caller->thread->tid;
    int status;

    do
        status = ptrace(PTRACE_SYSCALL, tid, NULL, NULL) ? -1 : thread_await_stop(tid);
    while (status >> 8 == PTRACE_EVENT_STOP);
    caller->is_interrupted = status != SYSTEM_CALL_STOP;
    return !caller->is_interrupted;
}

long remote_call_with(struct remote_caller *caller, long number, const uint64_t *arguments)
{
    struct stopped_thread *calling = &caller->calling;
    struct thread_registers after;

    REGISTER(calling->registers, program_counter) = caller->code;
    REGISTER(calling->registers, result) = number;
    for (int i = 0; i < CALL_ARGUMENTS; i++)
        REGISTER(calling->registers, arguments[i]) = arguments[i];
    /* It stops at the call's start, and at its end. */
    if (caller->is_interrupted || !thread_store_registers(calling) || !run_to_call_stop(caller) ||
        !run_to_call_stop(caller) ||
        ptrace(PTRACE_GETREGSET, calling->tid, NT_PRSTATUS, &(struct iovec){&after, sizeof after}))
        return -EINTR;
    return will_restart(&after) ? -EINTR : (long)REGISTER(after, result);
}

long remote_start_thread(struct remote_caller *caller, uint64_t function, uint64_t argument,
                         uint64_t stack_top, uint64_t thread_pointer)
{
    const uint64_t flags = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
                           CLONE_SYSVSEM | CLONE_SETTLS;
    struct thread_registers first = {0};
    uint64_t stack;

    arch_enter_function(&first, function, stack_top);
    REGISTER(first, arguments[0]) = argument;
    stack = write_resume_frame(caller->thread->tid, &first, UINT64_MAX);
    return stack ? remote_call(caller, clone, flags, stack, 0, 0, thread_pointer) : -EINTR;
}

/* The kernel restarts a call only from the kind of stop that the thread was in at first. */
void remote_caller_finish(struct remote_caller *caller)
{
    pid_t tid = caller->thread->tid;

    if (!caller->is_interrupted && ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) == 0 &&
        ptrace(PTRACE_CONT, tid, NULL, NULL) == 0)
        thread_await_stop(tid);
    set_signal_mask(tid, caller->signal_mask);
    thread_store_registers(caller->thread);
}
