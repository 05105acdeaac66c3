/*
 * A *pause* stops every thread of a process with ptrace, does some work, and lets them all go on as
 * if nothing had happened.
 *
 * The tracer is a short-lived process that shares the recorder's memory. So it finishes its work
 * even if the recorder is killed, and its end releases all threads at once. It never takes a
 * thread's stop from the kernel, so a signal that was on its way is still delivered then. Where
 * only an ancestor may trace, the tracer is a thread instead.
 */
#ifndef FTR_CMD_RECORD_INJECT_PAUSE_H
#define FTR_CMD_RECORD_INJECT_PAUSE_H

#include "arch/contract/tool/threads.h"
#include "cmd/record/inject/remote.h"

enum stop_state {
    STOP_AWAITED,
    STOP_PLAIN,
    STOP_AT_SIGNAL,
    /* In a wait that nothing interrupts. It stops before it runs again, but of its registers only
     * the program counter and the stack pointer are known, and none can be set. */
    STOP_IN_KERNEL,
    STOP_GONE,
};

struct stopped_thread {
    pid_t tid;
    enum stop_state state;
    struct thread_registers registers;
};

struct pause {
    struct remote *remote;
    ARRAY(struct stopped_thread) threads; /* the work finds none that is awaited or gone */
    bool was_stopped;                     /* by a signal, before the pause */
    bool may_have_vfork_child;            /* which runs on in the process's memory */
    uint64_t waited_ns;                   /* since the first attempt */
    struct error *error;
};

enum pause_result { PAUSE_DONE, PAUSE_GO_ON, PAUSE_AGAIN, PAUSE_FAILED };

/*
 * After PAUSE_GO_ON it gets another pause for the rest of its work. After PAUSE_AGAIN it is tried
 * again for a few seconds, and has said in the error what is in the way.
 */
typedef enum pause_result pause_work_t(struct pause *pause, void *context);

bool pause_process(struct remote *remote, pause_work_t *work, void *context, struct error *error);

enum tracer_kind { TRACER_NONE, TRACER_FTR, TRACER_OTHER };
/* Unless there is none, the error says who has the thread. */
enum tracer_kind find_tracer(pid_t pid, pid_t tid, struct error *error);

bool thread_store_registers(const struct stopped_thread *thread);
/* Waits until the thread, which has been resumed, stops again. Gives the status, or -1 if it ends.
 */
int thread_await_stop(pid_t tid);

#endif
