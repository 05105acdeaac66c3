/*
 * Gets into the interpreter, with nothing in its environment or its modules.
 *
 * CPython keeps each thread's state under a pthread key. So its first pthread_setspecific of such
 * a state is a moment at which its allocator has been chosen, and no Python code has run. An audit
 * hook that is added then is called once the interpreter is whole, as it imports `site`.
 */
#include <pthread.h>

#include "libmcount/python/python.h"

int python_minor;
bool python_is_starting;
bool python_has_greenlets;
const struct python_reporter *python_reporter;
static enum { UNHOOKED, HOOKED, STARTED } stage;

void python_note(enum untraced_cause cause)
{
    if (runtime.phase == PHASE_RECORDING)
        note_untraced(cause, runtime.program);
}

/* By sys.audit, the program can raise any event with any arguments. */
static bool is_import_of(const char *module, const char *event, struct py_object *arguments)
{
    struct py_object *name = text_equals(event, "import") && py.PyTuple_Size(arguments) > 0
                                 ? py.PyTuple_GetItem(arguments, 0)
                                 : NULL;

    return name && name->type == py.PyUnicode_Type &&
           !py.PyUnicode_CompareWithASCIIString(name, module);
}

static void start(void)
{
    uint64_t start_ticks = pool_ticks();
    struct python_errors errors = python_errors_save();

    stage = STARTED;
    python_reporter = python_minor < MONITORING_MINOR ? &python_profiler : &python_monitor;
    set_profile_wrap();
    if (!codes_start() || !python_start_calibrated()) {
        python_reporter = NULL;
        python_note(UNTRACED_PYTHON_BUILD);
    }
    python_errors_restore(&errors);
    record_stall(start_ticks);
}

static int take_audit(const char *event, struct py_object *arguments, void *unused)
{
    (void)unused;
    /* The first event outside all Python code leads to the program's own. */
    if (python_is_starting && !py.PyEval_GetGlobals())
        python_is_starting = false;
    if (text_equals(event, "cpython._PySys_ClearAuditHooks")) {
        /* The program may start the interpreter again. */
        stage = UNHOOKED;
        python_reporter = NULL;
    } else if (stage == HOOKED && runtime.phase == PHASE_RECORDING && py.Py_IsInitialized()) {
        start();
        python_is_starting = is_import_of("site", event, arguments);
    } else if (text_equals(event, "cpython.PyInterpreterState_New")) {
        python_note(UNTRACED_SUBINTERPRETER);
    } else if (is_import_of("greenlet", event, arguments)) {
        python_has_greenlets = true;
    } else if (python_reporter == &python_profiler) {
        profiler_take_audit(event);
    }
    return 0;
}

static int minor_version(void)
{
    const char *digit = text_after(py.Py_GetVersion(), "3.");
    int minor = 0;

    for (; digit && *digit >= '0' && *digit <= '9'; digit++)
        minor = 10 * minor + *digit - '0';
    return minor;
}

static void add_audit_hook(void)
{
    python_minor = minor_version();
    stage = HOOKED;
    if (python_minor < OLDEST_MINOR || python_minor > NEWEST_MINOR ||
        py.PySys_AddAuditHook(take_audit, NULL))
        python_note(UNTRACED_PYTHON_BUILD);
}

static int set_specific(pthread_key_t key, const void *value)
{
    int failure = NEXT(pthread_setspecific)(key, value);
    struct py_thread *own = value ? py.PyGILState_GetThisThreadState() : NULL;

    if (!own || own != value)
        return failure;
    if (stage == UNHOOKED && !py.Py_IsInitialized())
        add_audit_hook();
    else if (python_reporter == &python_profiler)
        profiler_follow_thread(own);
    return failure;
}

static bool divert_set_specific(const struct link_map *interpreter)
{
    struct extent extent;
    bool is_diverted = false;

    if (!extent_find(&extent, interpreter))
        return false;
    for_each_address_slot(slot, interpreter)
        if (text_equals(slot.name, "pthread_setspecific"))
            is_diverted |= module_store(extent.start, slot.place, (uintptr_t)set_specific);
    return is_diverted;
}

void python_watch(void)
{
    const struct link_map *map = runtime.settings.traces_python ? _r_debug.r_map : NULL;

    while (map && !find_function(map, PYTHON_SIGN))
        map = map->l_next;
    if (!map)
        return;
    /* The objects of a free-threaded build start with other fields. */
    if (!python_bind() || py.PyType_Type->head.type != py.PyType_Type ||
        !divert_set_specific(map)) {
        python_note(UNTRACED_PYTHON_BUILD);
        return;
    }
    runtime.has_python = true;
    with_lock(tables)
        control_set_filter(runtime.settings.filter);
}
