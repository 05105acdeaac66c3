/* A running process, and the one runtime in it on which the recorder is working. */
#ifndef FTR_CMD_RECORD_INJECT_TRACEE_H
#define FTR_CMD_RECORD_INJECT_TRACEE_H

#include "cmd/record/inject/remote_call.h"
#include "cmd/record/inject/runtime_file.h"
#include "cmd/record/inject/stacks.h"

struct tracee {
    struct runtime_file *file;
    struct remote remote;
    mappings_t code;
    loaded_runtimes_t runtimes;
    unsigned copy_count;
    struct loaded_runtime runtime; /* it starts at 0 until there is one */
    struct injection injection;    /* as it was last read */
};

/* tracee.c */
/* False, with errno set, if the process is gone or may not be inspected. */
bool tracee_init(struct tracee *tracee, struct runtime_file *file, pid_t pid);
void tracee_deinit(struct tracee *tracee);
/* Lists its code and its runtimes again. */
void tracee_look(struct tracee *tracee);
bool tracee_choose_runtime(struct tracee *tracee, struct loaded_runtime runtime);
bool tracee_read(struct tracee *tracee);
/* These four need a pause. */
bool tracee_write(const struct tracee *tracee);
bool tracee_set_entered(const struct tracee *tracee);
bool tracee_has_helper(const struct tracee *tracee, const struct pause *pause);
/* It first writes the injection. */
enum pause_result tracee_start_helper(struct tracee *tracee, struct pause *pause,
                                      struct remote_caller *caller, enum helper_order order);
/* The id of the recorder to which the runtime is connected; 0 if that has gone or finished. */
pid_t tracee_find_recorder(const struct tracee *tracee);
/* For a remote call that has failed. */
enum pause_result fail_to_call(struct pause *pause, long result, const char *purpose);

/* copy.c: each needs a pause. */
struct borrowed_bytes {
    uint64_t address;
    size_t size;
    uint8_t original[128];
};
/* Before there is a copy: puts the call code in bytes that the process does not use. */
enum pause_result copy_borrow_bytes(struct tracee *tracee, struct pause *pause,
                                    struct borrowed_bytes *borrowed);
enum pause_result copy_load(struct tracee *tracee, struct pause *pause,
                            struct remote_caller *caller);
void copy_mark_used(const struct tracee *tracee, bool is_used);
/* Gives each thread the TLS of a new one; unless `for_all`, only those that have had none. */
void copy_start_tls(const struct tracee *tracee, const struct pause *pause, bool for_all);
/* Takes it to COPY_CLEARED, if no thread is inside it. */
enum pause_result copy_clear(struct tracee *tracee, struct pause *pause);

#endif
