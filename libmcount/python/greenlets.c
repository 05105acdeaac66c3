/*
 * Follows a thread from one greenlet to another, as under gevent. Each greenlet has its own chain
 * of frames, so a switch shows in the next event, and the chain's root tells which greenlet it is.
 *
 * An event loop in C can wait and make library calls before that event, so greenlet's trace
 * function adds one at the switch itself. It is set only in a thread that has switched, since that
 * gives a thread a state which greenlet must clean up, and only while the program has none.
 */
#include "libmcount/python/python.h"

enum { BUCKETS = 1 << 14 };

struct suspended {
    struct suspended *next; /* in its bucket, or the next that is free */
    struct python_stack stack;
    uint32_t timed_count;
    struct timed_call timed[MOST_TIMED];
};

/* The interpreter's lock guards these. */
static LAZY_ARRAY(struct suspended *) buckets;
static LAZY_ARRAY(struct suspended) entries;
static uint32_t entry_count, last_greenlet;
static struct suspended *free_entries;

/* A running frame keeps its callers alive. */
static struct py_object *caller_of(struct py_object *frame)
{
    struct py_object *caller = py.PyFrame_GetBack(frame);

    if (caller)
        py.Py_DecRef(caller);
    else
        py.PyErr_Clear();
    return caller;
}

static struct py_object *root_of(struct py_object *frame)
{
    for (struct py_object *caller; (caller = caller_of(frame));)
        frame = caller;
    return frame;
}

static struct suspended **bucket_of(const void *root_frame)
{
    return lazy_item(&buckets, (uintptr_t)root_frame / sizeof(struct py_object) % BUCKETS);
}

/* What it returns is free, and so is good only until the next is suspended. */
static const struct suspended *take_suspended(const void *root_frame)
{
    struct suspended **link = bucket_of(root_frame), *found;

    while (link && *link && (*link)->stack.root_frame != root_frame)
        link = &(*link)->next;
    if (!link || !(found = *link))
        return NULL;
    *link = found->next;
    found->next = free_entries;
    free_entries = found;
    return found;
}

static void suspend(const struct thread *thread)
{
    struct suspended **bucket = bucket_of(thread->python.root_frame);
    struct suspended *entry = free_entries ?: lazy_item(&entries, entry_count);

    if (!bucket || !entry) {
        python_cut_calls();
        return;
    }
    entry_count += !free_entries;
    free_entries = entry->next;
    entry->stack = thread->python;
    entry->timed_count = thread->timed_count;
    for (uint32_t i = 0; i < entry->timed_count; i++)
        entry->timed[i] = thread->timed[i];
    entry->next = *bucket;
    *bucket = entry;
}

/* Calls from before the import of greenlet have no known root, and are taken to have this one. */
static void move_to(struct thread *thread, const void *root_frame, bool is_new)
{
    bool has_switched = thread->python.root_frame || !root_frame;
    const struct suspended *known;

    if (thread->python.root_frame)
        suspend(thread);
    known = take_suspended(root_frame);
    /* That one has died without running again, and its frame's memory is in new use. */
    if (known && is_new) {
        python_forget_calls(known->stack.innermost);
        known = NULL;
    }
    if (known) {
        thread->python = known->stack;
        deadline_replace(thread, known->timed, known->timed_count);
    } else if (has_switched) {
        last_greenlet = last_greenlet % MOST_GREENLETS + 1;
        thread->python = (struct python_stack){.greenlet = last_greenlet};
        deadline_replace(thread, NULL, 0);
    }
    thread->python.root_frame = root_frame;
    if (known || has_switched)
        record_hint(RECORD_GREENLET, python_slot());
}

static struct py_object *on_switch(struct py_object *self, struct py_object *const *arguments,
                                   ssize_t count)
{
    struct py_object *frame = py.PyEval_GetFrame();

    (void)self, (void)arguments, (void)count;
    if (this_thread && !python_is_over()) {
        move_to(this_thread, frame ? root_of(frame) : NULL, false);
        this_thread->python.frame = frame;
    }
    py.Py_IncRef(py._Py_NoneStruct);
    return py._Py_NoneStruct;
}

static void watch_switches(void)
{
    static const struct py_method_definition definition = {"ftr", on_switch, PY_METHOD_WITH_VECTOR,
                                                           NULL};
    struct python_errors errors = python_errors_save();
    struct py_object *modules = py.PySys_GetObject("modules");
    struct py_object *module = modules ? py.PyDict_GetItemString(modules, "greenlet") : NULL;
    struct py_object *function = module ? py.PyObject_CallMethod(module, "gettrace", NULL) : NULL;

    if (function == py._Py_NoneStruct)
        py.Py_DecRef(py.PyObject_CallMethod(module, "settrace", "N",
                                            py.PyCFunction_NewEx(&definition, NULL, NULL)));
    py.Py_DecRef(function);
    python_errors_restore(&errors);
}

void greenlets_follow(enum frame_event event)
{
    struct thread *thread = this_thread ?: thread_obtain();
    struct py_object *frame = thread ? py.PyEval_GetFrame() : NULL, *caller, *before, *root;

    if (!frame)
        return;
    caller = event == FRAME_GOES_ON ? NULL : caller_of(frame);
    before = event == FRAME_STARTS ? caller : frame;
    if ((!before || before != thread->python.frame) &&
        (root = root_of(frame)) != thread->python.root_frame) {
        if (thread->python.root_frame)
            watch_switches();
        move_to(thread, root, !before);
    }
    thread->python.frame = event == FRAME_ENDS ? caller : frame;
    if (!thread->python.frame)
        thread->python.root_frame = NULL;
}
