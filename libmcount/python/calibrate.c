/*
 * Times some calls before and after the interpreter starts to report them. Most of the difference
 * is the interpreter's own work, which no native calibration would show. It gives up its fast ways
 * of finding and calling a function, so the calls are written as a program's are.
 */
#include "libmcount/python/python.h"

enum { ATTEMPTS = 12, FORMS = 2, CALLS_IN_A_LOOP = 2 };

static const char source[] = "def function(item, key):\n"
                             "    return key\n"
                             "class Item:\n"
                             "    method = function\n"
                             "def call_code(keys, item=Item()):\n"
                             "    for key in keys:\n"
                             "        function(item, key)\n"
                             "        item.method(key)\n"
                             "def call_built_ins(keys, item={}):\n"
                             "    for key in keys:\n"
                             "        len(item)\n"
                             "        item.get(key)\n";

struct calibration {
    struct py_object *keys;
    struct py_object *loops[FORMS]; /* by enum python_form */
};

/* The fastest attempt, as the first ones are cold. */
static struct python_cost time_calls(const struct calibration *calibration, enum python_form form)
{
    struct python_cost best = {form, .traced = UINT64_MAX};

    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        struct python_cost cost = {form, .traced = -pool_ticks()};

        python_stopwatch = &cost.inside;
        py.Py_DecRef(
            py.PyObject_CallFunctionObjArgs(calibration->loops[form], calibration->keys, NULL));
        python_stopwatch = NULL;
        py.PyErr_Clear();
        cost.traced += pool_ticks();
        best = cost.traced < best.traced ? cost : best;
    }
    return best;
}

static bool start_between_timings(const struct calibration *calibration)
{
    uint64_t untraced[FORMS];

    for (int form = 0; form < FORMS; form++)
        untraced[form] = time_calls(calibration, form).traced;
    if (!python_reporter->start())
        return false;
    for (int form = 0; form < FORMS; form++) {
        struct python_cost cost = time_calls(calibration, form);

        cost.untraced = untraced[form];
        with_guard()
            pool_exchange(REQUEST_PYTHON_COST, &cost, sizeof cost);
    }
    return true;
}

/* The first process does it for all. */
bool python_start_calibrated(void)
{
    static const char keys[PYTHON_CALIBRATION_CALLS / CALLS_IN_A_LOOP];
    struct py_object *globals =
        shared_swap(&runtime.pool->python_calibrated, 1) ? NULL : py.PyDict_New();
    struct py_object *result =
        globals ? py.PyRun_StringFlags(source, PY_FILE_INPUT, globals, globals, NULL) : NULL;
    struct calibration calibration = {0};
    bool has_started_reporter;

    if (result)
        calibration = (struct calibration){py.PyBytes_FromStringAndSize(keys, sizeof keys),
                                           {py.PyDict_GetItemString(globals, "call_code"),
                                            py.PyDict_GetItemString(globals, "call_built_ins")}};
    py.PyErr_Clear();
    has_started_reporter =
        calibration.keys ? start_between_timings(&calibration) : python_reporter->start();
    py.Py_DecRef(calibration.keys);
    py.Py_DecRef(result);
    if (globals)
        py.PyDict_Clear(globals);
    py.Py_DecRef(globals);
    return has_started_reporter;
}
