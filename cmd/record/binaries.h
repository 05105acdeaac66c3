/* Numbers the binaries that a recording meets. Number 0 stands for code that is in no file. */
#ifndef FTR_CMD_RECORD_BINARIES_H
#define FTR_CMD_RECORD_BINARIES_H

#include "cmd/record/files.h"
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
    struct held_file held; /* with a descriptor of -1 if its file was not found */
    struct loadable file;
    struct linkage linkage;
    struct binary *symbols; /* null until they are needed */
};

struct binaries {
    ARRAY(struct numbered_binary *) all;
    held_files_t files;
};

void binaries_init(struct binaries *binaries);
void binaries_deinit(struct binaries *binaries);

/* Answers REQUEST_IDENTIFY. The path of a file that is not found is added to `missing`, once. */
uint32_t binaries_identify(struct binaries *binaries, const struct request *request,
                           texts_t *missing);
/* A number for code that has no file. 0 if there are too many. */
uint32_t binaries_add_generated(struct binaries *binaries);
/* Null if there is no such number. */
struct numbered_binary *binaries_get(const struct binaries *binaries, uint32_t number);

/* Null if its file was not found. */
struct binary *numbered_symbols(struct numbered_binary *binary);
/* Whether `file` and `linkage` may be read: its file was found, and has not been written since. */
bool numbered_is_intact(const struct numbered_binary *binary);

#endif
