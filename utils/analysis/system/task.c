#include "utils/analysis/system/task.h"

static bool is_interrupt(enum task_state state)
{
    return state == STATE_IRQ || state == STATE_SOFTIRQ;
}

static enum task_state base_state(const struct task *task)
{
    if (!task->thread.tid)
        return STATE_IDLE;
    return task->thread.is_kernel || task->exited ? STATE_SYSTEM : STATE_USER;
}

/*
 * Recording may start inside a system call, which shows only at its exit, and a fault may never
 * end. Such time is held, by CPU, until a later event says what it was.
 */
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

void task_learn_base(struct modes *modes, struct task *task, enum task_state was_in)
{
    if (!task->knows_base)
        settle(modes, task, STATE_USER, was_in);
    task->knows_base = true;
}

static enum task_state absent_state(const struct modes *modes, struct task *task)
{
    struct mode_frame *top = task_top(task);

    /* It may have run where nothing was recorded. */
    if (task->since_ns < modes->lost_until_ns)
        array_for_each(frame, &task->frames)
            frame->doubtful = true;
    if (!is_off_cpu_frame(top))
        return task->is_new && task->since_ns >= modes->lost_until_ns ? STATE_WAITING
                                                                      : STATE_UNKNOWN;
    if (top->doubtful)
        return STATE_UNKNOWN;
    return top->mode == MODE_ASLEEP && task->woken_ns ? STATE_WAITING : top->state;
}

void task_advance(struct modes *modes, struct task *task, uint64_t now_ns)
{
    struct mode_frame *top = task_top(task);
    enum task_state state = top ? top->state : base_state(task);
    uint64_t ns = charged_part(modes, task->since_ns, now_ns);

    if (top) {
        top->own_ns += ns;
        top->whole_own_ns += now_ns - task->since_ns;
    }
    if (!task->on_cpu)
        task->totals.ns[absent_state(modes, task)] += task->exited ? 0 : ns;
    else if (state == STATE_FAULT ||
             (state == STATE_USER && modes->has_system_calls && !task->knows_base))
        hold(task, task->cpu, state, ns);
    else
        charge(modes, task, task->cpu, state, ns);
    task->since_ns = now_ns;
}

void task_push(struct modes *modes, struct task *task, struct mode_frame frame)
{
    frame.start_ns = task->since_ns;
    frame.cpu = task->cpu;
    array_add(&task->frames, frame);
    if (modes->listener.enter)
        modes->listener.enter(modes->listener.context, task, task_top(task));
}

/* Time is charged only to the innermost frame, and passed outwards as each frame ends. */
static void add_to_parent(struct mode_frame *parent, const struct mode_frame *frame)
{
    if (frame->mode == MODE_ASLEEP) {
        parent->asleep_ns += frame->own_ns;
    } else if (frame->mode == MODE_PREEMPTED) {
        parent->preempted_ns += frame->own_ns;
    } else if (is_interrupt(frame->state) && frame->mode != MODE_FUNCTION) {
        parent->interrupted_ns += frame->own_ns;
    } else {
        parent->own_ns += frame->own_ns;
        parent->whole_own_ns += frame->whole_own_ns;
    }
    parent->interrupted_ns += frame->interrupted_ns;
    parent->preempted_ns += frame->preempted_ns;
    parent->asleep_ns += frame->asleep_ns;
}

void task_pop(struct modes *modes, struct task *task)
{
    const struct mode_frame *frame = array_last(&task->frames);
    struct mode_frame *parent;

    if (modes->listener.leave)
        modes->listener.leave(modes->listener.context, task, frame, task->since_ns);
    task->frames.count--;
    parent = task_top(task);
    if (parent)
        add_to_parent(parent, frame);
    /* A fault that fails has no end, and the thread has gone on with what it was doing. */
    if (frame->mode == MODE_FAULT)
        settle(modes, task, STATE_FAULT,
               frame->ended ? STATE_FAULT
               : parent     ? parent->state
                            : base_state(task));
}

void task_pop_to(struct modes *modes, struct task *task, size_t depth)
{
    while (task->frames.count > depth)
        task_pop(modes, task);
}

void task_cut_frames(struct task *task)
{
    array_for_each(frame, &task->frames)
        frame->is_cut = true;
}

void task_pop_ended(struct modes *modes, struct task *task)
{
    while (task->frames.count && task_top(task)->ended)
        task_pop(modes, task);
}

static enum task_state state_of(const struct task *task, enum mode mode)
{
    const struct mode_frame *top = task_top(task);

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
    /* These start only on an empty stack, so any open frame has lost its end. */
    if (event->mode == MODE_SYSCALL || event->mode == MODE_WORK || event->flags & FLAG_USER)
        return 0;
    array_for_each(frame, &task->frames)
        if (frame->mode == event->mode && !can_nest(frame, event))
            return frame - task->frames.items;
    return task->frames.count;
}

void task_enter(struct modes *modes, struct task *task, const struct kernel_event *event)
{
    task_pop_to(modes, task, depth_for(task, event));
    if (event->mode == MODE_SYSCALL || event->flags & FLAG_USER)
        task_learn_base(modes, task, STATE_USER);
    if (task->frames.count < DEEPEST_MODES)
        task_push(modes, task,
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
    return frame->mode == MODE_FUNCTION && is_off_cpu_frame(inner);
}

void task_leave(struct modes *modes, struct task *task, const struct kernel_event *event)
{
    struct mode_frame *frame = frame_left_by(task, event);

    if (frame) {
        frame->ended = true;
        frame->result = event->value;
        frame->flags |= event->flags;
        while (task_top(task) != frame && !outlasts(task_top(task), frame))
            task_pop(modes, task);
        task_pop_ended(modes, task);
    }
    if (event->mode == MODE_SYSCALL) {
        task_pop_to(modes, task, 0);
        task_learn_base(modes, task, STATE_SYSTEM);
    }
}
