#include "utils/analysis/system/modes.h"

#include "utils/analysis/system/task.h"

const struct task *modes_current(const struct modes *modes, uint32_t cpu)
{
    return cpu < modes->cpus.count && modes->cpus.items[cpu] ? modes->cpus.items[cpu]->current
                                                             : NULL;
}

size_t modes_cpus_seen(const struct modes *modes)
{
    size_t count = 0;

    array_for_each(cpu, &modes->cpus)
        count += *cpu != NULL;
    return count;
}

static void leave_cpu(struct modes *modes, struct task *task)
{
    struct mode_cpu *cpu = task->on_cpu ? modes->cpus.items[task->cpu] : NULL;

    if (cpu) {
        cpu->current = NULL;
        cpu->since_ns = task->since_ns;
    }
    task->on_cpu = false;
}

/* What it does from now on is not known. */
static void lose_track(struct modes *modes, struct task *task, uint64_t now_ns)
{
    task_advance(modes, task, now_ns);
    task_pop_to(modes, task, 0);
    task_learn_base(modes, task, STATE_USER);
    task->knows_base = false;
    task->woken_ns = 0;
    leave_cpu(modes, task);
}

static void free_task(struct task *task)
{
    array_free(&task->frames);
    array_free(&task->held);
    free(task);
}

static void retire(struct modes *modes, struct task *task, uint64_t now_ns)
{
    lose_track(modes, task, now_ns);
    if (modes->listener.retire)
        modes->listener.retire(modes->listener.context, task);
    free_task(map_remove(&modes->tasks, task->thread.tid));
}

static struct task *add_task(struct modes *modes, const struct kernel_thread *thread,
                             uint64_t now_ns)
{
    struct task *earlier = map_get(&modes->tasks, thread->tid), *task = allocate(1, sizeof *task);

    if (earlier)
        retire(modes, earlier, now_ns);
    *task = (struct task){.thread = *thread, .serial = ++modes->serials, .since_ns = now_ns};
    map_put(&modes->tasks, thread->tid, task);
    return task;
}

static struct mode_cpu *cpu_of(struct modes *modes, uint32_t number)
{
    array_extend(&modes->cpus, number + 1);
    if (!modes->cpus.items[number]) {
        modes->cpus.items[number] = allocate(1, sizeof(struct mode_cpu));
        modes->cpus.items[number]->since_ns = modes->start_ns;
        modes->cpus.items[number]->idle.since_ns = modes->start_ns;
    }
    return modes->cpus.items[number];
}

static struct task *task_of(struct modes *modes, struct mode_cpu *cpu,
                            const struct kernel_event *event, uint64_t since_ns)
{
    const struct kernel_thread *thread = event->thread;
    struct task *task = cpu->current;

    if (!thread->tid)
        return &cpu->idle;
    if (!task || task->thread.tid != thread->tid)
        task = map_get(&modes->tasks, thread->tid);
    /* An exec in another thread takes over the id of the leader, which has exited. */
    if (!task || task->thread.pid != thread->pid || (task->exited && event->kind == KERNEL_EXEC))
        return add_task(modes, thread, task ? event->time_ns : since_ns);
    if (*thread->name)
        memcpy(task->thread.name, thread->name, sizeof thread->name);
    task->thread.is_kernel = thread->is_kernel;
    return task;
}

static void end_off_cpu(struct modes *modes, struct task *task, bool was_seen)
{
    struct mode_frame *frame = task_top(task);

    frame->ended = was_seen;
    if (task->woken_ns && frame_is_exact(frame) && is_counted(modes, task->woken_ns))
        spread_add(&task->totals.wakeups, task->since_ns - task->woken_ns);
    task_pop(modes, task);
    task->woken_ns = 0;
    task_pop_ended(modes, task);
}

/* Another task has its CPU, and no switch was seen. */
static void displace(struct modes *modes, struct task *task, const struct task *by, uint64_t now_ns)
{
    /* A thread that execs goes on under its leader's id, and never exits under its own. */
    bool has_become_it =
        by->thread.tid && by->thread.tid == task->thread.pid && (by->exited || !by->has_run);

    if (has_become_it)
        task_cut_frames(task);
    lose_track(modes, task, now_ns);
    task->exited |= has_become_it;
}

