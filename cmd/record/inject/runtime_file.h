/* The runtime's file, as it would be in memory; and the runtimes that a process has. */
#ifndef FTR_CMD_RECORD_INJECT_RUNTIME_FILE_H
#define FTR_CMD_RECORD_INJECT_RUNTIME_FILE_H

#include "cmd/record/inject/remote.h"
#include "libmcount/abi/attach.h"
#include "utils/base/bytes.h"

struct own_relocation {
    uint64_t offset;
    uint64_t addend;
    bool is_tls;
};

/* Addresses are from its first byte. */
struct runtime_file {
    char *path;
    bool is_usable;
    bytes_t image; /* the rest is zeros */
    uint64_t size;
    uint64_t code_start;
    uint64_t code_end;
    uint64_t data_start;
    uint64_t injection;
    uint8_t blank_tls[STATIC_TLS_SIZE];
    ARRAY(uint16_t) system_calls;             /* that it may make, each once */
    ARRAY(struct own_relocation) relocations; /* but for its imports, which it binds itself */
};

/* A path that LD_PRELOAD can hold, which the caller frees; or null. */
char *find_runtime(struct error *error);

bool runtime_file_init(struct runtime_file *runtime, struct error *error);
void runtime_file_deinit(struct runtime_file *runtime);
/* Makes the image right for that place. It can be done again for another. */
void runtime_file_relocate(struct runtime_file *runtime, uint64_t start, uint64_t tls_offset);

struct loaded_runtime {
    uint64_t start;
    bool is_copy; /* else it was preloaded */
    bool is_of_this_build;
    /* Of a copy. */
    bool is_used;    /* some recorder has entered, and has not undone its changes */
    unsigned number; /* in the order in which they came */
};
typedef ARRAY(struct loaded_runtime) loaded_runtimes_t;

void find_loaded_runtimes(const struct runtime_file *runtime, const struct remote *remote,
                          const mappings_t *code, loaded_runtimes_t *found);

#endif
