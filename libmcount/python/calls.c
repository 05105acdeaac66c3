/* Records the calls that the interpreter reports, and keeps each thread's open ones. */
#include "libmcount/python/python.h"

/* In place of a return address. It is in no module, so there is no hook to take out there. */
enum { PYTHON_CALLER = 1 };

uint64_t *python_stopwatch;

static inline uintptr_t shared_slot(void)
{
    return (uintptr_t)__builtin_frame_address(0) | SLOT_SHARED;
}

static bool is_over(void)
{
    return has_finished || runtime.phase != PHASE_RECORDING;
}

static __attribute__((noinline)) struct site *add_site(uintptr_t key, struct py_object *called)
{
    uint64_t start;
    uint32_t probe;

    if (python_stopwatch || python_is_starting || is_over())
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
    if (!is_over() || !python_reporter)
        return;
    errors = python_errors_save();
    python_reporter->stop();
    python_errors_restore(&errors);
}

/* The calibration's loop is the outermost call. */
static void time_inner_call(const struct python_calls *calls, int sign)
{
    if (python_stopwatch && calls->count == 2)
        *python_stopwatch += sign * pool_ticks();
}

static inline void enter(const void *identity, bool is_builtin, uintptr_t key,
                         struct py_object *called)
{
    struct site *site = site_find(PYTHON_CALLER, key) ?: add_site(key, called);
    struct thread *thread = this_thread ?: thread_obtain();
    struct python_call *call = thread ? lazy_item(&thread->python.open, thread->python.count) : 0;
    int32_t flags;

    if (ftr_is_off)
        follow_while_python_is_off();
    if (!call) {
        if (!is_over())
            pool_count_loss(LOSS_NO_MEMORY, 1);
        return;
    }
    thread->python.count++;
    *call = (struct python_call){identity, 0, is_builtin};
    flags = site ? shared_load(&site->stub) : STUB_MUTED;
    if (flags & STUB_MUTED || (ftr_is_off && !(flags & STUB_HAS_RULE))) {
        time_inner_call(&thread->python, -1);
        return;
    }
    call->exit_tag = site->tag - RECORD_ENTER_PAIRED + RECORD_EXIT_PAIRED;
    if (flags & STUB_SPECIAL)
        ftr_entry_action(site, (uintptr_t *)shared_slot(), NULL);
    else
        ftr_record(site->tag, shared_slot());
}

void python_enter_code(const void *identity, struct py_object *code)
{
    enter(identity, false, names_key_of(code), code);
}

void python_enter_builtin(const struct py_method_definition *definition, struct py_object *called)
{
    enter(definition, true, (uintptr_t)definition, called);
}

static inline struct python_call *innermost(void)
{
    struct python_calls *calls = this_thread ? &this_thread->python : NULL;

    return calls && calls->count ? lazy_item(&calls->open, calls->count - 1) : NULL;
}

static inline void leave(const struct python_call *call, uintptr_t end)
{
    if (!call->exit_tag)
        time_inner_call(&this_thread->python, 1);
    else if (call->exit_tag & TAG_ACTS)
        ftr_exit_action(call->exit_tag, (uintptr_t *)(shared_slot() | end), NULL);
    else if (!ftr_is_off)
        ftr_record(call->exit_tag, shared_slot() | end);
    this_thread->python.count--;
}

/* It has calls inside it that were never reported to end, or it began before the tracing did. */
static __attribute__((noinline)) void leave_outer_call(const void *identity, uintptr_t end)
{
    struct python_calls *calls = &this_thread->python;
    uint32_t depth = calls->count;
    bool skips_code = false;

    for (; depth && lazy_item(&calls->open, depth - 1)->identity != identity; depth--)
        skips_code |= !lazy_item(&calls->open, depth - 1)->is_builtin;
    /* Otherwise a trace function has raised an exception. */
    if (skips_code && python_has_greenlets) {
        python_has_greenlets = false;
        python_note(UNTRACED_PYTHON_STACKS);
    }
    while (depth && calls->count >= depth)
        leave(innermost(), calls->count == depth ? end : EXIT_UNFINISHED);
}

void python_leave_code(const void *identity, uintptr_t end)
{
    const struct python_call *call = innermost();

    if (call && call->identity == identity)
        leave(call, end);
    else if (call)
        leave_outer_call(identity, end);
}

bool python_is_in_builtin(const struct py_method_definition *definition)
{
    const struct python_call *call = innermost();

    return call && call->identity == definition;
}

/* The interpreter reports the return of some that it has not shown to be built-in at the call. */
void python_leave_builtin(const struct py_method_definition *definition, uintptr_t end)
{
    if (python_is_in_builtin(definition))
        leave(innermost(), end);
}

void python_cut_calls(void)
{
    for (const struct python_call *call; (call = innermost());)
        leave(call, EXIT_UNFINISHED);
}
