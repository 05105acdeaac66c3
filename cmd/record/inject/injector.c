#include "cmd/record/inject/injector.h"

#include <poll.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/base/message.h"
#include "cmd/record/host/timebase.h"
#include "cmd/record/inject/running_changes.h"
#include "cmd/record/inject/sandbox.h"
#include "cmd/record/inject/visit.h"
#include "utils/base/text.h"
#include "utils/base/units.h"

/* A helper that needs the recorder waits for as long as planning takes. The others should not. */
#define LEAVING_NS (10 * NS_PER_S)
#define WHILE_STOPPED_NS NS_PER_S

enum { POLL_NS = 100 * 1000, MOST_EXECS = 20, US_PER_MS = 1000 };

static const char *const outcome_texts[HELPER_OUTCOMES] = {
    [HELPER_CUT_SHORT] = "it has ended, or started another program",
    [HELPER_LOADER_BUSY] = "it stays in the middle of loading or unloading a library",
    [HELPER_OTHER_LIBC] = "its C library is not glibc 2.35 or later",
    [HELPER_NO_RECORDER] = "it cannot reach the recorder, or map the shared memory",
    [HELPER_NO_MEMORY] = "it has too little memory left for the runtime",
    [HELPER_NOT_ALLOWED] = "the system does not let the runtime change its code or its tables",
    [HELPER_NO_COUNTER] = "it has forbidden itself to read the cycle counter",
    [HELPER_OWN_FILTER] = "it can install a seccomp filter in a way that ftr would not see",
};

struct errand {
    struct injector *injector;
    struct visit *visit;
    enum helper_order order;
    struct sandbox_check sandbox;
    struct running_changes changes;
    thread_stacks_t stacks;
    char session[SESSION_NAME_SIZE]; /* that the runtime must be of */
    bool is_overtaken;               /* another recorder has done it, or has come since */
};

void injector_deinit(struct injector *injector)
{
    runtime_file_deinit(&injector->file);
}

static enum pause_result give_order(struct errand *errand, struct pause *pause,
                                    struct remote_caller *caller)
{
    struct visit *visit = errand->visit;
    struct injection *injection = &visit->injection;
    enum pause_result result = visit->runtime.start ? PAUSE_DONE : copy_load(visit, pause, caller);

    if (result != PAUSE_DONE)
        return result;
    if (errand->order == ORDER_START) {
        snprintf(injection->session, sizeof injection->session, "%s", errand->session);
        injection->is_entered = false;
        snprintf(injection->path, sizeof injection->path, "%s", visit->file->path);
    }
    result = visit_start_helper(visit, pause, caller, errand->order);
    if (result == PAUSE_DONE && visit->runtime.is_copy)
        copy_mark_used(visit, errand->order != ORDER_FREE);
    return result;
}

static enum pause_result borrow_thread_and_give_order(struct errand *errand, struct pause *pause)
{
    struct stopped_thread *thread = remote_caller_choose(pause);
    struct visit *visit = errand->visit;
    struct borrowed_bytes borrowed = {0};
    enum pause_result result = PAUSE_AGAIN;
    struct remote_caller caller;

    if (thread && !sandbox_allows(&errand->sandbox, pause, thread))
        return PAUSE_FAILED;
    if (thread && !visit->runtime.start && copy_borrow_bytes(visit, pause, &borrowed) != PAUSE_DONE)
        return PAUSE_FAILED;
    error_set(pause->error, "none of its threads comes to a stop");
    if (thread && remote_caller_start(&caller, &visit->remote, thread,
                                      borrowed.address ?: visit->injection.call_code)) {
        result = give_order(errand, pause, &caller);
        remote_caller_finish(&caller);
    }
    if (borrowed.address)
        remote_write(&visit->remote, borrowed.address, borrowed.original, borrowed.size);
    return result;
}

static pid_t find_other_recorder(const struct injector *injector, const struct visit *visit)
{
    return same_text(visit->injection.session, injector->session->name)
               ? 0
               : visit_find_recorder(visit);
}

