/* Starts the interpreter twice. The second one makes a subinterpreter if there is an argument. */
#include <Python.h>

__attribute__((noinline)) void run_script(void)
{
    PyRun_SimpleString("def greet(): print('hello', flush=True)\ngreet()");
    __asm__ volatile("");
}

int main(int argc, char **argv)
{
    (void)argv;
    for (int round = 0; round < 2; round++) {
        Py_Initialize();
        run_script();
        if (round && argc > 1) {
            PyThreadState *own = PyThreadState_Get(), *other = Py_NewInterpreter();

            run_script();
            Py_EndInterpreter(other);
            PyThreadState_Swap(own);
        }
        Py_Finalize();
    }
}
