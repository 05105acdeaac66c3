/*
 * The part of CPython's C interface that the runtime uses. One build serves every version, so it
 * has none of CPython's headers. These layouts are the same from 3.9 to 3.14, unless a comment says
 * otherwise, and the tests compare them with the headers of each version that they run.
 */
#ifndef FTR_LIBMCOUNT_PYTHON_CPYTHON_H
#define FTR_LIBMCOUNT_PYTHON_CPYTHON_H

#include <stdint.h>
#include <sys/types.h>

enum { OLDEST_MINOR = 9, QUALIFIED_MINOR = 11, MONITORING_MINOR = 12, NEWEST_MINOR = 14 };

struct py_object {
    ssize_t references;
    const struct py_type *type;
};

enum {
    PY_METHOD_WITH_ONE_ARGUMENT = 0x8,
    PY_METHOD_WITH_VECTOR = 0x80,
};

typedef struct py_object *py_function_t(struct py_object *self, struct py_object *argument);

struct py_method_definition {
    const char *name;
    void *code;
    int flags;
    const char *help;
};

#define PY_TYPE_OF_TYPES (1UL << 31)

struct py_type {
    struct py_object head;
    ssize_t size;
    const char *name;
    ssize_t sizes[2];
    void (*destroy)(struct py_object *object);
    void *before_flags[14];
    unsigned long flags;
    void *before_methods[7];
    const struct py_method_definition *methods; /* up to one without a name; or null */
    void *before_base[2];
    const struct py_type *base;
};

struct py_c_function {
    struct py_object head;
    const struct py_method_definition *definition;
    struct py_object *self;
    struct py_object *module_name;
};

/* A method in C that is not bound to an object. */
struct py_method_descriptor {
    struct py_object head;
    const struct py_type *owner;
    struct py_object *names[2];
    const struct py_method_definition *definition;
};

enum py_trace_event {
    PY_TRACE_CALL = 0,
    PY_TRACE_RETURN = 3,
    PY_TRACE_C_CALL = 4,
    PY_TRACE_C_EXCEPTION = 5,
    PY_TRACE_C_RETURN = 6,
};
typedef int py_profile_function_t(struct py_object *unused, struct py_object *frame, int event,
                                  struct py_object *argument);

/* Only up to 3.11. */
struct py_thread {
    void *links[2];
    void *interpreter;
    int before_depth[5];
    int tracing_depth; /* of the profile or trace functions that are running */
    union {
        struct {
            int uses_tracing;
            py_profile_function_t *profile;
        } v9;
        struct {
            int *uses_tracing;
            py_profile_function_t *profile;
        } v10;
        struct {
            int event;
            uint8_t *uses_tracing;
            py_profile_function_t *profile;
        } v11;
    };
};

enum { PY_CODE_OF_FUNCTION = 0x1, PY_FILE_INPUT = 257 };

typedef int py_audit_hook_t(const char *event, struct py_object *arguments, void *unused);

/* FUNCTION(result, name, parameters) and OBJECT(type, name) have CPython's own names. */
#define PYTHON_INTERFACE(FUNCTION, OBJECT)                                                         \
    FUNCTION(int, Py_AddPendingCall, (int (*)(void *), void *))                                    \
    FUNCTION(void, Py_DecRef, (struct py_object *))                                                \
    FUNCTION(const char *, Py_GetVersion, (void))                                                  \
    FUNCTION(void, Py_IncRef, (struct py_object *))                                                \
    FUNCTION(int, Py_IsInitialized, (void))                                                        \
    FUNCTION(char *, PyBytes_AsString, (struct py_object *))                                       \
    FUNCTION(struct py_object *, PyBytes_FromStringAndSize, (const char *, ssize_t))               \
    FUNCTION(struct py_object *, PyCFunction_NewEx,                                                \
             (const struct py_method_definition *, struct py_object *, struct py_object *))        \
    FUNCTION(struct py_object *, PyDict_GetItemString, (struct py_object *, const char *))         \
    FUNCTION(struct py_object *, PyDict_New, (void))                                               \
    FUNCTION(void, PyDict_Clear, (struct py_object *))                                             \
    FUNCTION(void, PyErr_Clear, (void))                                                            \
    FUNCTION(void, PyErr_Fetch, (struct py_object **, struct py_object **, struct py_object **))   \
    FUNCTION(void, PyErr_Restore, (struct py_object *, struct py_object *, struct py_object *))    \
    FUNCTION(struct py_object *, PyEval_GetFrame, (void))                                          \
    FUNCTION(struct py_object *, PyEval_GetGlobals, (void))                                        \
    FUNCTION(void, PyEval_SetProfile, (py_profile_function_t *, struct py_object *))               \
    FUNCTION(struct py_object *, PyFrame_GetBack, (struct py_object *))                            \
    FUNCTION(struct py_object *, PyFrame_GetCode, (struct py_object *))                            \
    FUNCTION(struct py_thread *, PyGILState_GetThisThreadState, (void))                            \
    FUNCTION(void *, PyInterpreterState_Main, (void))                                              \
    FUNCTION(long, PyLong_AsLong, (struct py_object *))                                            \
    FUNCTION(struct py_object *, PyObject_CallFunctionObjArgs, (struct py_object *, ...))          \
    FUNCTION(struct py_object *, PyObject_CallMethod,                                              \
             (struct py_object *, const char *, const char *, ...))                                \
    FUNCTION(struct py_object *, PyObject_GetAttrString, (struct py_object *, const char *))       \
    FUNCTION(struct py_object *, PyRun_StringFlags,                                                \
             (const char *, int, struct py_object *, struct py_object *, void *))                  \
    FUNCTION(int, PySys_AddAuditHook, (py_audit_hook_t *, void *))                                 \
    FUNCTION(struct py_object *, PySys_GetObject, (const char *))                                  \
    FUNCTION(struct py_thread *, PyThreadState_Get, (void))                                        \
    FUNCTION(struct py_object *, PyTuple_GetItem, (struct py_object *, ssize_t))                   \
    FUNCTION(ssize_t, PyTuple_Size, (struct py_object *))                                          \
    FUNCTION(struct py_object *, PyUnicode_AsEncodedString,                                        \
             (struct py_object *, const char *, const char *))                                     \
    FUNCTION(int, PyUnicode_CompareWithASCIIString, (struct py_object *, const char *))            \
    FUNCTION(struct py_object *, PyUnicode_FromFormat, (const char *, ...))                        \
    OBJECT(struct py_object, _Py_NoneStruct)                                                       \
    OBJECT(const struct py_type, PyCFunction_Type)                                                 \
    OBJECT(const struct py_type, PyCMethod_Type)                                                   \
    OBJECT(struct py_type, PyCode_Type)                                                            \
    OBJECT(const struct py_type, PyLong_Type)                                                      \
    OBJECT(const struct py_type, PyMethodDescr_Type)                                               \
    OBJECT(const struct py_type, PyType_Type)                                                      \
    OBJECT(const struct py_type, PyUnicode_Type)

#endif
