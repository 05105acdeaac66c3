/* The recorder's dealings with one runtime in one process: see libmcount/abi/attach.h. */
#ifndef FTR_CMD_RECORD_INJECT_VISIT_H
#define FTR_CMD_RECORD_INJECT_VISIT_H

#include "cmd/record/inject/remote_call.h"
#include "cmd/record/inject/runtime_file.h"
#include "cmd/record/inject/stacks.h"

struct visit {
    struct runtime_file *file;
    struct remote remote;
    mappings_t code;
    loaded_runtimes_t runtimes;
    struct loaded_runtime runtime; /* it starts at 0 until there is one */
    struct injection injection;    /* as it was last read */
};

/* visit.c */
/* False, with errno set, if the process is gone or may not be inspected. */
bool visit_init(struct visit *visit, struct runtime_file *file, pid_t pid);
void visit_deinit(struct visit *visit);
/* Lists its code and its runtimes again. */
void visit_look(struct visit *visit);
bool visit_choose_runtime(struct visit *visit, struct loaded_runtime runtime);
bool visit_read(struct visit *visit);
/* These four need a pause. */
bool visit_write(const struct visit *visit);
bool visit_set_entered(const struct visit *visit);
bool visit_has_helper(const struct visit *visit, const struct pause *pause);
/* It first writes the injection. */
enum pause_result visit_start_helper(struct visit *visit, struct pause *pause,
                                     struct remote_caller *caller, enum helper_order order);
/* The id of the recorder to which the runtime is connected; 0 if that has gone or finished. */
pid_t visit_find_recorder(const struct visit *visit);
/* For a remote call that has failed. */
enum pause_result fail_to_call(struct pause *pause, long result, const char *purpose);

/* copy.c: each needs a pause. */
struct borrowed_bytes {
    uint64_t address;
    size_t size;
    uint8_t original[128];
};
/* Before there is a copy: puts the call code in bytes that the process does not use. */
enum pause_result copy_borrow_bytes(struct visit *visit, struct pause *pause,
                                    struct borrowed_bytes *borrowed);
enum pause_result copy_load(struct visit *visit, struct pause *pause, struct remote_caller *caller);
void copy_mark_used(const struct visit *visit, bool is_used);
/* Gives each thread the TLS of a new one; unless `for_all`, only those that have had none. */
void copy_start_tls(const struct visit *visit, const struct pause *pause, bool for_all);
/* Takes it to COPY_CLEARED, if no thread is inside it. */
enum pause_result copy_clear(struct visit *visit, struct pause *pause);

#endif
