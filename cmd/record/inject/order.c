#include "cmd/record/inject/order.h"

#include <poll.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "cmd/record/host/timebase.h"
#include "cmd/record/inject/hidden_frames.h"
#include "cmd/record/inject/leak_check.h"
#include "cmd/record/inject/running_changes.h"
#include "cmd/record/inject/sandbox.h"
#include "utils/base/text.h"
#include "utils/base/units.h"

/* A helper that needs the recorder waits for as long as planning takes. The others should not. */
#define LEAVING_NS (10 * NS_PER_S)
#define WHILE_STOPPED_NS NS_PER_S

enum { POLL_NS = 100 * 1000 };

static const char *const outcome_texts[HELPER_OUTCOMES] = {
    [HELPER_CUT_SHORT] = "it has ended, or started another program",
    [HELPER_LOADER_BUSY] = "it stays in the middle of loading or unloading a library",
    [HELPER_OTHER_LIBC] = "its C library is not glibc 2.35 or later",
    [HELPER_NEEDS_TLS] = "its thread-local storage is too large",
    [HELPER_NO_RECORDER] = "it cannot reach the recorder, or map the shared memory",
    [HELPER_NO_MEMORY] = "it has too little memory left for the runtime",
    [HELPER_NOT_ALLOWED] = "the system does not let the runtime change its code or its tables",
    [HELPER_NO_COUNTER] = "it has forbidden itself to read the cycle counter",
    [HELPER_OWN_FILTER] = "it can install a seccomp filter in a way that ftr would not see",
};

struct order {
    struct injector *injector;
    struct tracee *tracee;
    enum helper_order kind;
    struct sandbox_check sandbox;
    struct running_changes changes;
    char session[SESSION_NAME_SIZE]; /* that the runtime must be of */
    bool is_overtaken;               /* another recorder has done it, or has come since */
    bool has_hidden_frames;
};

static enum pause_result give_order(struct order *order, struct pause *pause,
                                    struct remote_caller *caller)
{
    struct tracee *tracee = order->tracee;
    struct injection *injection = &tracee->injection;
    enum pause_result result =
        tracee->runtime.start ? PAUSE_DONE : copy_load(tracee, pause, caller);

    if (result != PAUSE_DONE)
        return result;
    if (order->kind == ORDER_START) {
        snprintf(injection->session, sizeof injection->session, "%s", order->session);
        injection->is_entered = injection->has_hidden_frames = false;
        snprintf(injection->path, sizeof injection->path, "%s", tracee->file->path);
    }
    injection->has_hidden_frames |= order->has_hidden_frames;
    result = tracee_start_helper(tracee, pause, caller, order->kind);
    if (result == PAUSE_DONE && order->kind == ORDER_START)
        copy_mark_used(tracee, true);
    return result;
}

static enum pause_result borrow_thread_and_give_order(struct order *order, struct pause *pause)
{
    struct stopped_thread *thread = remote_caller_choose(pause);
    struct tracee *tracee = order->tracee;
    struct borrowed_bytes borrowed = {0};
    enum pause_result result = PAUSE_AGAIN;
    struct remote_caller caller;

    if (thread && !sandbox_allows(&order->sandbox, pause, thread))
        return PAUSE_FAILED;
    if (thread && !tracee->runtime.start &&
        copy_borrow_bytes(tracee, pause, &borrowed) != PAUSE_DONE)
        return PAUSE_FAILED;
    error_set(pause->error, "none of its threads comes to a stop");
    if (thread && remote_caller_start(&caller, &tracee->remote, thread,
                                      borrowed.address ?: tracee->injection.call_code)) {
        result = give_order(order, pause, &caller);
        remote_caller_finish(&caller);
    }
    if (borrowed.address)
        remote_write(&tracee->remote, borrowed.address, borrowed.original, borrowed.size);
    return result;
}

pid_t find_other_recorder(const struct injector *injector, const struct tracee *tracee)
{
    return same_text(tracee->injection.session, injector->session->name)
               ? 0
               : tracee_find_recorder(tracee);
}

static bool is_at_stage_for(const struct order *order)
{
    const struct injection *injection = &order->tracee->injection;

    if (order->kind == ORDER_START)
        return injection->stage == COPY_BLANK;
    return same_text(injection->session, order->session) &&
           (order->kind == ORDER_FREE ? injection->stage >= COPY_UNDONE
                                      : injection->stage == COPY_STARTED);
}

/* Only what a pause sees counts, since other recorders may be at work too. */
static enum pause_result start_order(struct pause *pause, void *argument)
{
    struct order *order = argument;
    struct tracee *tracee = order->tracee;
    enum pause_result result = PAUSE_DONE;

    if (!tracee->runtime.start)
        return borrow_thread_and_give_order(order, pause);
    error_set(pause->error, "the helper thread of an earlier ftr is still at work in it");
    if (!tracee_read(tracee) || tracee_has_helper(tracee, pause))
        return pause->was_stopped ? PAUSE_FAILED : PAUSE_AGAIN;
    order->is_overtaken = !is_at_stage_for(order) || (order->kind == ORDER_UNDO &&
                                                      find_other_recorder(order->injector, tracee));
    if (order->is_overtaken)
        return PAUSE_DONE;
    if (order->kind == ORDER_FREE && tracee->injection.stage == COPY_UNDONE) {
        error_set(pause->error, "a thread of it stays in vfork");
        if (pause->may_have_vfork_child)
            return PAUSE_AGAIN;
        if (!running_changes_edit_some(&order->changes, &tracee->remote))
            return PAUSE_GO_ON;
        if (!tracee->runtime.is_copy)
            return PAUSE_DONE;
        tracee->injection.has_hidden_frames |= order->has_hidden_frames;
        result = copy_clear(tracee, pause);
    }
    return result == PAUSE_DONE ? borrow_thread_and_give_order(order, pause) : result;
}

