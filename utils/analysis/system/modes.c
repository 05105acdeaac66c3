#include "utils/analysis/system/modes.h"

static struct mode_frame *top_of(const struct task *task)
{
    return task->frames.count ? array_last(&task->frames) : NULL;
}

static bool is_absence(const struct mode_frame *frame)
{
    return frame && (frame->mode == MODE_ASLEEP || frame->mode == MODE_PREEMPTED);
}

static bool is_interrupt(enum task_state state)
{
    return state == STATE_IRQ || state == STATE_SOFTIRQ;
}

const struct task *modes_current(const struct modes *modes, uint32_t cpu)
{
    return cpu < modes->cpus.count && modes->cpus.items[cpu] ? modes->cpus.items[cpu]->current
                                                             : NULL;
}

static enum task_state base_state(const struct task *task)
{
    if (!task->thread.tid)
        return STATE_IDLE;
    return task->thread.is_kernel || task->exited ? STATE_SYSTEM : STATE_USER;
}

static void hold(struct task *task, uint32_t cpu, enum task_state state, uint64_t ns)
{
    array_for_each(held, &task->held) {
        if (held->cpu == cpu && held->state == state) {
            held->ns += ns;
            return;
        }
    }
    array_add(&task->held, {cpu, state, ns});
}

static void charge(struct modes *modes, struct task *task, uint32_t cpu, enum task_state state,
                   uint64_t ns)
{
    task->totals.ns[state] += ns;
    modes->cpus.items[cpu]->ns[state] += ns;
}

/* The time that was held as `was` has turned out to be `is`. */
static void settle(struct modes *modes, struct task *task, enum task_state was, enum task_state is)
{
    size_t kept = 0;

    array_for_each(held, &task->held) {
        if (held->state == was)
            charge(modes, task, held->cpu, is, held->ns);
        else
            task->held.items[kept++] = *held;
    }
    task->held.count = kept;
}

static void learn_base(struct modes *modes, struct task *task, enum task_state was_in)
{
    if (!task->knows_base)
        settle(modes, task, STATE_USER, was_in);
    task->knows_base = true;
}

static enum task_state absent_state(const struct modes *modes, struct task *task)
{
    struct mode_frame *top = top_of(task);

    /* It may have run where nothing was recorded. */
    if (task->since_ns < modes->blind_until_ns)
        array_for_each(frame, &task->frames)
            frame->doubtful = true;
    if (!is_absence(top))
        return task->is_new && task->since_ns >= modes->blind_until_ns ? STATE_WAITING
                                                                       : STATE_UNKNOWN;
    if (top->doubtful)
        return STATE_UNKNOWN;
    return top->mode == MODE_ASLEEP && task->woken_ns ? STATE_WAITING : top->state;
}

static void advance(struct modes *modes, struct task *task, uint64_t now_ns)
{
    struct mode_frame *top = top_of(task);
    enum task_state state = top ? top->state : base_state(task);
    uint64_t ns = now_ns - task->since_ns;

    if (top)
        top->own_ns += ns;
    if (!task->on_cpu)
        task->totals.ns[absent_state(modes, task)] += task->exited ? 0 : ns;
    else if (state == STATE_FAULT ||
             (state == STATE_USER && modes->has_system_calls && !task->knows_base))
        hold(task, task->cpu, state, ns);
    else
        charge(modes, task, task->cpu, state, ns);
    task->since_ns = now_ns;
}

static void push(struct modes *modes, struct task *task, struct mode_frame frame)
{
    frame.start_ns = task->since_ns;
    frame.cpu = task->cpu;
    array_add(&task->frames, frame);
    if (modes->listener.enter)
        modes->listener.enter(modes->listener.context, task, top_of(task));
}

static void add_to_parent(struct mode_frame *parent, const struct mode_frame *frame)
{
    if (frame->mode == MODE_ASLEEP)
        parent->asleep_ns += frame->own_ns;
    else if (frame->mode == MODE_PREEMPTED)
        parent->preempted_ns += frame->own_ns;
    else if (is_interrupt(frame->state) && frame->mode != MODE_FUNCTION)
        parent->interrupted_ns += frame->own_ns;
    else
        parent->own_ns += frame->own_ns;
    parent->interrupted_ns += frame->interrupted_ns;
    parent->preempted_ns += frame->preempted_ns;
    parent->asleep_ns += frame->asleep_ns;
}

static void pop(struct modes *modes, struct task *task)
{
    const struct mode_frame *frame = array_last(&task->frames);
    struct mode_frame *parent;

    if (modes->listener.leave)
        modes->listener.leave(modes->listener.context, task, frame, task->since_ns);
    task->frames.count--;
    parent = top_of(task);
    if (parent)
        add_to_parent(parent, frame);
    /* A fault that fails has no end, and the thread has gone on with what it was doing. */
    if (frame->mode == MODE_FAULT)
        settle(modes, task, STATE_FAULT,
               frame->ended ? STATE_FAULT
               : parent     ? parent->state
                            : base_state(task));
}

