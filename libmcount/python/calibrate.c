/*
 * Times calls of empty functions before and after the interpreter starts to report them. Most of
 * the difference is the interpreter's own work, which no native calibration would show.
 */
#include "libmcount/python/python.h"

enum { ATTEMPTS = 12, FORMS = 2 };

static const char source[] = "def empty():\n"
                             "    pass\n"
                             "def repeat(function, calls):\n"
                             "    for _ in calls:\n"
                             "        function()\n";

struct calibration {
    struct py_object *repeat;
    struct py_object *calls;        /* with an item for each */
    struct py_object *empty[FORMS]; /* by enum python_form */
};

static struct py_object *do_nothing(struct py_object *self, struct py_object *unused)
{
    (void)self;
    (void)unused;
    py.Py_IncRef(py._Py_NoneStruct);
    return py._Py_NoneStruct;
}

/* The fastest attempt, as the first ones are cold. */
static struct python_cost time_calls(const struct calibration *calibration, enum python_form form)
{
    struct python_cost best = {form, .traced = UINT64_MAX};

    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        struct python_cost cost = {form, .traced = -pool_ticks()};

        python_stopwatch = &cost.inside;
        py.Py_DecRef(py.PyObject_CallFunctionObjArgs(calibration->repeat, calibration->empty[form],
                                                     calibration->calls, NULL));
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
    static const struct py_method_definition nothing = {"empty", do_nothing,
                                                        PY_METHOD_WITHOUT_ARGUMENTS, NULL};
    static const char items[PYTHON_CALIBRATION_CALLS];
    struct py_object *globals =
        shared_swap(&runtime.pool->python_calibrated, 1) ? NULL : py.PyDict_New();
    struct py_object *result =
        globals ? py.PyRun_StringFlags(source, PY_FILE_INPUT, globals, globals, NULL) : NULL;
    struct calibration calibration = {0};
    bool has_started_reporter;

    if (result)
        calibration = (struct calibration){
            py.PyDict_GetItemString(globals, "repeat"),
            py.PyBytes_FromStringAndSize(items, sizeof items),
            {py.PyDict_GetItemString(globals, "empty"), py.PyCFunction_NewEx(&nothing, 0, 0)}};
    py.PyErr_Clear();
    has_started_reporter = calibration.calls && calibration.empty[PYTHON_FUNCTION]
                               ? start_between_timings(&calibration)
                               : python_reporter->start();
    py.Py_DecRef(calibration.empty[PYTHON_FUNCTION]);
    py.Py_DecRef(calibration.calls);
    py.Py_DecRef(result);
    if (globals)
        py.PyDict_Clear(globals);
    py.Py_DecRef(globals);
    return has_started_reporter;
}
