/* The extension module of native.py. With LIBRARY, the library that it uses. */
#ifdef LIBRARY
__attribute__((noinline)) void multiply(long rounds)
{
    for (volatile long i = 0; i < rounds; i++)
        continue;
}

int dgemm(void *(*visit)(void *), void *context, long rounds)
{
    multiply(rounds);
    return visit(context) == context;
}
#else
#include <Python.h>
#include <pthread.h>

int dgemm(void *(*visit)(void *), void *context, long rounds);

static void *call_back(void *function)
{
    PyGILState_STATE state = PyGILState_Ensure();

    Py_XDECREF(PyObject_CallNoArgs(function));
    PyGILState_Release(state);
    return function;
}

static PyObject *kernel(PyObject *module, PyObject *arguments)
{
    PyObject *function;
    long rounds;

    (void)module;
    if (!PyArg_ParseTuple(arguments, "Ol", &function, &rounds))
        return NULL;
    return PyBool_FromLong(dgemm(call_back, function, rounds));
}

static PyObject *in_thread(PyObject *module, PyObject *function)
{
    PyThreadState *state = PyEval_SaveThread();
    pthread_t thread;

    (void)module;
    pthread_create(&thread, NULL, call_back, function);
    pthread_join(thread, NULL);
    PyEval_RestoreThread(state);
    Py_RETURN_NONE;
}

PyMODINIT_FUNC PyInit_ext(void)
{
    static PyMethodDef methods[] = {
        {"kernel", kernel, METH_VARARGS, NULL}, {"in_thread", in_thread, METH_O, NULL}, {0}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "ext", .m_methods = methods};

    return PyModule_Create(&module);
}
#endif
