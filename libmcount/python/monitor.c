/*
 * From 3.12, sys.monitoring reports the calls of all threads to each of six tools. If the program
 * asks for the runtime's tool id, the runtime moves to another.
 */
#include "libmcount/python/python.h"

enum { TOOLS = 6, NO_TOOL = -1 };

static long tool = NO_TOOL;
static struct py_object *monitoring;
static const struct py_method_definition *use_tool_id;

static void move_aside(void);

/* Each callback gets a code object and an offset first. None needs no count of its references. */
static struct py_object *on_start(struct py_object *self, struct py_object *const *arguments,
                                  ssize_t count)
{
    (void)self;
    if (count > 1 && arguments[0]->type == py.PyCode_Type)
        python_enter_code(arguments[0], arguments[0]);
    return py._Py_NoneStruct;
}

static struct py_object *on_return(struct py_object *self, struct py_object *const *arguments,
                                   ssize_t count)
{
    (void)self;
    if (count > 1)
        python_leave_code(arguments[0], 0);
    return py._Py_NoneStruct;
}

static struct py_object *on_unwind(struct py_object *self, struct py_object *const *arguments,
                                   ssize_t count)
{
    (void)self;
    if (count > 1)
        python_leave_code(arguments[0], EXIT_UNWOUND);
    return py._Py_NoneStruct;
}

/* The events of a call also have what is called, and its first argument. */
static const struct py_method_definition *builtin_among(struct py_object *const *arguments,
                                                        ssize_t count)
{
    return count > 3 ? definition_of(arguments[2]) : NULL;
}

static struct py_object *on_call(struct py_object *self, struct py_object *const *arguments,
                                 ssize_t count)
{
    const struct py_method_definition *definition = builtin_among(arguments, count);

    (void)self;
    if (definition)
        python_enter_builtin(definition, arguments[2]);
    if (definition && definition == use_tool_id && arguments[3]->type == py.PyLong_Type) {
        struct python_errors errors = python_errors_save();

        if (tool != NO_TOOL && py.PyLong_AsLong(arguments[3]) == tool)
            move_aside();
        python_errors_restore(&errors);
    }
    return py._Py_NoneStruct;
}

static struct py_object *on_c_return(struct py_object *self, struct py_object *const *arguments,
                                     ssize_t count)
{
    (void)self;
    python_leave_builtin(builtin_among(arguments, count), 0);
    return py._Py_NoneStruct;
}

static struct py_object *on_c_raise(struct py_object *self, struct py_object *const *arguments,
                                    ssize_t count)
{
    (void)self;
    python_leave_builtin(builtin_among(arguments, count), EXIT_UNWOUND);
    return py._Py_NoneStruct;
}

#define CALLBACK(event, function)                                                                  \
    {                                                                                              \
        event, function, PY_METHOD_WITH_VECTOR, NULL                                               \
    }

/* Each has the name of its event. */
static const struct py_method_definition callbacks[] = {
    CALLBACK("PY_START", on_start),  CALLBACK("PY_RESUME", on_start),
    CALLBACK("PY_THROW", on_start),  CALLBACK("PY_RETURN", on_return),
    CALLBACK("PY_YIELD", on_return), CALLBACK("PY_UNWIND", on_unwind),
    CALLBACK("CALL", on_call),       CALLBACK("C_RETURN", on_c_return),
    CALLBACK("C_RAISE", on_c_raise),
};
enum { CALLBACKS = sizeof callbacks / sizeof *callbacks };

/* These stay, as one may be running when it is taken away. */
static struct py_object *functions[CALLBACKS];
static long events[CALLBACKS];

static bool succeeds(struct py_object *result)
{
    py.Py_DecRef(result);
    py.PyErr_Clear();
    return result;
}

#define ASK_MONITORING(...) succeeds(py.PyObject_CallMethod(monitoring, __VA_ARGS__))

static void release(long id)
{
    ASK_MONITORING("set_events", "ll", id, 0L);
    for (int i = 0; i < CALLBACKS; i++)
        ASK_MONITORING("register_callback", "llO", id, events[i], py._Py_NoneStruct);
    ASK_MONITORING("free_tool_id", "l", id);
}

static bool take(long id)
{
    bool is_set = true;
    long all = 0;

    if (!ASK_MONITORING("use_tool_id", "ls", id, "ftr"))
        return false;
    for (int i = 0; i < CALLBACKS; i++) {
        is_set &= ASK_MONITORING("register_callback", "llO", id, events[i], functions[i]);
        all |= events[i];
    }
    if (is_set && ASK_MONITORING("set_events", "ll", id, all))
        return true;
    release(id);
    return false;
}

/* The low ones are reserved for debuggers, coverage and profilers. */
static long take_any(void)
{
    long id = TOOLS - 1;

    while (id != NO_TOOL && !take(id))
        id--;
    return id;
}

static void move_aside(void)
{
    long wanted = tool;

    tool = take_any();
    release(wanted);
    if (tool == NO_TOOL) {
        python_cut_calls();
        python_note(UNTRACED_PYTHON_PROFILER);
    }
}

static bool start(void)
{
    struct py_object *names, *function;
    bool is_whole = true;

    monitoring = py.PySys_GetObject("monitoring");
    if (!monitoring)
        return false;
    py.Py_IncRef(monitoring);
    names = py.PyObject_GetAttrString(monitoring, "events");
    for (int i = 0; i < CALLBACKS; i++) {
        events[i] = python_number(names, callbacks[i].name);
        functions[i] = py.PyCFunction_NewEx(&callbacks[i], NULL, NULL);
        is_whole &= events[i] && functions[i];
    }
    function = py.PyObject_GetAttrString(monitoring, "use_tool_id");
    use_tool_id = function ? definition_of(function) : NULL;
    py.Py_DecRef(function);
    py.Py_DecRef(names);
    tool = is_whole && use_tool_id ? take_any() : NO_TOOL;
    return tool != NO_TOOL;
}

static void stop(void)
{
    long id = tool;

    tool = NO_TOOL;
    if (id != NO_TOOL)
        release(id);
}

const struct python_reporter python_monitor = {start, stop};
