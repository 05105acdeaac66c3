/*
 * How the recorder has the runtime work in a process that is running.
 *
 * The recorder stops the process for a moment, and makes one of its threads start a *helper*: a
 * thread that libc does not know, with every signal blocked and descriptors of its own. The helper
 * carries out one order while the program goes on, and ends. It takes no lock of libc's, so it
 * does not matter what the other threads are in the middle of.
 *
 * To attach, the recorder first writes a *copy* of the runtime into the process. A copy is never
 * unmapped, as a stack may still have its stubs. Each attach takes it through these stages:
 *
 *     BLANK --ORDER_START--> STARTED --ORDER_UNDO--> UNDONE --a pause--> CLEARED --ORDER_FREE-->
 * BLANK
 *
 * In that pause no thread is inside the runtime, and the recorder writes the blank state over the
 * runtime's variables. Every stage is safe to stay in, and any recorder can go on from any stage.
 *
 * If a thread may be inside a copy for good, that copy stays UNDONE, and the next attach loads
 * another. A later copy's wrappers go on to an earlier one's, so only the last is ever started.
 */
#ifndef FTR_LIBMCOUNT_ABI_ATTACH_H
#define FTR_LIBMCOUNT_ABI_ATTACH_H

#include "libmcount/abi/pool.h"

/* In the padding of a copy's e_ident, where every version of ftr finds them. */
#define COPY_MARK "ftr"
enum { COPY_NUMBER_AT = 11, COPY_MARK_AT = 12, COPY_IS_USED_AT = 15 };

#define HELPER_NAME "ftr-helper"

enum {
    STATIC_TLS_SIZE = 64,
    RUNTIME_PATH_SIZE = 1024,
    MAX_RUNNING_CHANGES = 1 << 16,
    MAX_OWN_MAPPINGS = 1 << 15,
    MAX_STUB_BLOCKS = 32,
    STUB_BLOCK_CODE_SIZE = 1 << 20,
};

enum copy_stage { COPY_BLANK, COPY_STARTED, COPY_UNDONE, COPY_CLEARED };

enum helper_order { ORDER_START, ORDER_UPDATE, ORDER_REPATCH, ORDER_UNDO, ORDER_FREE };

enum helper_outcome {
    HELPER_CUT_SHORT,
    HELPER_DONE,
    HELPER_LOADER_BUSY,
    HELPER_OTHER_LIBC,
    HELPER_NEEDS_TLS, /* it has raised tls_depth */
    HELPER_NO_RECORDER,
    HELPER_NO_MEMORY,
    HELPER_NOT_ALLOWED,
    HELPER_NO_COUNTER,
    HELPER_OWN_FILTER,
    HELPER_NOT_EDITED,
    HELPER_OUTCOMES,
};

/* What only the recorder can do, in a pause: at REQUEST_EDIT, or after ORDER_UNDO. */
struct running_change {
    enum { CHANGE_WORD, CHANGE_APPLY_SET, CHANGE_UNDO_SET } kind;
    uint32_t set;
    uint64_t place; /* of the word, or the module's first mapped byte */
    uint64_t value; /* the word's, or where the set is */
    uint64_t edits;
    uint32_t edit_count;
    uint32_t
        hook_count; /* its trampolines call nothing until the recorder points them to the hook */
};

/* Memory that the runtime has mapped, and that leaving unmaps. A free entry has no start. */
struct own_mapping {
    uint64_t start;
    uint32_t pages;
    int32_t pid; /* unless it is 0, a fork does not copy the mapping */
};

/* The entry address in the runtime's ELF header leads to this. */
struct injection {
    /* Addresses in the runtime. */
    uint64_t helper_main; /* takes an enum helper_order */
    uint64_t call_code;   /* see arch/contract/tool/threads.h */
    uint64_t call_code_end;
    uint64_t transfer_code;
    uint64_t transfer_code_end;
    uint64_t state; /* its variables, but for those that it keeps from one attach to the next */
    uint64_t state_end;
    uint64_t patched_entry;
    uint64_t open_guards;
    uint64_t stub_blocks; /* MAX_STUB_BLOCKS pointers, of which the later may be null */
    uint64_t pool;        /* where the pointer to it is */

    /* The recorder writes these before it starts a helper. */
    uint64_t helper_memory;
    uint64_t helper_size;
    uint64_t helper_pointer; /* its thread pointer, by which a pause knows it */
    uint64_t libc_start;     /* of its code */
    uint64_t libc_end;
    /* And these only for a copy. */
    uint64_t loader;     /* where its ELF header is */
    uint64_t tls_offset; /* from the thread pointer */
    uint8_t blank_tls[STATIC_TLS_SIZE];
    char path[RUNTIME_PATH_SIZE];

    char session[SESSION_NAME_SIZE];
    int64_t tls_depth;   /* how far below its thread pointer a helper needs memory */
    uint32_t visitors;   /* threads in a callback of the program's, with a pointer to a table */
    uint32_t is_entered; /* a child that was forked before the last pause of an attach has 0 */
    uint32_t has_hidden_frames; /* see cmd/record/inject/hidden_frames.h */
    uint32_t unmade_edits;      /* which those have ruled out */
    uint32_t stage;
    uint32_t outcome;
    uint64_t blank_state;
    uint64_t changes;
    uint64_t mappings;
    uint32_t change_count;
    uint32_t mapping_count; /* of the entries that have been used */
};

#endif
