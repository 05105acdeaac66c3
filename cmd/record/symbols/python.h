/*
 * Numbers the functions of Python, which the runtime describes to it. Their probes all name one
 * binary that has no file, and each has its function's number as its offset.
 */
#ifndef FTR_CMD_RECORD_SYMBOLS_PYTHON_H
#define FTR_CMD_RECORD_SYMBOLS_PYTHON_H

#include "cmd/record/symbols/binaries.h"
#include "libmcount/abi/python.h"

struct named_python_function {
    struct rb_node node;
    uint32_t number;
    enum function_kind kind;
    struct numbered_binary *module; /* it has only a name, and no number */
    char *symbol;
    char *file;
    uint32_t line;
};

/* Start with zero. */
struct python_functions {
    const struct numbered_binary *binary;           /* null until there is a function */
    ARRAY(struct named_python_function *) numbered; /* from number 1 */
    struct rb_tree by_name;
    struct rb_tree modules;
};

static inline enum function_kind python_kind_of(uint32_t form)
{
    return form == PYTHON_CODE ? FUNCTION_PYTHON : FUNCTION_BUILT_IN;
}

/* Fills in the request's probe. */
void python_functions_answer(struct python_functions *functions, struct binaries *binaries,
                             struct python_function *request);
/* Null unless it is the probe of one. */
const struct named_python_function *python_function_at(const struct python_functions *functions,
                                                       struct probe probe);
void python_functions_deinit(struct python_functions *functions);

#endif
