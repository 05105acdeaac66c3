/*
 * Up to 3.11, a thread reports calls to its profile function. It has only one, so the runtime steps
 * aside while the program uses that. The function is written straight into the thread's state: a
 * new thread does not yet hold the interpreter's lock, and the program's audit hooks see nothing.
 */
#include "libmcount/python/python.h"

static bool has_stepped_aside; /* in some thread */
static bool is_own_change;

static int take_event(struct py_object *unused, struct py_object *frame, int event,
                      struct py_object *argument)
{
    const struct py_method_definition *definition;

    (void)unused;
    if (event == PY_TRACE_CALL) {
        struct py_object *code = py.PyFrame_GetCode(frame);

        python_enter_code(frame, code);
        py.Py_DecRef(code);
    } else if (event == PY_TRACE_RETURN) {
        python_leave_code(frame, argument ? 0 : EXIT_UNWOUND);
    } else if (event >= PY_TRACE_C_CALL && event <= PY_TRACE_C_RETURN &&
               (definition = definition_of(argument))) {
        if (event == PY_TRACE_C_CALL)
            python_enter_builtin(definition, argument);
        else
            python_leave_builtin(definition, event == PY_TRACE_C_RETURN ? 0 : EXIT_UNWOUND);
    }
    return 0;
}

static py_profile_function_t **profile_of(struct py_thread *thread)
{
    return python_minor == 9    ? &thread->v9.profile
           : python_minor == 10 ? &thread->v10.profile
                                : &thread->v11.profile;
}

void profiler_follow_thread(struct py_thread *own)
{
    if (*profile_of(own) || own->interpreter != py.PyInterpreterState_Main() || has_finished)
        return;
    *profile_of(own) = take_event;
    /* Otherwise the interpreter does this when that function returns. */
    if (own->tracing_depth)
        return;
    if (python_minor == 9)
        own->v9.uses_tracing = true;
    else if (python_minor == 10)
        *own->v10.uses_tracing = true;
    else
        *own->v11.uses_tracing = UINT8_MAX;
}

static int come_back(void *unused)
{
    (void)unused;
    if (python_reporter)
        profiler_follow_thread(py.PyThreadState_Get());
    return 0;
}

void profiler_take_audit(const char *event)
{
    if (!text_equals(event, "sys.setprofile")) {
        if (has_stepped_aside)
            come_back(NULL);
    } else if (!is_own_change) {
        has_stepped_aside = true;
        python_cut_calls();
        python_note(UNTRACED_PYTHON_PROFILER);
        /* The change is yet to be made, and may leave the place free. */
        py.Py_AddPendingCall(come_back, NULL);
    }
}

bool profiler_is_in_place(void)
{
    return python_reporter == &python_profiler && *profile_of(py.PyThreadState_Get()) == take_event;
}

struct py_object *profiler_stay_through(py_function_t *set_profile, struct py_object *sys)
{
    struct py_object *result;

    is_own_change = true;
    result = set_profile(sys, py._Py_NoneStruct);
    is_own_change = false;
    profiler_follow_thread(py.PyThreadState_Get());
    return result;
}

/* By the interpreter's own function, which shows whether its layout is the expected one. */
static bool start(void)
{
    bool fits;

    is_own_change = true;
    py.PyEval_SetProfile(take_event, NULL);
    fits = *profile_of(py.PyThreadState_Get()) == take_event;
    if (!fits)
        py.PyEval_SetProfile(NULL, NULL);
    is_own_change = false;
    return fits;
}

static void stop(void)
{
    *profile_of(py.PyThreadState_Get()) = NULL;
}

const struct python_reporter python_profiler = {start, stop};
