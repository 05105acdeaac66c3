/* Records the calls that the interpreter reports, and keeps each thread's open ones. */
#include "libmcount/python/python.h"

/* In place of a return address. It is in no module, so there is no hook to take out there. */
enum { PYTHON_CALLER = 1 };

/* They are linked, so that a greenlet's can be put aside at once. */
struct python_call {
    struct python_call *outer; /* or the next that is free */
    const void *identity;
    uint32_t exit_tag; /* 0 unless its entry was recorded */
};

uint64_t *python_stopwatch;
/* The interpreter's lock guards these. */
static LAZY_ARRAY(struct python_call) calls;
static uint32_t call_count;
static struct python_call *free_calls;

static inline struct python_call *take_call(void)
{
    struct python_call *call = free_calls;

    if (call)
        free_calls = call->outer;
    else if ((call = lazy_item(&calls, call_count)))
        call_count++;
    return call;
}

/* Returns its caller. */
static inline struct python_call *free_call(struct python_call *call)
{
    struct python_call *outer = call->outer;

    call->outer = free_calls;
    free_calls = call;
    return outer;
}

void python_forget_calls(struct python_call *innermost)
{
    while (innermost)
        innermost = free_call(innermost);
}

inline uintptr_t python_slot(void)
{
    uintptr_t greenlet = this_thread->python.greenlet;

    return SLOT_SHARED |
           (greenlet ? greenlet << GREENLET_SHIFT | SLOT_GREENLET
                     : (uintptr_t)__builtin_frame_address(0) & -(1 << GREENLET_SHIFT));
}

static inline void follow_greenlets(enum frame_event event)
{
    if (python_has_greenlets)
        greenlets_follow(event);
}

bool python_is_over(void)
{
    return has_finished || runtime.phase != PHASE_RECORDING;
}

static __attribute__((noinline)) struct site *add_site(uintptr_t key, struct py_object *called)
{
    uint64_t start;
    uint32_t probe;

    if (python_stopwatch || python_is_starting || python_is_over())
        return NULL;
    start = pool_ticks();
    probe = names_probe_of(called);
    record_stall(start);
    return probe ? site_for_probe(PYTHON_CALLER, key, probe) : NULL;
}

static __attribute__((noinline)) void follow_while_python_is_off(void)
{
    struct python_errors errors;

    follow_changes();
    if (!python_is_over() || !python_reporter)
        return;
    errors = python_errors_save();
    python_reporter->stop();
    python_errors_restore(&errors);
}

/* The calibration's loop is the outermost call. */
static void time_inner_call(const struct python_call *call, int sign)
{
    if (python_stopwatch && call->outer)
        *python_stopwatch += sign * pool_ticks();
}

static inline void enter(const void *identity, uintptr_t key, struct py_object *called)
{
    struct site *site = site_find(PYTHON_CALLER, key) ?: add_site(key, called);
    struct thread *thread = this_thread ?: thread_obtain();
    struct python_call *call = thread ? take_call() : NULL;
    int32_t flags;

    if (ftr_is_off)
        follow_while_python_is_off();
    if (!call) {
        if (!python_is_over())
            pool_count_loss(LOSS_NO_MEMORY, 1);
        return;
    }
    *call = (struct python_call){thread->python.innermost, identity, 0};
    thread->python.innermost = call;
    flags = site ? shared_load(&site->stub) : STUB_MUTED;
    if (flags & STUB_MUTED || (ftr_is_off && !(flags & STUB_HAS_RULE))) {
        time_inner_call(call, -1);
        return;
    }
    call->exit_tag = site->tag - RECORD_ENTER_PAIRED + RECORD_EXIT_PAIRED;
    if (flags & STUB_SPECIAL)
        ftr_entry_action(site, (uintptr_t *)python_slot(), NULL);
    else
        ftr_record(site->tag, python_slot());
}

void python_enter_code(const void *identity, struct py_object *code)
{
    follow_greenlets(FRAME_STARTS);
    enter(identity, names_key_of(code), code);
}

void python_enter_builtin(const struct py_method_definition *definition, struct py_object *called)
{
    follow_greenlets(FRAME_GOES_ON);
    enter(definition, (uintptr_t)definition, called);
}

static inline struct python_call *innermost(void)
{
    return this_thread ? this_thread->python.innermost : NULL;
}

static inline void leave(struct python_call *call, uintptr_t end)
{
    if (!call->exit_tag)
        time_inner_call(call, 1);
    else if (call->exit_tag & TAG_ACTS)
        ftr_exit_action(call->exit_tag, (uintptr_t *)(python_slot() | end), NULL);
    else if (!ftr_is_off)
        ftr_record(call->exit_tag, python_slot() | end);
    this_thread->python.innermost = free_call(call);
}

/* If a trace function has raised an exception, the ends of calls inside it were not reported. */
void python_leave_code(const void *identity, uintptr_t end)
{
    struct python_call *call;

    follow_greenlets(FRAME_ENDS);
    for (call = innermost(); call && call->identity != identity;)
        call = call->outer;
    /* It may have begun before the tracing did. */
    if (!call)
        return;
    while (innermost() != call)
        leave(innermost(), EXIT_UNFINISHED);
    leave(call, end);
}

bool python_is_in_builtin(const struct py_method_definition *definition)
{
    const struct python_call *call = innermost();

    return call && call->identity == definition;
}

/* The interpreter reports the return of some that it has not shown to be built-in at the call. */
void python_leave_builtin(const struct py_method_definition *definition, uintptr_t end)
{
    follow_greenlets(FRAME_GOES_ON);
    if (python_is_in_builtin(definition))
        leave(innermost(), end);
}

void python_cut_calls(void)
{
    while (innermost())
        leave(innermost(), EXIT_UNFINISHED);
    if (this_thread)
        this_thread->python.frame = this_thread->python.root_frame = NULL;
}
