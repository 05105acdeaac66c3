#include "cmd/record/kernel/running.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cmd/record/host/timebase.h"

enum {
    MOST_LISTINGS = 100,
    /* For the rest of the recorder. */
    SPARE_DESCRIPTORS = 128,
};
/* The longest that the start of a thread or a process is taken to last. */
#define LONGEST_FORK_NS (250 * NS_PER_MS)

struct followed_thread {
    uint64_t opened_ns;  /* 0 if it has inherited its set */
    bool may_be_forking; /* since before then */
};

struct visit {
    pid_t pid;
    thread_visitor_t *visit;
    void *context;
};

static bool visit_thread(void *argument, pid_t tid)
{
    const struct visit *visit = argument;

    visit->visit(visit->context, visit->pid, tid);
    return false;
}

void running_visit(const struct running_threads *running, thread_visitor_t *visit, void *context)
{
    array_for_each(pid, &running->processes)
        process_any_thread(*pid, visit_thread, &(struct visit){*pid, visit, context});
}

static bool add_process(void *processes, pid_t pid)
{
    if (pid != getpid())
        array_add((pids_t *)processes, pid);
    return false;
}

static void list_thread(void *running, pid_t pid, pid_t tid)
{
    array_add(&((struct running_threads *)running)->listed, {pid, tid});
}

static void list(struct running_threads *running)
{
    const struct kernel_request *request = running->request;

    running->processes.count = running->listed.count = 0;
    add_process(&running->processes, request->pid);
    if (request->takes_children)
        process_any_descendant(request->pid, add_process, &running->processes);
    running_visit(running, list_thread, running);
}

/* Leaves in the list only the threads that need events. Returns how many. */
static size_t drop_followed(struct running_threads *running)
{
    size_t kept = 0;

    array_for_each(task, &running->listed)
        if (!map_get(&running->followed, task->tid))
            running->listed.items[kept++] = *task;
    return running->listed.count = kept;
}

static uint64_t perf_now_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC) - clock_offset_ns();
}

/* Returns 0, or errno. A thread that has ended is no failure. */
static int open_thread(struct running_threads *running, struct task_id task)
{
    struct followed_thread *thread;
    int failure;

    if (map_get(&running->followed, task.tid))
        return 0;
    thread = map_intern(&running->followed, task.tid, sizeof *thread);
    failure = perf_rings_follow(running->rings, task.tid);
    /* No wait inside fork or clone is of that kind. */
    thread->may_be_forking =
        running->is_settling && !process_has_state(task.pid, task.tid, THREAD_SLEEPING);
    thread->opened_ns = perf_now_ns();
    return failure == ESRCH ? 0 : failure;
}

static void miss(struct running_threads *running, pid_t pid, const char *reason)
{
    if (!running->missed++)
        error_set(&running->first, "process %d: %s", pid, reason);
}

static bool check_descriptors(const struct perf_rings *rings, size_t threads, struct error *error)
{
    size_t each = rings->all.count * rings->wanted.count;
    size_t needed = rings->all.count + rings->attached.count + threads * each + SPARE_DESCRIPTORS;
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};

    getrlimit(RLIMIT_NOFILE, &limit);
    return needed <= limit.rlim_cur ||
           fail(error, "each thread takes %zu descriptors: raise ulimit -n from %s to %s", each,
                count_text(limit.rlim_cur).text, count_text(needed).text);
}

/* The newest first, as it is the likeliest to start another. */
static bool open_listed(struct running_threads *running, void (*read)(void *context), void *context,
                        struct error *error)
{
    if (!check_descriptors(running->rings, running->listed.count, error))
        return false;
    for (size_t i = running->listed.count; i-- > 0;) {
        struct task_id task = running->listed.items[i];
        int failure = open_thread(running, task);
        bool is_refused = failure == EACCES || failure == EPERM;

        /* A child may be another user's. */
        if (is_refused && task.pid != running->request->pid)
            miss(running, task.pid, strerror(failure));
        else if (failure)
            return perf_explain(failure, 2, error);
        read(context);
    }
    return true;
}

bool running_open(struct running_threads *running, void (*read)(void *context), void *context,
                  struct error *error)
{
    running->is_settling = true;
    running->settled_ns = UINT64_MAX;
    for (int count = 0;; count++) {
        list(running);
        read(context);
        if (!drop_followed(running))
            break;
        if (count == MOST_LISTINGS) {
            miss(running, running->request->pid, "it starts them faster than ftr finds them");
            break;
        }
        running->rings->may_repeat = count > 0;
        if (!open_listed(running, read, context, error))
            return false;
    }
    running->is_settling = false;
    running->settled_ns = perf_now_ns() + LONGEST_FORK_NS;
    return true;
}

/* The last listing was too early for this thread, which may have started others by now. */
static void catch_up(struct running_threads *running, struct task_id child)
{
    list(running);
    array_add(&running->listed, child);
    running->rings->may_repeat = true;
    for (size_t i = running->listed.count; i-- > 0;) {
        struct task_id task = running->listed.items[i];
        int failure = open_thread(running, task);

        if (failure)
            miss(running, task.pid, strerror(failure));
    }
}

void running_note_fork(struct running_threads *running, const struct kernel_event *event,
                       uint64_t time_ns)
{
    struct followed_thread *parent =
        time_ns < running->settled_ns ? map_get(&running->followed, event->thread->tid) : NULL;
    bool has_inherited;

    if (!parent || time_ns < parent->opened_ns)
        return;
    has_inherited = !parent->may_be_forking;
    parent->may_be_forking = false;
    if (has_inherited)
        (void)map_intern(&running->followed, event->id, sizeof *parent);
    else if (running->is_settling)
        list_thread(running, event->value, event->id);
    else if (!map_get(&running->followed, event->id))
        catch_up(running, (struct task_id){event->value, event->id});
}

void running_deinit(struct running_threads *running)
{
    map_clear(&running->followed, free);
    array_free(&running->processes);
    array_free(&running->listed);
}
