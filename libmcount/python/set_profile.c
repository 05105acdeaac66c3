/*
 * The interpreter reports the return of sys.setprofile to the new profile function, if it has
 * reported that call to the runtime. Untraced, the function would not get that event, and the
 * `profile` module fails on it. So a stand-in takes it, and only then installs the function.
 */
#include "libmcount/python/python.h"

static struct py_method_definition *definition;
static py_function_t *set_profile;

static int take_return(struct py_object *function, struct py_object *frame, int event,
                       struct py_object *argument)
{
    struct py_object *result;

    (void)frame, (void)event, (void)argument;
    py.Py_IncRef(function);
    result = set_profile(NULL, function);
    py.Py_DecRef(function);
    py.Py_DecRef(result);
    return result ? 0 : -1;
}

static bool has_profile_function(struct py_object *sys)
{
    struct py_object *function = py.PyObject_CallMethod(sys, "getprofile", NULL);

    py.Py_DecRef(function);
    py.PyErr_Clear();
    return function != py._Py_NoneStruct;
}

static struct py_object *set_profile_unseen(struct py_object *sys, struct py_object *function)
{
    bool needs_stand_in = function != py._Py_NoneStruct && python_is_in_builtin(definition) &&
                          !has_profile_function(sys);
    struct py_object *result = function == py._Py_NoneStruct && profiler_is_in_place()
                                   ? profiler_stay_through(set_profile, sys)
                                   : set_profile(sys, function);

    if (result && needs_stand_in)
        py.PyEval_SetProfile(take_return, function);
    return result;
}

void set_profile_wrap(void)
{
    struct py_object *function = definition ? NULL : py.PySys_GetObject("setprofile");
    const struct py_method_definition *found = function ? definition_of(function) : NULL;

    if (!found || found->flags != PY_METHOD_WITH_ONE_ARGUMENT)
        return;
    definition = (struct py_method_definition *)found;
    set_profile = definition->code;
    definition->code = set_profile_unseen;
}
