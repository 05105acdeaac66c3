#include "cmd/record/inject/pause.h"

#include <elf.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/record/host/timebase.h"
#include "cmd/record/inject/blocked_calls.h"
#include "utils/base/text.h"
#include "utils/base/units.h"

/* If no thread has stopped for this long, those that are left are looked at. */
#define USUAL_STOP_NS NS_PER_MS
#define LONGEST_VFORK_NS (8 * NS_PER_MS)
#define LONGEST_LOCK_NS NS_PER_S
#define PATIENCE_NS (3 * NS_PER_S)
/* Another ftr's tracer is gone by then, and a debugger is not. */
#define OTHER_TRACER_NS (300 * NS_PER_MS)

enum {
    TRACER_STACK_SIZE = 256 << 10,
    WATCHDOG_S = 5,
    POLL_US = 20,
    POLL_US_FOR_EACH = 3,
    BETWEEN_PARTS_US = 4000,
    FIRST_BACK_OFF_US = 200,
    LONGEST_BACK_OFF_US = 50000,
};

struct attempt {
    struct pause pause;
    pause_work_t *work;
    void *context;
    struct survey survey;
    enum pause_result result;
    int refusal;       /* the error number of a thread that could not be seized */
    pid_t refused;     /* that thread, or 0 */
    size_t next_known; /* most are in the order of a listing, so a search starts here */
    uint64_t start_ns;
};

static bool move_registers(enum __ptrace_request request, const struct stopped_thread *thread)
{
    struct iovec place = {(void *)&thread->registers, sizeof thread->registers};

    return ptrace(request, thread->tid, NT_PRSTATUS, &place) == 0;
}

bool thread_store_registers(const struct stopped_thread *thread)
{
    return move_registers(PTRACE_SETREGSET, thread);
}

/* 0 if there is no news. The first thread's end is for the process's parent to take. */
static int look_for_stop(pid_t tid, bool may_reap, int flags)
{
    siginfo_t news = {0};

    if (waitid(P_PID, tid, &news, WEXITED | WSTOPPED | WNOWAIT | __WALL | flags))
        return -1;
    if (!news.si_pid || news.si_code == CLD_TRAPPED)
        return news.si_status;
    if (may_reap)
        waitpid(tid, NULL, __WALL);
    return -1;
}

int thread_await_stop(pid_t tid)
{
    return look_for_stop(tid, false, 0);
}

enum tracer_kind find_tracer(pid_t pid, pid_t tid, struct error *error)
{
    pid_t tracer = process_read_number(pid, tid, "TracerPid", 10);
    struct thread_status other, own;

    if (!tracer || !process_read_status(tracer, tracer, &other))
        return TRACER_NONE;
    if (process_read_status(getpid(), getpid(), &own) && same_text(other.name, own.name)) {
        error_set(error, "another ftr is pausing it just now; try again when that has left");
        return TRACER_FTR;
    }
    error_set(error, "a debugger or tracer has it (%s, process %d); detach that first", other.name,
              tracer);
    return TRACER_OTHER;
}

static void seize(struct attempt *attempt, pid_t tid)
{
    struct pause *pause = &attempt->pause;
    struct stopped_thread thread = {.tid = tid};
    struct thread_status status;

    if (tid == pause->remote->helper) {
        thread.state = STOP_GONE;
    } else if (ptrace(PTRACE_SEIZE, tid, NULL, PTRACE_O_TRACESYSGOOD)) {
        int failure = errno;

        thread.state = STOP_GONE;
        if (failure != ESRCH && process_read_status(pause->remote->pid, tid, &status) &&
            !strchr("ZX", status.state)) {
            attempt->refusal = failure;
            attempt->refused = tid;
        }
    }
    array_add(&pause->threads, thread);
}

static bool seize_if_new(void *argument, pid_t tid)
{
    struct attempt *attempt = argument;
    const struct pause *pause = &attempt->pause;

    for (size_t i = 0; i < pause->threads.count; i++)
        if (pause->threads.items[attempt->next_known++ % pause->threads.count].tid == tid)
            return false;
    seize(attempt, tid);
    return attempt->refusal;
}

