/* Numbers the binaries that a recording meets. Number 0 stands for code that is in no file. */
#ifndef FTR_CMD_RECORD_SYMBOLS_BINARIES_H
#define FTR_CMD_RECORD_SYMBOLS_BINARIES_H

#include "cmd/record/symbols/held_files.h"
#include "utils/base/text.h"
#include "utils/symbol/binary.h"
#include "utils/symbol/linkage.h"
#include "utils/symbol/loadable.h"
#include "utils/trace/entry.h"

struct numbered_binary {
    uint32_t number;
    struct module_entry module;
    bool written;
    bool has_hooks;
    struct mapped_file *mapped; /* null if its file was not found */
    int shortage;               /* the error number, if lack of a resource is why */
    struct loadable file;
    struct linkage linkage;
    struct binary *symbols; /* null until they are needed */
};

struct binaries {
    ARRAY(struct numbered_binary *) all;
    struct held_files files;
    struct map missing; /* by their path and first bytes */
    bool ran_out;       /* of numbers */
};

/* It must not move. */
void binaries_init(struct binaries *binaries);
void binaries_deinit(struct binaries *binaries);

/* Answers REQUEST_IDENTIFY. */
uint32_t binaries_identify(struct binaries *binaries, const struct request *request);
/* A number for code that has no file. 0 if there are too many. */
uint32_t binaries_add_generated(struct binaries *binaries);
/* Null if there is no such number. */
struct numbered_binary *binaries_get(const struct binaries *binaries, uint32_t number);

/* Null if its file was not found. */
struct binary *numbered_symbols(struct numbered_binary *binary);
/* Whether `file` and `linkage` may be read: its file was found, and has not been written since. */
bool numbered_is_intact(const struct numbered_binary *binary);

#endif
