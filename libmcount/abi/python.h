/* What the runtime tells the recorder of Python, whose functions are in no binary. */
#ifndef FTR_LIBMCOUNT_ABI_PYTHON_H
#define FTR_LIBMCOUNT_ABI_PYTHON_H

#include "libmcount/abi/pool.h"

/* The module that defines this is an interpreter. */
#define PYTHON_SIGN "PySys_AddAuditHook"

enum { PYTHON_CALIBRATION_CALLS = 200 };

enum python_form {
    PYTHON_CODE,     /* its owner is its module */
    PYTHON_FUNCTION, /* in C; likewise */
    PYTHON_METHOD,   /* in C; its owner is its type */
};

/* REQUEST_PYTHON_NAME. A text that does not fit keeps its end. */
struct python_function {
    uint32_t form;
    uint32_t line;
    uint32_t binary; /* that has the code of a function in C; 0 for the interpreter */
    char owner[256];
    char name[256];
    char file[1024];
    struct probe probe; /* the answer */
};

/* REQUEST_PYTHON_COST: the ticks of PYTHON_CALIBRATION_CALLS calls of an empty function. */
struct python_cost {
    uint32_t form;
    uint64_t untraced;
    uint64_t traced;
    uint64_t inside; /* of the traced ones, between their entries and their exits */
};

#endif