static void collect(struct attempt *attempt, struct stopped_thread *thread)
{
    struct pause *pause = &attempt->pause;
    int status = look_for_stop(thread->tid, thread->tid != pause->remote->pid, WNOHANG);

    if (!status)
        return;
    thread->state = status >> 8 == PTRACE_EVENT_STOP ? STOP_PLAIN : STOP_AT_SIGNAL;
    if (status < 0 || !move_registers(PTRACE_GETREGSET, thread)) {
        thread->state = STOP_GONE;
        return;
    }
    pause->was_stopped |= thread->state == STOP_PLAIN && (uint8_t)status != SIGTRAP;
    blocked_call_restart(pause->remote, thread, &attempt->survey);
}

static void look_at_late_thread(struct attempt *attempt, struct stopped_thread *thread,
                                uint64_t waited_ns)
{
    pid_t pid = attempt->pause.remote->pid;
    struct thread_status status = {0};
    struct blocked_call call;

    if (process_read_status(pid, thread->tid, &status) && status.state == THREAD_ZOMBIE &&
        thread->tid == pid)
        thread->state = STOP_GONE;
    if (status.state != 'D' || !process_read_blocked_call(pid, thread->tid, &call))
        return;
    if (starts_with(call.name, "clone") || same_text(call.name, "vfork")) {
        if (waited_ns < LONGEST_VFORK_NS)
            return;
        attempt->pause.may_have_vfork_child = true;
    }
    if (waited_ns < LONGEST_LOCK_NS && blocked_call_may_be_cut_short(thread->tid, &call))
        return;
    thread->state = STOP_IN_KERNEL;
    REGISTER(thread->registers, call) = -1;
    REGISTER(thread->registers, program_counter) = call.program_counter;
    REGISTER(thread->registers, stack_pointer) = call.stack_pointer;
}

/* Even if the attempt has failed: a thread that is let go too early would get its EINTR. */
static void await_threads(struct attempt *attempt)
{
    uint64_t changed_ns = clock_ns(CLOCK_MONOTONIC);

    for (size_t left = SIZE_MAX, before; left;) {
        uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        bool is_stuck = now_ns - changed_ns > USUAL_STOP_NS;

        before = left;
        left = 0;
        array_for_each(thread, &attempt->pause.threads) {
            if (thread->state == STOP_AWAITED || thread->state == STOP_IN_KERNEL)
                collect(attempt, thread);
            if (thread->state == STOP_AWAITED && is_stuck)
                look_at_late_thread(attempt, thread, now_ns - attempt->start_ns);
            left += thread->state == STOP_AWAITED;
        }
        if (is_stuck || left != before)
            changed_ns = now_ns;
        /* They may need this CPU to get to their stops. */
        if (left)
            usleep(POLL_US + POLL_US_FOR_EACH * left);
    }
}

/* Those that are stopped start no more. A listing would not do, as it can skip one. */
static bool has_unknown_threads(const struct pause *pause)
{
    const struct remote *remote = pause->remote;
    struct stat status = {0};
    size_t known = 0;
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/task", remote->pid);
    stat(path, &status);
    /* After the count, so that one which ends meanwhile leads to another look. */
    array_for_each(thread, &pause->threads)
        known += thread->state != STOP_GONE || tgkill(remote->pid, thread->tid, 0) == 0;
    return status.st_nlink > 2 + known;
}

static void interrupt_from(struct attempt *attempt, size_t first)
{
    struct pause *pause = &attempt->pause;

    for (size_t i = first; i < pause->threads.count; i++) {
        sleep_check(&attempt->survey, pause->threads.items[i].tid);
        if (pause->threads.items[i].state == STOP_AWAITED)
            ptrace(PTRACE_INTERRUPT, pause->threads.items[i].tid, NULL, NULL);
    }
}

/* All are seized before any is stopped, as a signal for a stopped one wakes another. */
static void stop_threads(struct attempt *attempt)
{
    struct pause *pause = &attempt->pause;
    size_t known = 0, kept = 0;

    array_for_each(thread, &attempt->survey.order)
        if (!attempt->refusal)
            seize(attempt, (uint32_t)thread->rank_and_id);
    do {
        if (!attempt->refusal &&
            process_any_thread(pause->remote->pid, seize_if_new, attempt) == ANSWER_UNKNOWN)
            attempt->refusal = errno;
        attempt->start_ns = attempt->start_ns ?: clock_ns(CLOCK_MONOTONIC);
        interrupt_from(attempt, known);
        await_threads(attempt);
        known = pause->threads.count;
    } while (!attempt->refusal && has_unknown_threads(pause));
    array_for_each(thread, &pause->threads)
        if (thread->state != STOP_GONE)
            pause->threads.items[kept++] = *thread;
    pause->threads.count = kept;
}

