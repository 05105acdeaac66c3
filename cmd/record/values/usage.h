/*
 * What the functions of one file do through their pointer parameters, as far as their compiler
 * could know it. Each function is analysed once, and kept in the file's call_index.
 */
#ifndef FTR_CMD_RECORD_VALUES_USAGE_H
#define FTR_CMD_RECORD_VALUES_USAGE_H

#include "cmd/record/values/callers.h"
#include "cmd/record/values/pointer_flow.h"

/* Past this, nothing is taken to be read, and every store to be left out. */
enum { DEEPEST_CALL = 64 };
#define ALL_BYTES UINT64_MAX

/* What a function, with its callees, does through a parameter. Each has a bit for a byte. */
struct usage {
    uint64_t read;
    uint64_t indexed; /* where reads at offsets that vary start */
    uint64_t passed;  /* to code that could read anything */
    uint64_t written;
};

struct parameter_facts {
    struct usage usage;
    bool has_usage;
    /* For dead_stores.c: of an object, and of text. */
    uint64_t unstored[2];
    uint64_t sweep[2]; /* the last that came by, or 0 */
};

struct function_facts {
    struct subject_function subject;
    struct signature signature; /* without its parameters; all zero if there is no DWARF */
    struct pointer_flow flow;
    struct parameter_facts parameters[CALL_REGISTERS];
    bool is_searched; /* for the next */
    bool calls_unknown_code;
};

struct function_facts *function_at(const struct subject_function *any, uint64_t address);
/* Not a call through the PLT or a pointer. */
bool is_own_call(const struct function_facts *caller, const struct flow_call *call);
/* Null if the compiler did not know what the callee does. */
struct function_facts *callee_of(const struct function_facts *caller, const struct flow_call *call);
/* The compiler's own calls, of its hooks for one, are not in DWARF. */
bool is_through_pointer(const struct function_facts *caller, const struct flow_call *call);
/* Such code could read any object but a local one. The C library's is too well known to count. */
bool calls_unknown_code(struct function_facts *function, int depth);
bool is_first_argument(unsigned number);
struct usage usage_by_call(const struct function_facts *caller, const struct flow_call *call,
                           uint32_t number, int depth);
struct usage usage_of(struct function_facts *function, uint32_t parameter, int depth);
void usage_forget(struct call_index *index);

static inline uint64_t shifted(uint64_t bytes, int64_t by)
{
    if (by <= -MOST_VALUE_BYTES || by >= MOST_VALUE_BYTES)
        return 0;
    return by < 0 ? bytes >> -by : bytes << by;
}

static inline uint64_t byte_range(int64_t offset, uint64_t size)
{
    return shifted(size < MOST_VALUE_BYTES ? (UINT64_C(1) << size) - 1 : ALL_BYTES, offset);
}

static inline bool reads_any(struct usage usage)
{
    return usage.read || usage.indexed || usage.passed;
}

#endif
