/* It compiles only if the runtime's idea of CPython's structures fits these headers. */
#include <Python.h>
#include <stddef.h>

#include "libmcount/python/cpython.h"

#define SAME_PLACE(ours, member, theirs, their_member)                                             \
    _Static_assert(offsetof(struct ours, member) == offsetof(theirs, their_member), #member)
#define SAME_VALUE(ours, theirs) _Static_assert((unsigned long)(ours) == (theirs), #ours)

SAME_PLACE(py_object, type, PyObject, ob_type);
SAME_PLACE(py_method_definition, code, PyMethodDef, ml_meth);
SAME_PLACE(py_method_definition, flags, PyMethodDef, ml_flags);
SAME_VALUE(sizeof(struct py_method_definition), sizeof(PyMethodDef));
SAME_PLACE(py_type, name, PyTypeObject, tp_name);
SAME_PLACE(py_type, destroy, PyTypeObject, tp_dealloc);
SAME_PLACE(py_type, flags, PyTypeObject, tp_flags);
SAME_PLACE(py_type, methods, PyTypeObject, tp_methods);
SAME_PLACE(py_type, base, PyTypeObject, tp_base);
SAME_PLACE(py_c_function, definition, PyCFunctionObject, m_ml);
SAME_PLACE(py_c_function, self, PyCFunctionObject, m_self);
SAME_PLACE(py_c_function, module_name, PyCFunctionObject, m_module);
SAME_PLACE(py_method_descriptor, owner, PyMethodDescrObject, d_common.d_type);
SAME_PLACE(py_method_descriptor, definition, PyMethodDescrObject, d_method);
SAME_VALUE(PY_METHOD_WITH_ONE_ARGUMENT, METH_O);
SAME_VALUE(PY_METHOD_WITH_VECTOR, METH_FASTCALL);
SAME_VALUE(PY_TYPE_OF_TYPES, Py_TPFLAGS_TYPE_SUBCLASS);
SAME_VALUE(PY_CODE_OF_FUNCTION, CO_OPTIMIZED);
SAME_VALUE(PY_FILE_INPUT, Py_file_input);
SAME_VALUE(PY_TRACE_CALL, PyTrace_CALL);
SAME_VALUE(PY_TRACE_RETURN, PyTrace_RETURN);
SAME_VALUE(PY_TRACE_C_CALL, PyTrace_C_CALL);
SAME_VALUE(PY_TRACE_C_EXCEPTION, PyTrace_C_EXCEPTION);
SAME_VALUE(PY_TRACE_C_RETURN, PyTrace_C_RETURN);

#if PY_MINOR_VERSION < 12
SAME_PLACE(py_thread, interpreter, PyThreadState, interp);
SAME_PLACE(py_thread, tracing_depth, PyThreadState, tracing);
#endif
#if PY_MINOR_VERSION == 9
SAME_PLACE(py_thread, v9.uses_tracing, PyThreadState, use_tracing);
SAME_PLACE(py_thread, v9.profile, PyThreadState, c_profilefunc);
#elif PY_MINOR_VERSION == 10
SAME_PLACE(py_thread, v10.uses_tracing, PyThreadState, cframe);
SAME_PLACE(py_thread, v10.profile, PyThreadState, c_profilefunc);
SAME_VALUE(0, offsetof(CFrame, use_tracing));
#elif PY_MINOR_VERSION == 11
SAME_PLACE(py_thread, v11.uses_tracing, PyThreadState, cframe);
SAME_PLACE(py_thread, v11.profile, PyThreadState, c_profilefunc);
SAME_VALUE(0, offsetof(_PyCFrame, use_tracing));
#endif
