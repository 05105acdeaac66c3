/* Names the functions of Python, from what the runtime has written of them: see abi/python.h. */
#ifndef FTR_CMD_RECORD_SYMBOLS_PYTHON_H
#define FTR_CMD_RECORD_SYMBOLS_PYTHON_H

#include "cmd/record/symbols/binaries.h"
#include "libmcount/abi/python.h"

struct python_function {
    enum function_kind kind;
    struct numbered_binary *module; /* it has only a name, and no number */
    char *symbol;
    char *file;
    uint32_t line;
};

/* Start with zero. */
struct python_functions {
    struct map by_place; /* in the pool */
    struct rb_tree modules;
};

static inline enum function_kind python_kind_of(uint32_t form)
{
    return form == PYTHON_CODE ? FUNCTION_PYTHON : FUNCTION_BUILT_IN;
}

/* `place` is the `form` of its probe. */
const struct python_function *python_function_at(struct python_functions *functions,
                                                 const struct pool *pool,
                                                 const struct binaries *binaries, uint32_t place);
void python_functions_deinit(struct python_functions *functions);

#endif
