/* Numbers the binaries that a recording meets. Number 0 stands for code that is in no file. */
#ifndef FTR_CMD_RECORD_SYMBOLS_BINARIES_H
#define FTR_CMD_RECORD_SYMBOLS_BINARIES_H

#include "arch/contract/tool/patching.h"
#include "cmd/record/symbols/held_files.h"
#include "cmd/record/transport/losses.h"
#include "utils/base/text.h"
#include "utils/symbol/binary.h"
#include "utils/symbol/linkage.h"
#include "utils/symbol/loadable.h"

/* What a trampoline's calls are calls of. */
struct trampoline {
    uint32_t callee; /* the offset in the generated code that its hook returns to */
    enum function_kind kind;
    struct numbered_binary *binary; /* that defines the function; number 0 if none is known to */
    struct symbol symbol;
    const struct import *import; /* of a library call */
};

struct numbered_binary {
    uint32_t number;
    struct module_entry module;
    bool written;
    bool has_hooks;
    bool has_traced_code;       /* that has been called, and so has had its DWARF opened */
    struct mapped_file *mapped; /* null if its file was not found */
    int shortage;               /* the error number, if lack of a resource is why */
    struct loadable file;
    struct linkage linkage;
    struct binary *symbols; /* null until they are needed */
    struct map call_spans;  /* of functions, by their addresses, as they are needed */
    /* Of generated code, which the patcher fills in and frees. */
    const struct numbered_binary *patched;
    ARRAY(struct trampoline) trampolines; /* in the order of their hooks */
    sdt_hooks_t sdt_hooks;
};

struct binaries {
    ARRAY(struct numbered_binary *) all;
    struct held_files files;
    struct map missing; /* by their path and first bytes */
    bool ran_out;       /* of numbers */
};

void binaries_init(struct binaries *binaries);
void binaries_deinit(struct binaries *binaries);

/* For the requests to hold a file and to identify one. Gives the number, or 0. */
uint32_t binaries_answer(struct binaries *binaries, const struct request *request);
/* For the trampolines of a patched binary, which have no file. Null if there are too many. */
struct numbered_binary *binaries_add_generated(struct binaries *binaries,
                                               const struct numbered_binary *patched);
/* Null if there is no such number. */
struct numbered_binary *binaries_get(const struct binaries *binaries, uint32_t number);

/* At the end: tells of the binaries that could not be read, and why. */
void binaries_report(struct binaries *binaries, struct losses *losses);

/* Null if its file was not found. */
struct binary *numbered_symbols(struct numbered_binary *binary);
/* A function_finder_t, which reads the symbols only when it is called. */
struct symbol numbered_function_at(void *binary, uint64_t address);
/* Whether `file` and `linkage` may be read: its file was found, and has not been written since. */
bool numbered_is_intact(const struct numbered_binary *binary);

#endif
