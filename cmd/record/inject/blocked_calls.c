#include "cmd/record/inject/blocked_calls.h"

#include <sched.h>
#include <unistd.h>

#include "arch/contract/tool/kernel.h"
#include "cmd/record/host/timebase.h"
#include "utils/base/text.h"
#include "utils/base/units.h"

enum { NO_TIMEOUT = CALL_ARGUMENTS, SPARE_DESCRIPTORS = 64 };

/* Those that signal(7) says fail with EINTR after a stop, having done nothing. */
static const struct interrupted_call {
    const char *name;
    uint8_t timeout; /* which argument it is */
    bool is_in_ms;   /* else it points to a timespec */
} interrupted_calls[] = {
    {"epoll_wait", 3, true},
    {"epoll_pwait", 3, true},
    {"epoll_pwait2", 3, false},
    {"rt_sigtimedwait", 2, false},
    {"semtimedop", 3, false},
    {"io_getevents", 4, false},
    {"semop", NO_TIMEOUT, false},
    {"io_uring_enter", NO_TIMEOUT, false},
    /* On a socket with a timeout. */
    {"accept", NO_TIMEOUT, false},
    {"accept4", NO_TIMEOUT, false},
    {"connect", NO_TIMEOUT, false},
    {"read", NO_TIMEOUT, false},
    {"readv", NO_TIMEOUT, false},
    {"recvfrom", NO_TIMEOUT, false},
    {"recvmsg", NO_TIMEOUT, false},
    {"recvmmsg", NO_TIMEOUT, false},
    {"write", NO_TIMEOUT, false},
    {"writev", NO_TIMEOUT, false},
    {"sendto", NO_TIMEOUT, false},
    {"sendmsg", NO_TIMEOUT, false},
    {"sendmmsg", NO_TIMEOUT, false},
    {"sendfile", NO_TIMEOUT, false},
    {"splice", NO_TIMEOUT, false},
};

static const struct interrupted_call *interrupted_call_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(interrupted_calls); i++)
        if (same_text(interrupted_calls[i].name, name))
            return &interrupted_calls[i];
    return NULL;
}

const char *name_of_call(const struct stopped_thread *thread)
{
    return arch_system_call_name(REGISTER(thread->registers, call)) ?: "";
}

static bool has_timeout(const struct interrupted_call *call, uint64_t argument)
{
    return call->is_in_ms ? (int)argument > 0 : argument != 0;
}

struct surveying {
    pid_t pid;
    struct survey *survey;
};

static bool is_any(void *context, int number)
{
    (void)context, (void)number;
    return true;
}

static void add_sleep(const struct surveying *self, pid_t tid)
{
    struct timed_sleep sleep = {tid, .file = process_open_scheduling(self->pid, tid)};
    struct thread_status status;

    if (sleep.file + SPARE_DESCRIPTORS < sysconf(_SC_OPEN_MAX) &&
        scheduling_read(sleep.file, &sleep.scheduling) && sleep.scheduling.last_ran_ns &&
        process_read_status(self->pid, tid, &status) && status.state == THREAD_SLEEPING) {
        sleep.cpu = status.cpu;
        array_add(&self->survey->sleeps, sleep);
    } else if (sleep.file >= 0) {
        close(sleep.file);
    }
}

/*
 * The kernel discards an ignored signal only if the thread that it is sent to is not traced, and
 * may otherwise wake any thread for it. So the threads that get signals go last: the first one, and
 * those with children. Before that, those go first whose calls would show such a waking.
 */
static bool survey_thread(void *argument, pid_t tid)
{
    const struct surveying *self = argument;
    const struct interrupted_call *kind = NULL;
    bool gets_signals = tid == self->pid || process_any_child(self->pid, tid, is_any, NULL);
    struct blocked_call call;

    if (process_read_blocked_call(self->pid, tid, &call))
        kind = interrupted_call_named(call.name);
    array_add(&self->survey->order, {(uint64_t)(2 * gets_signals + !kind) << 32 | tid});
    if (kind && kind->timeout != NO_TIMEOUT && has_timeout(kind, call.arguments[kind->timeout]))
        add_sleep(self, tid);
    return false;
}

/* How far CLOCK_MONOTONIC is ahead of that CPU's scheduler clock, at most. */
static bool measure_clock_of(int cpu, int own_file, uint64_t *ahead_ns)
{
    struct scheduling own;
    cpu_set_t only;

    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    /* The yield brings this thread's own time up to date. */
    if (sched_setaffinity(0, sizeof only, &only) || sched_yield() ||
        !scheduling_read(own_file, &own))
        return false;
    *ahead_ns = clock_ns(CLOCK_MONOTONIC) - own.last_ran_ns;
    return true;
}

/*
 * The kernel does not tell how much of a timeout is left, but the call began before the thread last
 * ran. That time is on a clock which leaves out interrupts and steal time, and so errs towards a
 * longer sleep.
 */