static bool is_at_stage_for(const struct errand *errand)
{
    const struct injection *injection = &errand->visit->injection;

    if (errand->order == ORDER_START)
        return injection->stage == COPY_BLANK;
    return same_text(injection->session, errand->session) &&
           (errand->order == ORDER_FREE ? injection->stage >= COPY_UNDONE
                                        : injection->stage == COPY_STARTED);
}

/* Only what a pause sees counts, since other recorders may be at work too. */
static enum pause_result start_errand(struct pause *pause, void *argument)
{
    struct errand *errand = argument;
    struct visit *visit = errand->visit;
    enum pause_result result = PAUSE_DONE;

    if (!visit->runtime.start)
        return borrow_thread_and_give_order(errand, pause);
    error_set(pause->error, "the helper thread of an earlier ftr is still at work in it");
    if (!visit_read(visit) || visit_has_helper(visit, pause))
        return pause->was_stopped ? PAUSE_FAILED : PAUSE_AGAIN;
    errand->is_overtaken =
        !is_at_stage_for(errand) ||
        (errand->order == ORDER_UNDO && find_other_recorder(errand->injector, visit));
    if (errand->is_overtaken)
        return PAUSE_DONE;
    if (errand->order == ORDER_FREE && visit->injection.stage == COPY_UNDONE) {
        error_set(pause->error, "a thread of it stays in vfork");
        if (pause->may_have_vfork_child)
            return PAUSE_AGAIN;
        if (!running_changes_edit_some(&errand->changes, &visit->remote))
            return PAUSE_GO_ON;
        if (!visit->runtime.is_copy)
            return PAUSE_DONE;
        result = copy_clear(visit, pause);
    }
    return result == PAUSE_DONE ? borrow_thread_and_give_order(errand, pause) : result;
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

static bool await_helper(struct errand *errand, struct error *error)
{
    struct session *session = errand->injector->session;
    struct visit *visit = errand->visit;
    uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    struct thread_status status;
    bool is_traced = false;

    while (process_read_status(visit->remote.pid, visit->remote.helper, &status)) {
        struct pollfd listener = {session->listener, POLLIN, 0};
        bool needs_recorder =
            errand->order < ORDER_UNDO && shared_load(&session->pool->recorder_alive);

        keep_running(visit->remote.pid, visit->remote.helper, &is_traced);
        if (ppoll(&listener, 1, &(struct timespec){0, POLL_NS}, NULL) > 0)
            session_serve(session, listener.fd);
        if ((!needs_recorder || (is_traced && errand->order != ORDER_START)) &&
            clock_ns(CLOCK_MONOTONIC) - start_ns > (is_traced ? WHILE_STOPPED_NS : LEAVING_NS)) {
            let_go(visit->remote.helper, &is_traced);
            return fail(error, "one of its threads is stopped inside the runtime");
        }
    }
    if (!visit_read(visit) || visit->injection.outcome >= HELPER_OUTCOMES)
        visit->injection.outcome = HELPER_CUT_SHORT;
    visit->remote.is_ending = visit->injection.outcome == HELPER_CUT_SHORT;
    return visit->injection.outcome == HELPER_DONE ||
           fail(error, "%s",
                outcome_texts[visit->injection.outcome] ?: errand->injector->edit_error.text);
}

static bool run_errand(struct injector *injector, struct visit *visit, enum helper_order order,
                       struct error *error)
{
    struct errand errand = {injector, visit, .order = order};
    bool is_done;

