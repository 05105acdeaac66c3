/*
 * Follows kernel events with a stack of modes for each thread, and for each CPU's idle task. Every
 * moment is charged once, to the innermost mode. Time off the CPU is a mode too, so a sleep lies
 * inside its system call. The recorder nests a thread's calls with this, and `system` adds it up.
 *
 * Time that the events do not explain is STATE_UNKNOWN, and a frame is timed only if it is `exact`.
 */
#ifndef FTR_UTILS_ANALYSIS_SYSTEM_MODES_H
#define FTR_UTILS_ANALYSIS_SYSTEM_MODES_H

#include "utils/analysis/system/spread.h"
#include "utils/base/map.h"
#include "utils/trace/kernel/event.h"
#include "utils/trace/read/timing.h"

enum { DEEPEST_MODES = 256 };

enum task_state {
    STATE_USER,
    STATE_SYSTEM, /* a system call, or a kernel thread's work */
    STATE_FAULT,
    STATE_IRQ,
    STATE_SOFTIRQ,
    STATE_IDLE,
    STATE_PREEMPTED,
    STATE_WAITING, /* new or woken, and without a CPU so far */
    STATE_ASLEEP,
    STATE_UNKNOWN,
    STATES,
};

struct mode_frame {
    enum mode mode;
    enum task_state state;
    struct kernel_symbol *symbol;
    uint64_t id;
    uint32_t flags; /* of the events at both ends */
    uint32_t cpu;   /* at its start */
    int64_t result;
    uint64_t start_ns;
    /* These four add up to its time in the window. Faults and functions inside it are its own. */
    uint64_t own_ns;
    uint64_t interrupted_ns;
    uint64_t preempted_ns;
    uint64_t asleep_ns;
    uint64_t whole_own_ns; /* in the window or not */
    bool ended;            /* its end was seen */
    bool is_cut;           /* it lasted until its thread or the events ended */
    bool doubtful;         /* events were lost while it was open */
};

static inline bool frame_is_exact(const struct mode_frame *frame)
{
    return frame->ended && !frame->doubtful;
}

struct held_time {
    uint32_t cpu;
    enum task_state state;
    uint64_t ns;
};

struct task_totals {
    uint64_t ns[STATES];
    uint64_t sleeps;
    uint64_t preemptions;
    uint64_t migrations;
    struct spread wakeups; /* from each until it ran */
};

struct task {
    struct kernel_thread thread;
    uint32_t serial; /* counts the tasks from 1, as ids come back; 0 for an idle task */
    ARRAY(struct mode_frame) frames;
    struct task_totals totals;
    uint64_t woken_ns; /* in its present sleep, or 0 */
    uint64_t since_ns; /* charged up to here */
    /* Time whose state a later event decides: in a fault, or before it is seen in user code. */
    ARRAY(struct held_time) held;
    uint32_t cpu; /* the last that it was on */
    bool has_run;
    bool on_cpu;
    bool is_new;
    bool knows_base; /* an empty stack means user code */
    bool exited;
};

/* And not yet woken. */
static inline bool task_is_asleep(const struct task *task)
{
    return task->frames.count && array_last(&task->frames)->mode == MODE_ASLEEP && !task->woken_ns;
}

struct mode_cpu {
    struct task *current; /* null while that is not known */
    struct task idle;
    uint64_t since_ns; /* of not knowing */
    bool has_lost;     /* since then */
    bool is_switching; /* one task has left it, and the next is about to run */
    uint64_t ns[STATES];
};

/* Any may be null. The frame is the last of the task's. */
struct mode_listener {
    void *context;
    void (*enter)(void *context, const struct task *task, const struct mode_frame *frame);
    void (*leave)(void *context, const struct task *task, const struct mode_frame *frame,
                  uint64_t end_ns);
    /* No more will be heard of the task, whose times are now complete. */
    void (*retire)(void *context, const struct task *task);
};

/* The caller fills in the first five, and leaves the rest zero. */
struct modes {
    struct mode_listener listener;
    const struct window *window; /* times and counts have only what lies in it; null for all */
    bool has_system_calls;
    bool is_system_wide;
    bool forgets_exited;           /* at once, to bound the memory of a long recording */
    ARRAY(struct mode_cpu *) cpus; /* null for one without events */
    struct map tasks;
    uint32_t serials;
    uint64_t start_ns;
    uint64_t lost_until_ns; /* the end of the last loss */
    uint64_t covered_ns;    /* from each start to its stop */
};

/* Events come in order, between a KERNEL_START and a KERNEL_STOP. */
void modes_add(struct modes *modes, const struct kernel_event *event);
void modes_deinit(struct modes *modes);

/* The task that has the CPU, or null. */
const struct task *modes_current(const struct modes *modes, uint32_t cpu);
/* How many have had an event. */
size_t modes_cpus_seen(const struct modes *modes);

#endif