static void convert_clocks(struct survey *survey)
{
    cpu_set_t allowed, done;
    int own_file;

    if (!survey->sleeps.count || sched_getaffinity(0, sizeof allowed, &allowed))
        return;
    own_file = process_open_scheduling(getpid(), gettid());
    CPU_ZERO(&done);
    array_for_each(first, &survey->sleeps) {
        uint64_t ahead_ns = 0;
        bool is_known;

        if (CPU_ISSET(first->cpu, &done))
            continue;
        CPU_SET(first->cpu, &done);
        is_known = measure_clock_of(first->cpu, own_file, &ahead_ns);
        array_for_each(sleep, &survey->sleeps)
            if (sleep->cpu == first->cpu)
                sleep->since_ns = is_known ? sleep->scheduling.last_ran_ns + ahead_ns : 0;
    }
    sched_setaffinity(0, sizeof allowed, &allowed);
    close(own_file);
}

void survey_threads(const struct remote *remote, struct survey *survey)
{
    process_any_thread(remote->pid, survey_thread, &(struct surveying){remote->pid, survey});
    array_sort_by(&survey->order, rank_and_id);
    array_sort_by(&survey->sleeps, tid);
    convert_clocks(survey);
}

void survey_free(struct survey *survey)
{
    array_for_each(sleep, &survey->sleeps)
        close(sleep->file);
    array_free(&survey->order);
    array_free(&survey->sleeps);
}

static bool has_only_stopped(const struct timed_sleep *sleep)
{
    struct scheduling now;

    return scheduling_read(sleep->file, &now) && now.switches == sleep->scheduling.switches + 1;
}

static struct timed_sleep *sleep_of(const struct survey *survey, pid_t tid)
{
    struct timed_sleep *found = array_at_or_below(&survey->sleeps, tid, (uint64_t)tid);

    return found && found->tid == (uint64_t)tid ? found : NULL;
}

void sleep_check(const struct survey *survey, pid_t tid)
{
    struct timed_sleep *sleep = sleep_of(survey, tid);
    struct scheduling now;

    if (sleep &&
        (!scheduling_read(sleep->file, &now) || now.last_ran_ns != sleep->scheduling.last_ran_ns))
        sleep->since_ns = 0;
}

/* Code that makes the call by an instruction of its own may count on the register afterwards. */
static bool is_last_use_of_arguments(const struct remote *remote,
                                     const struct stopped_thread *thread)
{
    return REGISTER(thread->registers, program_counter) - remote->libc_start <
           remote->libc_end - remote->libc_start;
}

static void shorten_timeout(const struct remote *remote, struct stopped_thread *thread,
                            const struct interrupted_call *call, uint64_t slept_ns)
{
    uint64_t *argument = &ARGUMENT(thread, call->timeout), left_ns;
    uint64_t place = REGISTER(thread->registers, stack_pointer) - arch_threads.red_zone;
    struct timespec timeout;

    if (call->is_in_ms) {
        *argument = (uint32_t)*argument - MIN(slept_ns / NS_PER_MS, (uint32_t)*argument);
        return;
    }
    if (!remote_read(remote, *argument, &timeout, sizeof timeout) || timeout.tv_sec > UINT32_MAX)
        return;
    left_ns = timeout.tv_sec * NS_PER_S + timeout.tv_nsec;
    left_ns -= MIN(slept_ns, left_ns);
    timeout = (struct timespec){left_ns / NS_PER_S, left_ns % NS_PER_S};
    /* Below a remote call's frame. A signal handler that writes there has ended the call. */
    place -= LARGEST_RESUME_FRAME * sizeof place + sizeof timeout;
    if (remote_write_stack(thread->tid, place, &timeout, sizeof timeout))
        *argument = place;
}

void blocked_call_restart(const struct remote *remote, struct stopped_thread *thread,
                          const struct survey *survey)
{
    /* NTP can make the two clocks differ by half of this. */
    const uint64_t drift = 1000;
    const struct timed_sleep *sleep = sleep_of(survey, thread->tid);
    const struct interrupted_call *call;
    uint64_t now_ns;

    if (!is_in_system_call(&thread->registers) ||
        REGISTER(thread->registers, result) != (uint64_t)-EINTR ||
        !(call = interrupted_call_named(name_of_call(thread))))
        return;
    REGISTER(thread->registers, result) = -ERESTARTNOHAND;
    now_ns = clock_ns(CLOCK_MONOTONIC);
    if (sleep && sleep->since_ns && sleep->since_ns < now_ns && call->timeout != NO_TIMEOUT &&
        has_timeout(call, ARGUMENT(thread, call->timeout)) &&
        is_last_use_of_arguments(remote, thread) && has_only_stopped(sleep))
        shorten_timeout(remote, thread, call, (now_ns - sleep->since_ns) / drift * (drift - 1));
    thread_store_registers(thread);
}

bool is_stream(pid_t tid, int descriptor)
{
    struct stat status;

    return process_stat_descriptor(tid, descriptor, &status) && !S_ISREG(status.st_mode) &&
           !S_ISBLK(status.st_mode);
}

bool blocked_call_may_be_cut_short(pid_t tid, const struct blocked_call *call)
{
    const struct interrupted_call *kind = interrupted_call_named(call->name);

    return kind && (kind->timeout != NO_TIMEOUT || is_stream(tid, call->arguments[0]));
}