    snprintf(errand.session, sizeof errand.session, "%s",
             order == ORDER_START ? injector->session->name : visit->injection.session);
    if (order == ORDER_FREE && visit->injection.stage == COPY_UNDONE)
        running_changes_read(&errand.changes, &visit->remote, &visit->injection);
    errand.sandbox = (struct sandbox_check){visit->file, injector->session, order == ORDER_START,
                                            process_has_seccomp(visit->remote.pid)};
    visit->remote.helper = 0;
    pthread_mutex_lock(&injector->lock);
    kernel_recorder_expect_helper(injector->kernel);
    is_done = (order == ORDER_FREE && !visit->runtime.is_copy && !errand.changes.writes.count) ||
              pause_process(&visit->remote, start_errand, &errand, error);
    kernel_recorder_add_helper(injector->kernel, visit->remote.helper);
    injector->visit = visit;
    injector->is_entering = order == ORDER_START;
    pthread_mutex_unlock(&injector->lock);
    if (is_done && visit->remote.helper)
        is_done = await_helper(&errand, error);
    pthread_mutex_lock(&injector->lock);
    injector->visit = NULL;
    injector->longest_pause_ns = MAX(injector->longest_pause_ns, visit->remote.longest_pause_ns);
    pthread_mutex_unlock(&injector->lock);
    if (errand.is_overtaken && order == ORDER_START)
        is_done = fail(error, "another ftr has just attached to it");
    /* Its code is its own again. What is left takes only memory, and the next attach frees it. */
    if (order == ORDER_FREE && errand.changes.made == errand.changes.writes.count &&
        same_text(errand.session, injector->session->name))
        is_done = true;
    running_changes_free(&errand.changes);
    return is_done;
}

static enum pause_result edit_code(struct pause *pause, void *argument)
{
    struct errand *errand = argument;
    struct visit *visit = errand->visit;
    resume_points_t points = {0};
    bool is_moved;

    /* The helper then waits no longer, and a library may have gone. */
    error_set(pause->error, "the recording has ended");
    if (!visit_find_recorder(visit))
        return PAUSE_FAILED;
    error_set(pause->error, "a thread of it stays in vfork");
    if (pause->may_have_vfork_child)
        return PAUSE_AGAIN;
    stacks_free(&errand->stacks);
    stacks_read(pause, &points, errand->order == ORDER_START ? &errand->stacks : NULL);
    is_moved =
        running_changes_move_threads(&errand->changes, pause, errand->injector->patcher, &points);
    array_free(&points);
    error_set(pause->error, "a thread of it stays blocked in code that is to be patched");
    if (!is_moved)
        return PAUSE_AGAIN;
    if (!running_changes_edit_some(&errand->changes, &visit->remote))
        return PAUSE_GO_ON;
    if (errand->order == ORDER_START)
        copy_start_tls(visit, pause, false);
    error_set(pause->error, "the system does not let ftr write to its tables");
    return running_changes_switch_on(&errand->changes, &visit->remote, &visit->injection) &&
                   visit_set_entered(visit)
               ? PAUSE_DONE
               : PAUSE_FAILED;
}

static bool edit_visited(struct injector *injector, struct visit *visit)
{
    struct errand errand = {injector, visit,
                            .order = injector->is_entering ? ORDER_START : ORDER_REPATCH};
    bool is_done;

    running_changes_read(&errand.changes, &visit->remote, &visit->injection);
    if (injector->is_entering)
        running_changes_prepare_pages(&errand.changes, &visit->remote);
    is_done = pause_process(&visit->remote, edit_code, &errand, &injector->edit_error);
    if (is_done && injector->is_entering) {
        kernel_recorder_add_runtime(injector->kernel, visit->remote.pid, visit->runtime.start,
                                    injector->file.path);
        context_finder_take(injector->context, visit->remote.pid, &errand.stacks);
    }
    if (errand.changes.refused)
        warn("%s of the functions and calls to patch in process %d are not traced, as its code "
             "there is not that of the file",
             count_text(errand.changes.refused).text, visit->remote.pid);
    stacks_free(&errand.stacks);
    running_changes_free(&errand.changes);
    return is_done;
}

bool injector_edit(struct injector *injector)
{
    bool is_done;

    pthread_mutex_lock(&injector->lock);
    is_done =
        injector->visit && visit_read(injector->visit) && edit_visited(injector, injector->visit);
    pthread_mutex_unlock(&injector->lock);
    return is_done;
}

static bool leave_runtime(struct injector *injector, struct visit *visit, struct error *error)
{
    if (visit->injection.stage == COPY_STARTED && !run_errand(injector, visit, ORDER_UNDO, error))
        return false;
    return visit->injection.stage < COPY_UNDONE || run_errand(injector, visit, ORDER_FREE, error);
}

/* Clears away what ftrs that are gone have left, and chooses the copy that can be used again. */
static bool make_way(struct injector *injector, struct visit *visit, struct error *error)
{
    struct loaded_runtime copy = {0};

    array_for_each(runtime, &visit->runtimes) {
        pid_t recorder;

        if (runtime->is_copy && runtime->is_used && !runtime->is_of_this_build)
            return fail(error, "another version of ftr is in it, or was killed there; attach with "
                               "that version once more");
        if (!visit_choose_runtime(visit, *runtime))
            continue;
        recorder = find_other_recorder(injector, visit);
        if (recorder)
            return fail(error, "another ftr (process %d) is recording it", recorder);
        if (!leave_runtime(injector, visit, error))
            return false;
        copy = runtime->is_copy ? *runtime : copy;
    }
    visit_choose_runtime(visit, copy);
    return true;
}

static bool start_visit(struct injector *injector, struct visit *visit, pid_t pid,
                        struct error *error)
{
    int failure;