static void *trace_and_work(void *argument)
{
    struct attempt *attempt = argument;
    struct pause *pause = &attempt->pause;

    prctl(PR_SET_TIMERSLACK, 1);
    survey_threads(pause->remote, &attempt->survey);
    stop_threads(attempt);
    if (!attempt->refusal && (remote_is_gone(pause->remote) || !pause->threads.count)) {
        attempt->result = PAUSE_FAILED;
        pause->remote->is_ending = true;
        error_set(pause->error, "it has ended, or started another program");
    } else if (attempt->refusal) {
        attempt->result = pause->waited_ns < OTHER_TRACER_NS ? PAUSE_AGAIN : PAUSE_FAILED;
        if (find_tracer(pause->remote->pid, attempt->refused, pause->error) == TRACER_NONE)
            error_set(pause->error, "ptrace cannot stop it (%s)", strerror(attempt->refusal));
    } else {
        attempt->result = attempt->work(pause, attempt->context);
    }
    array_for_each(thread, &pause->threads)
        blocked_call_continue_transfer(pause->remote, thread);
    return NULL;
}

static int run_tracer_process(void *attempt)
{
    sigset_t blocked;

    /* Out of reach of what is sent to the recorder's group. The alarm ends a pause that hangs. */
    setpgid(0, 0);
    sigfillset(&blocked);
    sigdelset(&blocked, SIGALRM);
    signal(SIGALRM, SIG_DFL);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    alarm(WATCHDOG_S);
    trace_and_work(attempt);
    return 0;
}

static void run_tracer(struct attempt *attempt, bool as_thread)
{
    static char stack[TRACER_STACK_SIZE];
    struct remote *remote = attempt->pause.remote;
    int policy = sched_getscheduler(0), status;
    struct sched_param priority = {0};
    pthread_t thread;
    pid_t tracer;

    /* Where that is allowed: the threads that the tracer wakes would take its CPU, and this one's.
     */
    sched_getparam(0, &priority);
    sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){MAX(priority.sched_priority, 1)});
    attempt->result = PAUSE_FAILED;
    error_set(attempt->pause.error, "the recorder cannot start a tracer");
    if (as_thread) {
        if (pthread_create(&thread, NULL, trace_and_work, attempt) == 0)
            pthread_join(thread, NULL);
    } else {
        tracer = clone(run_tracer_process, stack + sizeof stack,
                       CLONE_VM | CLONE_VFORK | CLONE_FILES, attempt);
        if (tracer > 0 && waitpid(tracer, &status, __WCLONE) == tracer && status) {
            attempt->result = PAUSE_FAILED;
            error_set(attempt->pause.error, "the recorder's tracer has been killed");
        }
    }
    if (attempt->start_ns)
        remote->longest_pause_ns =
            MAX(remote->longest_pause_ns, clock_ns(CLOCK_MONOTONIC) - attempt->start_ns);
    sched_setscheduler(0, policy, &priority);
    array_free(&attempt->pause.threads);
    survey_free(&attempt->survey);
}

bool pause_process(struct remote *remote, pause_work_t *work, void *context, struct error *error)
{
    uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    unsigned back_off_us = FIRST_BACK_OFF_US;
    bool as_thread = false;

    if (!arch_threads.is_supported)
        return fail(error, "ftr cannot enter a running process on this architecture");
    for (uint64_t waited_ns = 0; waited_ns < PATIENCE_NS;
         waited_ns = clock_ns(CLOCK_MONOTONIC) - start_ns) {
        struct attempt attempt = {
            {remote, .waited_ns = waited_ns, .error = error}, work, .context = context};

        run_tracer(&attempt, as_thread);
        if (attempt.result == PAUSE_GO_ON) {
            usleep(BETWEEN_PARTS_US);
            start_ns = clock_ns(CLOCK_MONOTONIC);
            continue;
        }
        if (attempt.result != PAUSE_AGAIN)
            return attempt.result == PAUSE_DONE;
        as_thread ^= attempt.refusal == EPERM;
        usleep(back_off_us);
        back_off_us = MIN(back_off_us * 3 / 2, LONGEST_BACK_OFF_US);
    }
    return false;
}