static void pop_to(struct modes *modes, struct task *task, size_t depth)
{
    while (task->frames.count > depth)
        pop(modes, task);
}

static void cut_frames(struct task *task)
{
    array_for_each(frame, &task->frames)
        frame->is_cut = true;
}

static void pop_ended(struct modes *modes, struct task *task)
{
    while (task->frames.count && top_of(task)->ended)
        pop(modes, task);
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
    advance(modes, task, now_ns);
    pop_to(modes, task, 0);
    learn_base(modes, task, STATE_USER);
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

static void end_absence(struct modes *modes, struct task *task, bool was_seen)
{
    struct mode_frame *absence = top_of(task);

    absence->ended = was_seen;
    if (task->woken_ns && frame_is_exact(absence))
        spread_add(&task->totals.wakeups, task->since_ns - task->woken_ns);
    pop(modes, task);
    task->woken_ns = 0;
    pop_ended(modes, task);
}

/* Another task has its CPU, and no switch was seen. */
static void displace(struct modes *modes, struct task *task, const struct task *by, uint64_t now_ns)
{
    /* A thread that execs goes on under its leader's id, and never exits under its own. */
    bool has_become_it =
        by->thread.tid && by->thread.tid == task->thread.pid && (by->exited || !by->has_run);

    if (has_become_it)
        cut_frames(task);
    lose_track(modes, task, now_ns);
    task->exited |= has_become_it;
}

/* From `since_ns`, which is not before the last that was known of either. */
static void put_on_cpu(struct modes *modes, struct task *task, const struct kernel_event *event,
                       uint64_t since_ns)
{
    struct mode_cpu *cpu = modes->cpus.items[event->cpu];
    bool was_seen = event->kind == KERNEL_RUN;

    if (cpu->current)
        displace(modes, cpu->current, task, since_ns);
    if (task->on_cpu)
        lose_track(modes, task, since_ns);
    if (!was_seen && is_absence(top_of(task)))
        array_for_each(frame, &task->frames)
            frame->doubtful = true;
    advance(modes, task, since_ns);
    if (is_absence(top_of(task)))
        end_absence(modes, task, was_seen);
    cpu->ns[cpu->is_switching && was_seen ? STATE_SYSTEM : STATE_UNKNOWN] +=
        since_ns - cpu->since_ns;
    cpu->has_lost = cpu->is_switching = false;
    cpu->current = task;
    task->totals.migrations += task->has_run && task->cpu != event->cpu;
    task->cpu = event->cpu;
    task->has_run = task->on_cpu = true;
    task->is_new = false;
}

/* The task that an event comes from is on that CPU, whatever was thought. */
static struct task *take_place(struct modes *modes, const struct kernel_event *event)
{
    struct mode_cpu *cpu = cpu_of(modes, event->cpu);
    /* No switch has been seen, so it has been there from the start. */
    bool is_first = modes->is_system_wide && !cpu->current && !cpu->has_lost &&
                    cpu->since_ns == modes->start_ns && event->kind != KERNEL_RUN;
    uint64_t since_ns = is_first ? cpu->since_ns : event->time_ns;
    struct task *task = task_of(modes, cpu, event, since_ns);

    if (cpu->current != task)
        put_on_cpu(modes, task, event, task->since_ns > since_ns ? event->time_ns : since_ns);
    advance(modes, task, event->time_ns);
    return task;
}

static enum task_state state_of(const struct task *task, enum mode mode)
{
    const struct mode_frame *top = top_of(task);

    switch (mode) {
    case MODE_FAULT:
        return STATE_FAULT;
    case MODE_IRQ:
        return STATE_IRQ;
    case MODE_SOFTIRQ:
    case MODE_TASKLET:
    case MODE_TIMER:
        return STATE_SOFTIRQ;
    case MODE_HRTIMER:
        return top && top->state == STATE_SOFTIRQ ? STATE_SOFTIRQ : STATE_IRQ;
    case MODE_FUNCTION:
        return top ? top->state : STATE_SYSTEM;
    default:
        return STATE_SYSTEM;
    }
}

/* Whether the event can start inside a frame of its own mode. */
static bool can_nest(const struct mode_frame *frame, const struct kernel_event *event)
{
    if (event->mode == MODE_FUNCTION)
        return frame->id < event->id || frame->ended;
    /* One line's handler may call another's, and a hard timer may interrupt a soft one. */
    return (event->mode == MODE_IRQ || event->mode == MODE_HRTIMER) && frame->id != event->id;
}

/* How many of the task's frames can still be open when this one starts. */
static size_t depth_for(const struct task *task, const struct kernel_event *event)
{
    if (event->mode == MODE_SYSCALL || event->mode == MODE_WORK || event->flags & FLAG_USER)
        return 0;
    array_for_each(frame, &task->frames)
        if (frame->mode == event->mode && !can_nest(frame, event))
            return frame - task->frames.items;
    return task->frames.count;
}

static void enter(struct modes *modes, struct task *task, const struct kernel_event *event)
{
    pop_to(modes, task, depth_for(task, event));
    if (event->mode == MODE_SYSCALL || event->flags & FLAG_USER)
        learn_base(modes, task, STATE_USER);
    if (task->frames.count < DEEPEST_MODES)
        push(modes, task,
             (struct mode_frame){.mode = event->mode,
                                 .state = state_of(task, event->mode),
                                 .symbol = event->symbol,
                                 .id = event->id,
                                 .flags = event->flags});
}

static struct mode_frame *frame_left_by(const struct task *task, const struct kernel_event *event)
{
    /* A return from a signal handler has lost its number. */
    bool is_any = event->flags & FLAG_NO_RESULT;

    for (size_t i = task->frames.count; i-- > 0;) {
        struct mode_frame *frame = &task->frames.items[i];

        if (frame->mode == event->mode && !frame->ended && (is_any || frame->id == event->id) &&
            (event->mode != MODE_FUNCTION || frame->symbol == event->symbol))
            return frame;
    }
    return NULL;
}

/*
 * The kernel reports the end of a fault from inside a function, and functions end between its
 * report of a switch and the switch itself. Such a frame ends with the one inside it.
 */
static bool outlasts(const struct mode_frame *inner, const struct mode_frame *frame)
{
    if (frame->mode == MODE_FAULT)
        return inner->mode == MODE_FUNCTION;
    return frame->mode == MODE_FUNCTION && is_absence(inner);
}

static void leave(struct modes *modes, struct task *task, const struct kernel_event *event)
{
    struct mode_frame *frame = frame_left_by(task, event);

    if (frame) {
        frame->ended = true;
        frame->result = event->value;
        frame->flags |= event->flags;
        while (top_of(task) != frame && !outlasts(top_of(task), frame))
            pop(modes, task);
        pop_ended(modes, task);
    }
    if (event->mode == MODE_SYSCALL) {
        pop_to(modes, task, 0);
        learn_base(modes, task, STATE_SYSTEM);
    }
}

static void switch_out(struct modes *modes, struct task *task, bool sleeps)
{
    if (!task->thread.tid || (task->exited && sleeps))
        pop_to(modes, task, 0);
    else
        push(modes, task,
             (struct mode_frame){.mode = sleeps ? MODE_ASLEEP : MODE_PREEMPTED,
                                 .state = sleeps ? STATE_ASLEEP : STATE_PREEMPTED});
    *(sleeps ? &task->totals.sleeps : &task->totals.preemptions) += !task->exited;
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
    struct task *task = take_place(modes, event);

    if (event->kind == KERNEL_ENTER) {
        enter(modes, task, event);
    } else if (event->kind == KERNEL_LEAVE) {
        leave(modes, task, event);
    } else if (event->kind == KERNEL_SLEEP || event->kind == KERNEL_PREEMPT) {
        switch_out(modes, task, event->kind == KERNEL_SLEEP);
    } else if (event->kind == KERNEL_FORK) {
        add_child(modes, event);
    } else if (event->kind == KERNEL_EXIT && task->thread.tid) {
        cut_frames(task);
        pop_to(modes, task, 0);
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
        advance(modes, task, event->time_ns);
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
    advance(modes, task, event->time_ns);
    if (event->kind == KERNEL_LEAVE)
        leave(modes, task, event);
    else if (event->kind == KERNEL_ENTER && task->on_cpu)
        enter(modes, task, event);
}

static void lose(struct modes *modes, const struct kernel_event *event)
{
    struct mode_cpu *cpu = cpu_of(modes, event->cpu);
    struct task *task = cpu->current;

    if (event->mode != MODE_FUNCTION) {
        if (task)
            lose_track(modes, task, event->time_ns);
        cpu->has_lost = true;
        cpu->is_switching = false;
        modes->blind_until_ns = MAX(modes->blind_until_ns, MAX(event->id, event->time_ns));
    } else if (task) {
        advance(modes, task, event->time_ns);
        array_for_each(frame, &task->frames)
            if (frame->mode == MODE_FUNCTION)
                frame->ended = frame->doubtful = true;
        pop_ended(modes, task);
    }
}

static void start(struct modes *modes, uint64_t now_ns)
{
    modes->start_ns = now_ns;
    modes->blind_until_ns = 0;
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
        cut_frames(task);
        retire(modes, task, now_ns);
    }
    array_for_each(cpu, &modes->cpus) {
        if (*cpu) {
            lose_track(modes, &(*cpu)->idle, now_ns);
            (*cpu)->ns[STATE_UNKNOWN] += now_ns - (*cpu)->since_ns;
        }
    }
    modes->covered_ns += now_ns - modes->start_ns;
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
