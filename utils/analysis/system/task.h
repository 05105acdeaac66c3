/* The insides of modes.h: one task's stack of modes, and the charging of its time. */
#ifndef FTR_UTILS_ANALYSIS_SYSTEM_TASK_H
#define FTR_UTILS_ANALYSIS_SYSTEM_TASK_H

#include "utils/analysis/system/modes.h"

static inline struct mode_frame *task_top(const struct task *task)
{
    return task->frames.count ? array_last(&task->frames) : NULL;
}

static inline bool is_off_cpu_frame(const struct mode_frame *frame)
{
    return frame && (frame->mode == MODE_ASLEEP || frame->mode == MODE_PREEMPTED);
}

static inline uint64_t charged_part(const struct modes *modes, uint64_t start_ns, uint64_t end_ns)
{
    return modes->window ? window_part(*modes->window, start_ns, end_ns) : end_ns - start_ns;
}

/* Whether what happens at this time is counted. */
static inline bool is_counted(const struct modes *modes, uint64_t time_ns)
{
    return !modes->window || window_has(*modes->window, time_ns);
}

/* Charges its time until now. The others act at the time that it has been charged up to. */
void task_advance(struct modes *modes, struct task *task, uint64_t now_ns);
/* Says what its time with an empty stack has been so far, unless that is known. */
void task_learn_base(struct modes *modes, struct task *task, enum task_state was_in);

void task_push(struct modes *modes, struct task *task, struct mode_frame frame);
void task_pop(struct modes *modes, struct task *task);
void task_pop_to(struct modes *modes, struct task *task, size_t depth);
void task_pop_ended(struct modes *modes, struct task *task);
void task_cut_frames(struct task *task);

/* These two first pop the frames that the event shows to be over. */
void task_enter(struct modes *modes, struct task *task, const struct kernel_event *event);
void task_leave(struct modes *modes, struct task *task, const struct kernel_event *event);

#endif
