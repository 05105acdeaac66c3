/*
 * How the runtime fetches a module's patches, as the steps of REQUEST_PATCH.
 *
 * The recorder does all the thinking. A module's patch set is a block of memory, which the runtime
 * maps near the module and fills from the recorder:
 *
 *     hooks    a pointer for each trampoline, through which it calls the hook; stays writable
 *     code     the trampolines and their unwind table; becomes executable
 *     edits    what to change in the module's code, in the order of their hooks
 *
 * A patch set is numbered like a binary, so a trampoline's hook is a probe like any other.
 */
#ifndef FTR_LIBMCOUNT_ABI_PATCH_H
#define FTR_LIBMCOUNT_ABI_PATCH_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>

enum {
    PATCH_PIECE_SIZE = 4000,
    MAX_PATCH_SCOPE = PATCH_PIECE_SIZE / sizeof(uint16_t),
    MAX_EDIT_SIZE = 5,
    MAX_DIVERTED_CALLS = 24,
    MOST_FILTER_CALLS = 8,
    MOST_BETWEEN = 64,
    ANY_SYSTEM_CALL = -1,
};

/* Whether an edit can be undone, and made again, while threads run the code. */
enum edit_kind {
    EDIT_STAYS,     /* no one store undoes it */
    EDIT_UNTIL_END, /* its trampoline also leads to another's hook or to a wrapper */
    EDIT_ONE_WAY,   /* it can only be undone */
    EDIT_WHOLE,     /* it is within one instruction, so it can be made again */
    EDIT_BY_LANDING /* it covers several, so it is made again by way of a landing pad */
};

struct code_edit {
    uint32_t offset; /* from the module's first mapped byte */
    uint16_t size;
    uint8_t before[MAX_EDIT_SIZE];
    uint8_t after[MAX_EDIT_SIZE];
    uint32_t hook : 28; /* that it leads to */
    uint32_t kind : 3;
    uint32_t is_semaphore : 1; /* of an SDT probe, and so in the module's data */
};

/* The last words before the code, counted backwards, lead to the runtime. */
enum { WRAPPER_CELL = 1, SDT_CELL, SHARED_CELLS = SDT_CELL };

/* Offsets are from the start of the patch set. The code and the edits start on a page. */
struct patch_layout {
    uint32_t hook_count;
    uint32_t code;
    uint32_t unwind_table;
    uint32_t edits;
    uint32_t edit_count;
    uint32_t has_functions; /* and not only library calls */
    uint32_t has_wrappers;  /* of abi/wrapped.h, or SDT probes */
};

enum patch_step {
    PATCH_ASK_NEEDS = 1, /* of the process whose program is `binary`; also its filters' calls */
    PATCH_ASK_SET,       /* for the module `binary` */
    PATCH_ASK_PIECE,     /* of the patch set `binary` */
    PATCH_TELL_OUTCOME,  /* of applying the patch set `binary` */
    PATCH_ASK_DOUBLED,   /* which of the set's library calls a new library traces itself */
    PATCH_ASK_CALLS,     /* the system calls in the code of the module `binary` */
};

enum patch_needs {
    PATCH_NEEDS_PROGRAM = 1,
    PATCH_NEEDS_LIBRARIES = 2,
    PATCH_NEEDS_LOADS = 4, /* of the libraries that are loaded later */
    PATCH_NEEDS_SCAN = 8,  /* of each module's system calls, as pointers are followed */
};

/* What a module may do with system calls that are not diverted. */
enum call_effect {
    CALLS_CHANGE_MAPPINGS = 1,
    CALLS_INSTALL_FILTER = 2,
    /* These two may change mappings too. */
    CALLS_NOT_FOUND = 4,
    CALLS_ARE_PATCHED = 8,
};

/* A system call to divert. */
struct system_call {
    uint32_t offset; /* from the module's first mapped byte */
    int32_t number;
    uint8_t between;      /* bytes of other instructions, from the number's to the call */
    uint8_t displacement; /* where one among them has an address relative to itself, or 0 */
};

struct system_calls {
    uint32_t effects;
    uint32_t count;
    struct system_call items[MAX_DIVERTED_CALLS];
};

enum patch_outcome {
    PATCH_APPLIED,
    PATCH_NO_ROOM,
    PATCH_NOT_ALLOWED,
    PATCH_CODE_DIFFERS,
    PATCH_NO_LOADS, /* of no patch set: the loader cannot be watched */
    PATCH_OUTCOMES,
};

struct patch_request {
    uint32_t step;
    uint32_t binary;
    uint32_t has_python; /* that is traced, in the process that asks */
    uint32_t answer;     /* the needs, the patch set's number, or how many hooks are doubled */
    union {
        struct {
            struct patch_layout layout;
            uint32_t needs;
            uint32_t scope_size;
            uint16_t scope[MAX_PATCH_SCOPE]; /* binaries as the loader searches them */
        } set;
        struct {
            uint64_t module_start;
            uint64_t set_start;
            uint32_t offset;
            int32_t chunk; /* a claimed one to fill in place of `bytes`, unless it is negative */
            uint8_t bytes[PATCH_PIECE_SIZE];
        } piece;
        struct {
            uint32_t library;
            uint32_t hooks[PATCH_PIECE_SIZE / sizeof(uint32_t)];
        } doubled;
        struct system_calls calls;
        uint32_t outcome;
    };
};

/* Whether a system call can make a page unreadable, at once or later. */
static inline bool changes_mappings(long number)
{
    switch (number) {
    case SYS_brk:
    case SYS_io_uring_setup:
    case SYS_madvise:
    case SYS_mmap:
    case SYS_mprotect:
    case SYS_mremap:
    case SYS_munmap:
    case SYS_pkey_mprotect:
    case SYS_process_madvise:
    case SYS_remap_file_pages:
    case SYS_shmat:
    case SYS_shmdt:
    case SYS_userfaultfd:
        return true;
    default:
        return false;
    }
}

#endif
