#include "cmd/record/inject/injector.h"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cmd/base/message.h"
#include "cmd/record/inject/leak_check.h"
#include "cmd/record/inject/order.h"
#include "cmd/record/inject/running_changes.h"
#include "utils/base/text.h"
#include "utils/base/units.h"

enum { MOST_EXECS = 20, US_PER_MS = 1000 };

struct editing {
    struct injector *injector;
    struct tracee *tracee;
    struct running_changes changes;
    thread_stacks_t stacks;
};

void injector_deinit(struct injector *injector)
{
    runtime_file_deinit(&injector->file);
}

static enum pause_result edit_code(struct pause *pause, void *argument)
{
    struct editing *editing = argument;
    struct tracee *tracee = editing->tracee;
    resume_points_t points = {0};
    bool is_moved;

    /* The helper then waits no longer, and a library may have gone. */
    error_set(pause->error, "the recording has ended");
    if (!tracee_find_recorder(tracee))
        return PAUSE_FAILED;
    error_set(pause->error, "a thread of it stays in vfork");
    if (pause->may_have_vfork_child)
        return PAUSE_AGAIN;
    stacks_free(&editing->stacks);
    stacks_read(pause, &points, editing->injector->is_entering ? &editing->stacks : NULL);
    is_moved =
        running_changes_move_threads(&editing->changes, pause, editing->injector->patcher, &points);
    array_free(&points);
    error_set(pause->error, "a thread of it stays blocked in code that is to be patched");
    if (!is_moved)
        return PAUSE_AGAIN;
    if (!running_changes_edit_some(&editing->changes, &tracee->remote))
        return PAUSE_GO_ON;
    if (editing->injector->is_entering)
        copy_start_tls(tracee, pause, false);
    error_set(pause->error, "the system does not let ftr write to its tables");
    return running_changes_switch_on(&editing->changes, &tracee->remote, &tracee->injection) &&
                   tracee_set_entered(tracee)
               ? PAUSE_DONE
               : PAUSE_FAILED;
}

static bool edit_tracee(struct injector *injector, struct tracee *tracee)
{
    struct editing editing = {injector, .tracee = tracee};
    bool is_done;

    running_changes_read(&editing.changes, &tracee->remote, &tracee->injection);
    if (injector->is_entering)
        running_changes_prepare_pages(&editing.changes, &tracee->remote);
    is_done = pause_process(&tracee->remote, edit_code, &editing, &injector->edit_error);
    if (is_done && injector->is_entering) {
        kernel_recorder_add_runtime(injector->kernel, tracee->remote.pid, tracee->runtime.start,
                                    injector->file.path);
        context_finder_take(injector->context, tracee->remote.pid, &editing.stacks);
    }
    if (tracee->injection.unmade_edits)
        warn(
            "%s of the functions to patch in process %d are not traced, as its signal handlers may "
            "switch stacks; start it under ftr to trace them",
            count_text(tracee->injection.unmade_edits).text, tracee->remote.pid);
    if (editing.changes.refused)
        warn("%s of the functions and calls to patch in process %d are not traced, as its code "
             "there is not that of the file",
             count_text(editing.changes.refused).text, tracee->remote.pid);
    stacks_free(&editing.stacks);
    running_changes_free(&editing.changes);
    return is_done;
}

bool injector_edit(struct injector *injector)
{
    bool is_done;

    pthread_mutex_lock(&injector->lock);
    is_done = injector->tracee && tracee_read(injector->tracee) &&
              edit_tracee(injector, injector->tracee);
    pthread_mutex_unlock(&injector->lock);
    return is_done;
}

static bool leave_runtime(struct injector *injector, struct tracee *tracee, struct error *error)
{
    if (tracee->injection.stage == COPY_STARTED && !order_run(injector, tracee, ORDER_UNDO, error))
        return false;
    return tracee->injection.stage < COPY_UNDONE || order_run(injector, tracee, ORDER_FREE, error);
}

/* Clears away what ftrs that are gone have left, and chooses the copy that can be used again. */
static bool make_way(struct injector *injector, struct tracee *tracee, struct error *error)
{
    struct loaded_runtime copy = {0};

    array_for_each(runtime, &tracee->runtimes) {
        pid_t recorder;

        if (runtime->is_copy && runtime->is_used && !runtime->is_of_this_build)
            return fail(error, "another version of ftr is in it, or was killed there; attach with "
                               "that version once more");
        if (runtime->is_copy && runtime->number >= tracee->copy_count) {
            tracee->copy_count = runtime->number + 1;
            copy = (struct loaded_runtime){0};
        }
        if (!tracee_choose_runtime(tracee, *runtime))
            continue;
        recorder = find_other_recorder(injector, tracee);
        if (recorder)
            return fail(error, "another ftr (process %d) is recording it", recorder);
        if (!leave_runtime(injector, tracee, error))
            return false;
        /* Its recorder had not yet connected a moment ago. */
        if (tracee->injection.stage == COPY_STARTED)
            return fail(error, "another ftr has just attached to it");
        if (runtime->is_copy && runtime->number + 1 == tracee->copy_count &&
            tracee->injection.stage == COPY_BLANK)
            copy = *runtime;
    }
    tracee_choose_runtime(tracee, copy);
    return true;
}