/* Every switch on it is recorded, and nothing has happened there since the start. */
static bool is_untouched(const struct modes *modes, const struct mode_cpu *cpu)
{
    return modes->is_system_wide && !cpu->current && !cpu->has_lost &&
           cpu->since_ns == modes->start_ns;
}

/* The time in which no task is known to have had it. A hypervisor can stretch a switch to ms. */
static void charge_no_task(const struct modes *modes, struct mode_cpu *cpu, bool is_switch,
                           uint64_t until_ns)
{
    cpu->ns[is_switch ? STATE_SYSTEM : STATE_UNKNOWN] +=
        charged_part(modes, cpu->since_ns, until_ns);
}

/* From `since_ns`, which is not before the last that was known of either. */
static void put_on_cpu(struct modes *modes, struct task *task, const struct kernel_event *event,
                       uint64_t since_ns)
{
    struct mode_cpu *cpu = modes->cpus.items[event->cpu];
    bool was_seen = event->kind == KERNEL_RUN;
    bool ends_switch = was_seen && (cpu->is_switching || is_untouched(modes, cpu));

    if (cpu->current)
        displace(modes, cpu->current, task, since_ns);
    if (task->on_cpu)
        lose_track(modes, task, since_ns);
    if (!was_seen && is_off_cpu_frame(task_top(task)))
        array_for_each(frame, &task->frames)
            frame->doubtful = true;
    task_advance(modes, task, since_ns);
    if (is_off_cpu_frame(task_top(task)))
        end_off_cpu(modes, task, was_seen);
    charge_no_task(modes, cpu, ends_switch, since_ns);
    cpu->has_lost = cpu->is_switching = false;
    cpu->current = task;
    task->totals.migrations +=
        task->has_run && task->cpu != event->cpu && is_counted(modes, since_ns);
    task->cpu = event->cpu;
    task->has_run = task->on_cpu = true;
    task->is_new = false;
}

/* The task that an event comes from is on that CPU, whatever was thought. */
static struct task *place_task(struct modes *modes, const struct kernel_event *event)
{
    struct mode_cpu *cpu = cpu_of(modes, event->cpu);
    /* No switch has been seen, so it has been there from the start. */
    bool is_first = is_untouched(modes, cpu) && event->kind != KERNEL_RUN;
    uint64_t since_ns = is_first ? cpu->since_ns : event->time_ns;
    struct task *task = task_of(modes, cpu, event, since_ns);

    if (cpu->current != task)
        put_on_cpu(modes, task, event, task->since_ns > since_ns ? event->time_ns : since_ns);
    task_advance(modes, task, event->time_ns);
    return task;
}

static void switch_out(struct modes *modes, struct task *task, const struct kernel_event *event)
{
    bool sleeps = event->kind == KERNEL_SLEEP;

    if (!task->thread.tid || (task->exited && sleeps))
        task_pop_to(modes, task, 0);
    else
        task_push(modes, task,
                  (struct mode_frame){.mode = sleeps ? MODE_ASLEEP : MODE_PREEMPTED,
                                      .state = sleeps ? STATE_ASLEEP : STATE_PREEMPTED});
    *(sleeps ? &task->totals.sleeps : &task->totals.preemptions) +=
        !task->exited && !(event->flags & FLAG_EARLIER) && is_counted(modes, task->since_ns);
    modes->cpus.items[task->cpu]->is_switching = modes->is_system_wide;
    leave_cpu(modes, task);
}

static void add_child(struct modes *modes, const struct kernel_event *event)
{
    struct kernel_thread thread = *event->thread;

    thread.tid = event->id;
    thread.pid = event->value;
    if (thread.tid && thread.tid != event->thread->tid)
        add_task(modes, &thread, event->time_ns)->is_new = true;
}

static void take_own_event(struct modes *modes, const struct kernel_event *event)
{
    struct task *task = place_task(modes, event);

    if (event->kind == KERNEL_ENTER) {
        task_enter(modes, task, event);
    } else if (event->kind == KERNEL_LEAVE) {
        task_leave(modes, task, event);
    } else if (event->kind == KERNEL_SLEEP || event->kind == KERNEL_PREEMPT) {
        switch_out(modes, task, event);
    } else if (event->kind == KERNEL_FORK) {
        add_child(modes, event);
    } else if (event->kind == KERNEL_EXIT && task->thread.tid) {
        task_cut_frames(task);
        task_pop_to(modes, task, 0);
        task->exited = true;
        /* Only the CPU's own events go on after this. */
        if (!modes->is_system_wide)
            leave_cpu(modes, task);
    }
    if (modes->forgets_exited && task->exited && !task->on_cpu)
        retire(modes, task, event->time_ns);
}