/* In a stopped process, a thread runs only while a tracer has it run. */
static void keep_running(pid_t pid, pid_t helper, bool *is_traced)
{
    int status;

    if (!*is_traced && process_has_state(pid, helper, THREAD_STOPPED))
        *is_traced = ptrace(PTRACE_SEIZE, helper, NULL, NULL) == 0;
    if (*is_traced && waitpid(helper, &status, WNOHANG | __WALL) == helper && WIFSTOPPED(status))
        ptrace(PTRACE_CONT, helper, NULL, status >> 16 ? 0 : WSTOPSIG(status));
}

static void let_go(pid_t helper, bool *is_traced)
{
    if (*is_traced && ptrace(PTRACE_INTERRUPT, helper, NULL, NULL) == 0 &&
        waitpid(helper, NULL, __WALL) == helper)
        ptrace(PTRACE_DETACH, helper, NULL, NULL);
    *is_traced = false;
}

static bool await_helper(struct order *order, struct error *error)
{
    struct session *session = order->injector->session;
    struct tracee *tracee = order->tracee;
    uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    struct thread_status status;
    bool is_traced = false;

    while (process_read_status(tracee->remote.pid, tracee->remote.helper, &status)) {
        struct pollfd listener = {session->listener, POLLIN, 0};
        bool needs_recorder =
            order->kind < ORDER_UNDO && shared_load(&session->pool->recorder_alive);

        keep_running(tracee->remote.pid, tracee->remote.helper, &is_traced);
        if (ppoll(&listener, 1, &(struct timespec){0, POLL_NS}, NULL) > 0)
            session_serve(session, listener.fd);
        if ((!needs_recorder || (is_traced && order->kind != ORDER_START)) &&
            clock_ns(CLOCK_MONOTONIC) - start_ns > (is_traced ? WHILE_STOPPED_NS : LEAVING_NS)) {
            let_go(tracee->remote.helper, &is_traced);
            return fail(error, "one of its threads is stopped inside the runtime");
        }
    }
    if (!tracee_read(tracee) || tracee->injection.outcome >= HELPER_OUTCOMES)
        tracee->injection.outcome = HELPER_CUT_SHORT;
    tracee->remote.is_ending = tracee->injection.outcome == HELPER_CUT_SHORT;
    return tracee->injection.outcome == HELPER_DONE ||
           fail(error, "%s",
                outcome_texts[tracee->injection.outcome] ?: order->injector->edit_error.text);
}

/* Those orders replace code, or clear the runtime, where a suspended coroutine may go on. */
static bool must_look_for_hidden_frames(const struct tracee *tracee, enum helper_order kind)
{
    if (kind == ORDER_START)
        return true;
    return !tracee->injection.has_hidden_frames &&
           (kind == ORDER_REPATCH || (kind == ORDER_FREE && tracee->runtime.is_copy));
}

bool order_run(struct injector *injector, struct tracee *tracee, enum helper_order kind,
               struct error *error)
{
    struct order order = {injector, tracee, .kind = kind};
    bool is_done;

    if (process_checks_leaks(tracee->remote.tid))
        return fail(error, LEAK_CHECK_REASON);
    snprintf(order.session, sizeof order.session, "%s",
             kind == ORDER_START ? injector->session->name : tracee->injection.session);
    if (kind == ORDER_FREE && tracee->injection.stage == COPY_UNDONE)
        running_changes_read(&order.changes, &tracee->remote, &tracee->injection);
    order.has_hidden_frames =
        must_look_for_hidden_frames(tracee, kind) && may_have_hidden_frames(&tracee->remote);
    order.sandbox = (struct sandbox_check){tracee->file, injector->session, kind == ORDER_START,
                                           process_has_seccomp(tracee->remote.pid)};
    tracee->remote.helper = 0;
    pthread_mutex_lock(&injector->lock);
    is_done = (kind == ORDER_FREE && !tracee->runtime.is_copy && !order.changes.writes.count) ||
              pause_process(&tracee->remote, start_order, &order, error);
    kernel_recorder_add_helper(injector->kernel, tracee->remote.helper);
    injector->tracee = tracee;
    injector->is_entering = kind == ORDER_START;
    pthread_mutex_unlock(&injector->lock);
    if (is_done && tracee->remote.helper)
        is_done = await_helper(&order, error);
    pthread_mutex_lock(&injector->lock);
    injector->tracee = NULL;
    injector->longest_pause_ns = MAX(injector->longest_pause_ns, tracee->remote.longest_pause_ns);
    pthread_mutex_unlock(&injector->lock);
    if (tracee->remote.helper && tracee->runtime.is_copy && tracee->injection.stage != COPY_STARTED)
        copy_mark_used(tracee, false);
    if (order.is_overtaken && kind == ORDER_START)
        is_done = fail(error, "another ftr has just attached to it");
    /* Its code is its own again. What is left takes only memory. */
    if (kind == ORDER_FREE && order.changes.made == order.changes.writes.count)
        is_done = true;
    running_changes_free(&order.changes);
    return is_done;
}
