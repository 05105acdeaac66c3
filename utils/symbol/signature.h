/* What a function takes and returns, and how far its compiler has kept to that. */
#ifndef FTR_UTILS_SYMBOL_SIGNATURE_H
#define FTR_UTILS_SYMBOL_SIGNATURE_H

#include "utils/base/array.h"
#include "utils/symbol/placement.h"
#include "utils/symbol/type.h"

struct source_index;

struct parameter {
    const char *name; /* may be empty */
    const struct type *type;
    /* By DWARF. The registers that memory is counted from are as the prologue leaves them. */
    struct placement location;
    uint64_t located_from;   /* the address from which that holds; 0 for a constant */
    bool has_fixed_location; /* one for the whole body, so also for after the prologue */
    bool is_artificial;
    bool is_unconstructed; /* a constructor's `this` */
    uint8_t length_in;     /* for text that has no NUL: which parameter, from 1, counts it */
};

enum compiler { COMPILER_OTHER, COMPILER_GCC, COMPILER_CLANG };

struct signature {
    ARRAY(struct parameter) parameters;
    const struct type *result; /* null for void */
    bool is_variadic;
    bool is_incomplete; /* it has more parameters than are listed, so none has a known position */
    bool is_standard;   /* of a language and a calling convention that follow the C ABI */
    bool is_optimised;
    bool is_external;
    bool is_linked_whole; /* by gcc -flto */
    enum compiler compiler;
    int compiler_version; /* clang's major one */
    uint64_t body;        /* where the prologue ends, or the function's address if nothing says */
    uint64_t second_row;  /* where the line table next has something to say after that */
};

/* Of the function that starts at `address`. Its types and names live as long as the index. */
bool signature_read(struct source_index *index, uint64_t address, struct signature *signature);
void signature_deinit(struct signature *signature);

#endif
