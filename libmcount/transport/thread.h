/*
 * A thread's state. Static TLS comes out of every thread's stack, so it holds only a pointer, which
 * is null until the thread first needs the state. The folders above keep their parts here too.
 */
#ifndef FTR_LIBMCOUNT_TRANSPORT_THREAD_H
#define FTR_LIBMCOUNT_TRANSPORT_THREAD_H

#include "libmcount/transport/transport.h"

#pragma GCC visibility push(hidden)

/* Calls nested deeper than this among those of --snapshot-over are not timed. */
enum { MOST_TIMED = 16 };
enum { MOST_FILTER_FRAMES = MOST_LEVELS + 8 };

struct stream_writer {
    struct stream_origin origin;
    struct chunk *chunk;
    uint32_t index; /* of the chunk; in a ring, that of any large one */
    enum loss_cause loss_cause;
    struct ring ring;
    uint32_t chunks_used;
    uint32_t epoch; /* of its last call */
    uint64_t stalled_since;
    uint64_t lost;    /* since the last record */
    uint64_t *counts; /* its row, or null */
};

/* What wrap/unwind.c knows of an unwinder's work on the thread. */
struct unwinding {
    uint64_t lookup_ticks; /* when it last looked for a table, until the next record; else 0 */
    uintptr_t *slot;       /* of the call whose stub was taken out, or null */
    uintptr_t stub;
};

struct counter_sample {
    struct raw_count raw;
    bool is_good;
};

struct counting {
    uint32_t image; /* that the pages are mapped in; 0 if the thread is not counting */
    bool is_running;
    bool has_waited; /* for the recorder, so the stretch is the runtime's */
    const volatile struct perf_event_mmap_page *pages[MAX_COUNTERS];
    struct counter_sample starts[MAX_COUNTERS];
    struct counter_reading readings[MAX_COUNTERS];
};

struct timed_call {
    uintptr_t slot;
    /* On the thread's own clock. */
    uint64_t start;
    uint64_t deadline;
    uint32_t probe;
};

/* What the filters say of the calls inside a call. */
struct reach {
    uint8_t levels;
    bool is_inside;  /* an -F */
    bool is_blocked; /* by -N */
    bool is_chosen;  /* by `every` */
};

/* An open call that has changed the reach. */
struct filter_frame {
    uintptr_t slot;
    /* For -finstrument-functions. */
    uintptr_t function;
    uintptr_t stack;      /* its stack pointer at the entry */
    uintptr_t inner_slot; /* of the outermost call of the same function inside it */
    uint32_t tag;
    struct reach reach;
    bool is_recorded;
    bool is_passed_over;
    bool is_inlined;
    bool may_be_over; /* with no exit */
    bool has_skipped; /* calls that may still be open, though it keeps all now */
};

/* See hooks/filter.c. */
struct call_filter {
    uint32_t gate; /* that the frames are for */
    uint32_t count;
    uint32_t open_spans;
    uint32_t debt;    /* of counting levels, in calls that it would have to skip */
    uint16_t skipped; /* as ftr_filter last had it */
    bool ignores_levels;
    bool is_busy;
    bool is_blocked; /* for a signal handler that comes meanwhile */
    bool must_record;
    bool has_given_up;
    uintptr_t stack_low, stack_size;
    uintptr_t signal_stack_low, signal_stack_size;
    struct filter_frame frames[MOST_FILTER_FRAMES];
};

/* See resources/stack_walk.c. */
struct stack_walker {
    struct walk_memory *memory; /* mapped at its first walk, and kept */
    const uintptr_t *user;      /* where the walk that is using that has started; or null */
    uintptr_t low, high;        /* of the thread's own stack */
    uint32_t walks;
    /* Of its last stack. */
    uint32_t count;
    const void *callee;
    uint32_t frame;
    uint32_t unloads;
};

/* Of a thread, or of one of its greenlets. */
struct python_stack {
    struct python_call *innermost; /* see python/calls.c */
    /* The rest is for python/greenlets.c. */
    const void *root_frame;
    const void *frame; /* that was running after the last event */
    uint32_t greenlet; /* 0 for the main one */
};

struct thread {
    struct thread *next_free;
    struct {
        uint32_t image; /* 0 if the state is free */
        int pid;
        int tid;
    } owner;
    uint32_t sharers; /* how many children run on its TLS */
    uint32_t fork_id; /* set while this thread forks */
    struct fork_calls fork_calls;
    struct stream_writer stream;
    uint64_t stalled_ticks;
    struct unwinding unwinding;
    struct counting counting;
    uint32_t timed_count;
    struct timed_call timed[MOST_TIMED];
    struct call_filter filter;
    struct stack_walker walker;
    struct python_stack python;
};

extern __thread struct thread *this_thread;

/* `on_exit` is called as each thread that has a state ends. */
void threads_start(void (*on_exit)(void *));
void threads_stop(void);
/* This thread's state, which is made if need be; null without memory. Block signals first. */
struct thread *thread_claim(void);
/* The same for code that may be outside a guard, where no record has made it. */
struct thread *thread_obtain(void);
/* Asks for a call at the thread's exit. That may come again, after a later destructor's calls. */
void thread_watch_exit(void);
/* Another copy of libc is coming, which gives out the same pthread keys. */
void threads_leave_keys_alone(void);

#pragma GCC visibility pop

#endif
