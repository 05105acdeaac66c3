/* The function whose values are wanted, and the code in its file that calls it. */
#ifndef FTR_CMD_RECORD_VALUES_CALLERS_H
#define FTR_CMD_RECORD_VALUES_CALLERS_H

#include "arch/contract/tool/values.h"
#include "utils/base/map.h"
#include "utils/symbol/binary.h"

/* What is known of one file's code, found when it is first needed. All zero is an empty one. */
struct call_index {
    const uint8_t *code; /* that the calls were found in */
    direct_calls_t calls;
    bool is_partial; /* the large code model makes calls through registers */
    /* For usage.c and dead_stores.c. */
    struct map functions; /* by address */
    uint64_t sweeps;
};

struct subject_function {
    struct binary *binary; /* null if there is no code to look at */
    struct call_index *calls;
    struct symbol symbol;
    uint64_t hook_return; /* of a hook that the compiler put into the function; else 0 */
};

struct callers {
    const struct direct_call *items;
    size_t count;
    bool is_partial;
};

/* gcc's name for a copy of a function with another signature. */
bool is_clone(const char *symbol);

/* All zero if there is none. */
struct code subject_code(const struct subject_function *subject);
struct callers subject_callers(const struct subject_function *subject);
/* Whether the compiler could see the function's body where it made a call at that address. */
bool is_visible_at(const struct subject_function *subject, const struct signature *signature,
                   uint64_t address);
bool is_visible_to_caller(const struct subject_function *subject,
                          const struct signature *signature);

#endif