static bool start_runtime(struct injector *injector, struct tracee *tracee, struct error *error)
{
    return order_run(injector, tracee, ORDER_START, error) ||
           (tracee->injection.outcome == HELPER_NEEDS_TLS &&
            order_run(injector, tracee, ORDER_START, error));
}

/* Without a few to spare, a file of /proc that cannot be opened would pass for one that is gone. */
static bool check_spare_descriptors(enum helper_order kind, struct error *error)
{
    /* A start also takes the helper's connection, and the binaries that it names. */
    enum { USUAL = 3, FOR_START = 6 };
    int spare[FOR_START], count = 0, wanted = kind == ORDER_START ? FOR_START : USUAL;

    while (count < wanted && (spare[count] = open("/", O_PATH | O_CLOEXEC)) >= 0)
        count++;
    if (count < wanted)
        error_set(error, "ftr has run out of file descriptors (%m); raise ulimit -n");
    for (int i = 0; i < count; i++)
        close(spare[i]);
    return count == wanted;
}

static bool open_tracee(struct injector *injector, struct tracee *tracee, pid_t pid,
                        struct error *error)
{
    int failure;

    if (!injector->file.is_usable) {
        runtime_file_deinit(&injector->file);
        if (!runtime_file_init(&injector->file, error))
            return false;
    }
    if (tracee_init(tracee, &injector->file, pid))
        return true;
    failure = errno;
    error_set(error, failure == ESRCH ? "it has ended" : "ftr cannot open its memory (%m)");
    errno = failure;
    return false;
}

/* As after vfork. Stopping its threads would not stop all that run its code. */
static bool is_in_parents_memory(pid_t pid)
{
    struct thread_status status;

    return process_read_status(pid, pid, &status) &&
           syscall(SYS_kcmp, pid, status.parent, KCMP_VM, 0, 0) == 0;
}

static bool choose_own_runtime(struct injector *injector, struct tracee *tracee)
{
    array_for_each(runtime, &tracee->runtimes)
        if (tracee_choose_runtime(tracee, *runtime) && tracee->injection.stage != COPY_BLANK &&
            same_text(tracee->injection.session, injector->session->name))
            return true;
    return false;
}

bool injector_enter(struct injector *injector, pid_t pid, struct error *error)
{
    struct tracee tracee;
    bool is_done;

    if (is_in_parents_memory(pid))
        return fail(error, "it shares its parent's memory; attach to the parent");
    if (!check_spare_descriptors(ORDER_START, error) || !open_tracee(injector, &tracee, pid, error))
        return false;
    /* A child may have it from its parent. */
    is_done = (choose_own_runtime(injector, &tracee) &&
               (!tracee.runtime.is_copy || tracee.injection.is_entered)) ||
              (make_way(injector, &tracee, error) && start_runtime(injector, &tracee, error));
    tracee_deinit(&tracee);
    return is_done;
}

/* An exec may carry the runtime into the next program. */
static bool order_own_runtime(struct injector *injector, pid_t pid, enum helper_order order,
                              struct error *error)
{
    bool is_done = false, is_gone = true;
    struct tracee tracee;

    for (int i = 0; !is_done && is_gone && i < MOST_EXECS; i++) {
        if (is_in_parents_memory(pid))
            return true;
        if (!check_spare_descriptors(order, error))
            return kill(pid, 0) && errno == ESRCH;
        if (!open_tracee(injector, &tracee, pid, error))
            return injector->file.is_usable && errno == ESRCH;
        is_done = !choose_own_runtime(injector, &tracee) ||
                  (order == ORDER_UNDO ? leave_runtime(injector, &tracee, error)
                                       : order_run(injector, &tracee, order, error));
        is_gone = tracee.remote.is_ending || remote_is_gone(&tracee.remote);
        tracee_deinit(&tracee);
        if (!is_done && is_gone)
            usleep(i * US_PER_MS);
    }
    return is_done;
}

bool injector_update(struct injector *injector, pid_t pid, bool repatch, struct error *error)
{
    return order_own_runtime(injector, pid, repatch ? ORDER_REPATCH : ORDER_UPDATE, error);
}

/* A runtime that cannot be given the order takes its hooks out when it finds the recorder gone. */
bool injector_leave(struct injector *injector, pid_t pid, struct error *error)
{
    return order_own_runtime(injector, pid, ORDER_UNDO, error) || process_checks_leaks(pid);
}