    if (!injector->file.is_usable) {
        runtime_file_deinit(&injector->file);
        if (!runtime_file_init(&injector->file, error))
            return false;
    }
    if (visit_init(visit, &injector->file, pid))
        return true;
    failure = errno;
    error_set(error, failure == ESRCH ? "it has ended" : "ftr cannot open its memory (%m)");
    errno = failure;
    return false;
}

static bool choose_own_runtime(struct injector *injector, struct visit *visit)
{
    array_for_each(runtime, &visit->runtimes)
        if (visit_choose_runtime(visit, *runtime) && visit->injection.stage != COPY_BLANK &&
            same_text(visit->injection.session, injector->session->name))
            return true;
    return false;
}

bool injector_enter(struct injector *injector, pid_t pid, struct error *error)
{
    struct visit visit;
    bool is_done;

    if (!start_visit(injector, &visit, pid, error))
        return false;
    /* A child may have it from its parent. */
    is_done =
        (choose_own_runtime(injector, &visit) &&
         (!visit.runtime.is_copy || visit.injection.is_entered)) ||
        (make_way(injector, &visit, error) && run_errand(injector, &visit, ORDER_START, error));
    if (!is_done && visit.runtime.is_copy && visit.injection.stage == COPY_BLANK)
        copy_mark_used(&visit, false);
    visit_deinit(&visit);
    return is_done;
}

/* An exec may carry the runtime into the next program. */
static bool visit_own_runtime(struct injector *injector, pid_t pid, enum helper_order order,
                              struct error *error)
{
    bool is_done = false, is_gone = true;
    struct visit visit;

    for (int i = 0; !is_done && is_gone && i < MOST_EXECS; i++) {
        if (!start_visit(injector, &visit, pid, error))
            return injector->file.is_usable && errno == ESRCH;
        is_done = !choose_own_runtime(injector, &visit) ||
                  (order == ORDER_UNDO ? leave_runtime(injector, &visit, error)
                                       : run_errand(injector, &visit, order, error));
        is_gone = visit.remote.is_ending || remote_is_gone(&visit.remote);
        visit_deinit(&visit);
        if (!is_done && is_gone)
            usleep(i * US_PER_MS);
    }
    return is_done;
}

bool injector_update(struct injector *injector, pid_t pid, bool repatch, struct error *error)
{
    return visit_own_runtime(injector, pid, repatch ? ORDER_REPATCH : ORDER_UPDATE, error);
}

bool injector_leave(struct injector *injector, pid_t pid, struct error *error)
{
    return visit_own_runtime(injector, pid, ORDER_UNDO, error);
}
