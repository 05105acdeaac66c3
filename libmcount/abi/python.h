/*
 * What the runtime tells the recorder of Python, whose functions are in no binary.
 *
 * A function's probe has PYTHON_BINARY, and a hash of its name and place as its offset and
 * distance. The first process to call it writes those in the pool's `python_names`, and puts where
 * they start in the probe's `form`. A program meets thousands of functions as it starts, so it must
 * not wait for the recorder at each.
 */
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

/* In the pool, it ends with the last of its texts. A text that is too long keeps its end. */
enum { PYTHON_NAME_SIZE = 256, PYTHON_FILE_SIZE = 1024 };
struct python_name {
    uint32_t line;
    uint16_t form;
    uint16_t binary; /* that has the code of a function in C; 0 for the interpreter */
    char texts[2 * PYTHON_NAME_SIZE + PYTHON_FILE_SIZE]; /* its owner, its name and its file */
};

/* REQUEST_PYTHON_COST: the ticks of PYTHON_CALIBRATION_CALLS calls of an empty function. */
struct python_cost {
    uint32_t form;
    uint64_t untraced;
    uint64_t traced;
    uint64_t inside; /* of the traced ones, between their entries and their exits */
};

#endif
