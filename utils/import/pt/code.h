/* The files whose code ran, and the functions in them. A file is opened when it is first needed. */
#ifndef FTR_UTILS_IMPORT_PT_CODE_H
#define FTR_UTILS_IMPORT_PT_CODE_H

#include "utils/import/foreign_file.h"
#include "utils/import/import.h"
#include "utils/import/spaces.h"
#include "utils/import/symbol_list.h"
#include "utils/symbol/binary.h"

static inline bool is_kernel_address(uint64_t address)
{
    return address >> 63;
}

enum code_role {
    CODE_FUNCTION,
    CODE_UNKNOWN,     /* nothing says where its function starts or ends */
    CODE_COLD_PART,   /* of the function whose name its own starts with */
    CODE_STUB,        /* passes a call on: a PLT entry, or a thunk */
    CODE_LAZY_STUB,   /* the PLT's way into the loader */
    CODE_RETURN_STUB, /* returns for the function that jumped to it */
    CODE_SWITCH,      /* the kernel has just changed to another thread's stack */
};

struct code_function {
    struct code_file *file;
    struct symbol symbol;
    enum code_role role;
    bool is_kernel;
    uint32_t ids[2]; /* in the trace, plus 1: outside and inside a user's call */
};

struct pt_code_segment {
    uint64_t offset;
    uint64_t size;
    uint64_t address;
    bool is_executable;
};

struct code_file {
    struct rb_node node;
    char *name;     /* as it was recorded */
    char *build_id; /* that it must have, or empty */
    texts_t places; /* where to look for it */
    bool is_opened;
    char *problem; /* why it cannot be used, or null */
    bool was_needed;
    struct foreign_file bytes;
    struct binary *binary; /* null unless it is ELF */
    bool is_core;
    ARRAY(struct pt_code_segment) segments;
    ARRAY(struct pt_code_segment) stubs;
    uint64_t lazy_stub; /* its address, or 0 */
    struct map functions;
    uint32_t module; /* in the trace, plus 1 */
};

/* All zero is an empty one. */
struct pt_code {
    ARRAY(struct code_file *) files;
    struct rb_tree by_name;
    symbol_list_t kallsyms;
    struct code_file nowhere;
};

/* An address, and its function as that is mapped. */
struct place {
    uint64_t address;
    uint64_t start;
    struct code_function *function;
};

/* The same one for the same name and build-id. The caller adds places to a new one. */
struct code_file *code_file_of(struct pt_code *code, const char *name, const char *build_id);
/* False if it has a problem. */
bool code_file_open(struct code_file *file);
void code_deinit(struct pt_code *code);

/* `mapping` may be null. Its file is a struct code_file. */
struct place code_place(struct pt_code *code, const struct space_mapping *mapping,
                        uint64_t address);
/* As many as its file has. */
struct cursor code_bytes(const struct space_mapping *mapping);

/* Whether this code is that function, or a part of it. */
bool code_belongs_to(const struct code_function *code, const struct code_function *function);
/* Writes the function to the trace the first time. */
uint32_t code_function_id(struct code_function *function, struct import_job *import,
                          bool is_in_user_call);

#endif