static void wake(struct modes *modes, const struct kernel_event *event)
{
    struct task *task = event->id <= UINT32_MAX ? map_get(&modes->tasks, event->id) : NULL;

    if (task && task_is_asleep(task)) {
        task_advance(modes, task, event->time_ns);
        task->woken_ns = event->time_ns;
    }
}

/* Another thread may have done it, so this one need not be running. */
static void rename_task(struct modes *modes, const struct kernel_thread *thread)
{
    struct task *task = map_get(&modes->tasks, thread->tid);

    if (task)
        memcpy(task->thread.name, thread->name, sizeof thread->name);
}

/* These have a buffer of their own, so they say nothing of who has the CPU. */
static void take_function(struct modes *modes, const struct kernel_event *event)
{
    struct task *task = map_get(&modes->tasks, event->thread->tid);

    if (!task)
        return;
    task_advance(modes, task, event->time_ns);
    if (event->kind == KERNEL_LEAVE)
        task_leave(modes, task, event);
    else if (event->kind == KERNEL_ENTER && task->on_cpu)
        task_enter(modes, task, event);
}

/* Kernel functions have a buffer of their own, so a loss there spoils only their frames. */
static void lose(struct modes *modes, const struct kernel_event *event)
{
    struct mode_cpu *cpu = cpu_of(modes, event->cpu);
    struct task *task = cpu->current;

    if (event->mode != MODE_FUNCTION) {
        if (task)
            lose_track(modes, task, event->time_ns);
        cpu->has_lost = true;
        cpu->is_switching = false;
        modes->lost_until_ns = MAX(modes->lost_until_ns, MAX(event->id, event->time_ns));
    } else if (task) {
        task_advance(modes, task, event->time_ns);
        array_for_each(frame, &task->frames)
            if (frame->mode == MODE_FUNCTION)
                frame->ended = frame->doubtful = true;
        task_pop_ended(modes, task);
    }
}

static void start(struct modes *modes, uint64_t now_ns)
{
    modes->start_ns = now_ns;
    modes->lost_until_ns = 0;
    array_for_each(cpu, &modes->cpus) {
        if (*cpu) {
            (*cpu)->since_ns = (*cpu)->idle.since_ns = now_ns;
            (*cpu)->has_lost = (*cpu)->is_switching = false;
        }
    }
}

static void stop(struct modes *modes, uint64_t now_ns)
{
    for (struct task *task; (task = map_at_or_above(&modes->tasks, 0));) {
        task_cut_frames(task);
        retire(modes, task, now_ns);
    }
    array_for_each(cpu, &modes->cpus) {
        if (*cpu) {
            lose_track(modes, &(*cpu)->idle, now_ns);
            charge_no_task(modes, *cpu, (*cpu)->is_switching, now_ns);
        }
    }
    modes->covered_ns += charged_part(modes, modes->start_ns, now_ns);
}

void modes_add(struct modes *modes, const struct kernel_event *event)
{
    switch (event->kind) {
    case KERNEL_START:
        start(modes, event->time_ns);
        break;
    case KERNEL_STOP:
        stop(modes, event->time_ns);
        break;
    case KERNEL_LOST:
        lose(modes, event);
        break;
    case KERNEL_WAKE:
        wake(modes, event);
        break;
    case KERNEL_RENAME:
        rename_task(modes, event->thread);
        break;
    case KERNEL_BLOCK_QUEUE:
    case KERNEL_BLOCK_ISSUE:
    case KERNEL_BLOCK_DONE:
    case KERNEL_RAISE:
    case KERNEL_TRACEPOINT:
        /* These may come from a thread that is not followed, or from the middle of a switch. */
        break;
    default:
        (event->mode == MODE_FUNCTION ? take_function : take_own_event)(modes, event);
    }
}

void modes_deinit(struct modes *modes)
{
    for (struct task *task; (task = map_pop(&modes->tasks));)
        free_task(task);
    array_for_each(cpu, &modes->cpus) {
        if (*cpu) {
            array_free(&(*cpu)->idle.frames);
            array_free(&(*cpu)->idle.held);
        }
        free(*cpu);
    }
    array_free(&modes->cpus);
}
