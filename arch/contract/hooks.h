/*
 * The contract between an architecture's hooks and the rest of the runtime.
 *
 * A site is a pair of addresses that a hook has seen. With -pg they are the call's return address
 * and the hook's own, and the site has a stub: code that records an exit and jumps to that return
 * address. The entry hook swaps the return address for the stub. A stub never changes and is never
 * freed, so it is right for any thread, any stack and any number of returns, and there is no shadow
 * stack for longjmp, exceptions or coroutines to upset.
 *
 * A call's slot is the word below the stack pointer that its caller had. On x86-64 the return
 * address is there; where it comes in a register, the slot only names the call.
 *
 * Stubs and sites come in blocks. The first is part of the runtime's file, so that debuggers know
 * its stubs. Others are mapped nearby when they are needed, and unwinders learn of them by asking.
 */
#ifndef FTR_ARCH_CONTRACT_HOOKS_H
#define FTR_ARCH_CONTRACT_HOOKS_H

#include "libmcount/abi/pool.h"

/* A stub and its site are the same size and STUB_DISTANCE apart. */
#define SITE_SIZE 32
#define MAX_SITES (1 << 20)
#define BLOCK_SITES (1 << 15)
#define STUB_DISTANCE (BLOCK_SITES * SITE_SIZE)
#define SITE_BUCKETS (1 << 17)
/* See paired_caller. */
#define NEAR_HOOK 1024
#define NEAR_HOOK_SHIFT 48

#define SITE_CALLER 0
#define SITE_CALLEE 8
#define SITE_TAG 16
#define SITE_NEXT 20
#define SITE_STUB 24
#define SITE_FRAME 28

/* In a site's `stub`. */
#define STUB_SPECIAL 1 /* it leaves the fast path: it has a plan, or is muted */
#define STUB_MUTED 2
#define STUB_HAS_RULE 4   /* its plan has actions, so no filter skips it in the hook */
#define STUB_LEFT_ALONE 8 /* muted for good, as its caller reads the return address */
#define STUB_HOOK_OUT 16  /* its hook's call has been taken out, if that could be done */
#define STUB_FLAGS (SITE_SIZE - 1)
/* In its `tag`, which never changes once a hook can find it: its exit has actions too. */
#define TAG_ACTS 0x80000000

#define UNWIND_HEADER_SIZE 20

#define PROCESS_EPOCH 8
#define WRITER_EPOCH 0
#define WRITER_LIMIT 4
#define WRITER_CHUNK 8
#define FILTER_GATE 0
#define FILTER_SKIPPED 4
#define FILTER_FUNCTION 6
#define FILTER_LOW 8
#define FILTER_HIGH 16

#ifndef __ASSEMBLER__

#include "cpu.h"

#pragma GCC visibility push(hidden)

struct site {
    uintptr_t caller; /* -finstrument-functions: as paired_caller gives it, or 0 for an exit */
    uintptr_t callee; /* -finstrument-functions: the function */
    uint32_t tag;
    /* These two are sites, by their offsets from ftr_sites. */
    int32_t next;  /* in its bucket */
    int32_t stub;  /* whose stub to use: its own, but for a tail call */
    int32_t frame; /* where the return address is; only the architecture reads this */
};

/* Matches no epoch, so the hooks take the slow path. */
#define NO_EPOCH UINT32_MAX
/* The process's while it has none. 0 would match a thread whose TLS an attach has missed. */
#define EPOCH_UNSET 0x80000000

/* What the hooks need of a thread. They use it only while `epoch` is the process's. */
struct hook_writer {
    uint32_t epoch;
    uint32_t limit; /* a record fits while the chunk's `used` is below this */
    struct chunk *chunk;
};

/*
 * While ftr_gate is 0, the hooks record every call. Otherwise tracing is off or there are filters,
 * and a hook goes on to its action, unless the thread's `gate` is the same. Then it returns at once
 * from a call whose slot is in the range; or, if that is empty, records one below it as usual.
 */
struct hook_filter {
    uint32_t gate;
    uint16_t skipped;  /* counts those calls, and the calls while tracing is off */
    uint16_t function; /* the low bits of one of -finstrument-functions, which always goes on */
    /* Static TLS is scarce, and calls are counted only where there are no filters. */
    union {
        /* Of the word below the slot, where a frame pointer points. */
        struct {
            uintptr_t low;
            uintptr_t high;
        };
        /* The thread's row of abi/counts.h, to be used only while the epoch is the process's. */
        struct {
            uint64_t *counts;
            uint32_t counts_epoch;
        };
    };
};

#define GATE_OFF UINT32_MAX

/* The kernel zeroes this page in the child of any kind of fork, so no thread's epoch matches. */
struct process_page {
    uint32_t image;
    uint32_t tables_lock; /* "the lock": for sites and modules */
    uint32_t epoch;       /* new each time that tracing is turned on; 0 after a fork */
    uint32_t threads_lock;
    uint32_t loader_lock; /* taken before the others: see wrap/loader_events.c */
    uint32_t loader_waits;
};

_Static_assert(sizeof(struct site) == SITE_SIZE && offsetof(struct site, frame) == SITE_FRAME &&
                   offsetof(struct hook_writer, chunk) == WRITER_CHUNK &&
                   offsetof(struct hook_filter, low) == FILTER_LOW &&
                   offsetof(struct hook_filter, function) == FILTER_FUNCTION &&
                   offsetof(struct process_page, epoch) == PROCESS_EPOCH &&
                   offsetof(struct process_page, image) == 0,
               "the hooks know this layout");

static inline uint32_t site_bucket(uintptr_t caller, uintptr_t callee)
{
    return (caller + 2 * callee) % SITE_BUCKETS;
}

/*
 * A paired hook near the start of its function is most likely the function's own, so it has a site
 * for each return address. Any other is in an inlined copy, and its own address tells the caller.
 */
static inline uintptr_t paired_caller(uintptr_t function, uintptr_t hook_return,
                                      uintptr_t return_address)
{
    uintptr_t distance = hook_return - function;

    return distance < NEAR_HOOK
               ? return_address % ((uintptr_t)1 << NEAR_HOOK_SHIFT) | distance << NEAR_HOOK_SHIFT
               : hook_return;
}

static inline uintptr_t paired_hook_return(uintptr_t caller, uintptr_t function)
{
    return caller >> NEAR_HOOK_SHIFT ? function + (caller >> NEAR_HOOK_SHIFT) : caller;
}

/* An architecture provides this data, by the macro TABLES of common/tables.h. */
extern unsigned char ftr_stubs[];
extern struct site ftr_sites[];
extern int32_t ftr_site_buckets[];
extern const unsigned char ftr_unwind_table[], ftr_unwind_table_end[];
extern struct process_page ftr_process;
/* From the thread pointer to the rseq_cs field; 0 sends every record down the slow path. */
extern ptrdiff_t ftr_rseq_cs_offset;
extern uint32_t ftr_gate;
extern bool ftr_is_off;
extern bool ftr_exit_calls_stay; /* ftr_muted_exit is of no use */
extern bool ftr_counts_calls;    /* a muted hook that is still in goes on to ftr_count_call */

/*
 * It provides the hooks that compilers call, between the two labels, and these functions. It can
 * take the two that record, and the logic of its hooks, from common/hooks.c.
 */
extern const unsigned char ftr_hooks[], ftr_hooks_end[];
/* A hook to call with a function's return address on top of the stack. It keeps every register. */
void ftr_patched_entry(void);
/* What a stub calls. */
void ftr_stub_exit(void);
void ftr_record(uint32_t tag, uintptr_t value);
/* Puts whole records in front of it, with nothing between. */
void ftr_record_with(uint32_t tag, uintptr_t value, const struct record *data, size_t size);
/* Functions that do nothing, for the calibration. */
void arch_empty(void);
void arch_empty_pg(void);
void arch_nesting_pg(void); /* calls arch_empty_pg */
void arch_empty_paired(void);
void arch_write_stub(unsigned char *stub);
/* Completes a copy of ftr_unwind_table. */
void arch_finish_unwind_table(unsigned char *table);
/*
 * For the stubs' personality routine: where the stub's address is on the stack, or null if that is
 * not known. It may then be changed. An unwinder `writes_back` if it sets a frame's instruction
 * pointer in the place where it has read it, which must then not be a site.
 */
uintptr_t *arch_unwound_slot(void *context, bool *writes_back);
/* A site's `frame`, for a -pg hook that found the return address at `slot`. */
int32_t arch_entry_frame(uintptr_t callee, const uintptr_t *slot);
/* A site's `frame`, for a -finstrument-functions hook entered with these registers. */
int32_t arch_paired_frame(uintptr_t return_address, const uintptr_t *stack, const uintptr_t *frame);

/* common/memory.c has this one for all. */
bool arch_is_readable(uintptr_t address);

/* The runtime provides the rest, which keep the vector registers and errno. */
extern __thread struct hook_writer ftr_writer;
extern __thread struct hook_filter ftr_filter;
bool is_stub(uintptr_t address);
void ftr_record_slowly(uint32_t tag, uintptr_t value);
void ftr_record_slowly_with(uint32_t tag, uintptr_t value, const struct record *data, size_t size);
/* These two swap the return address and record, in place of the hook. */
void ftr_entry_action(struct site *site, uintptr_t *slot, const struct arch_registers *registers);
void ftr_exit_action(uint32_t tag, uintptr_t *slot, const struct arch_registers *registers);
/* The exit hook of a muted function has been called, not jumped to, so that call can go too. */
void ftr_muted_exit(struct site *site, uintptr_t hook_return);
/* For about one in 1,024 of the calls that a -pg hook skips, by a filter or as they are muted. */
void ftr_often_skipped(struct site *site);
/* Counts a call at a muted site, if its function has a column. */
void ftr_count_call(struct site *site);
/* These two make a site that the hook has not found. If they give null, the call is not traced. */
const struct site *ftr_entry_site(uintptr_t callee, const uintptr_t *slot, bool after_prologue);
const struct site *ftr_paired_site(uintptr_t function, uintptr_t hook_return,
                                   uintptr_t return_address, const uintptr_t *stack,
                                   const uintptr_t *frame);

/* For its wrappers.S, of the functions that depend on their caller's frame. */
void ftr_before_vfork(void);
int ftr_after_vfork(long result);
/* Each of these returns the function to go on to. `slot` holds the return address. */
void *ftr_before_dlopen(const char *path, int flags, uintptr_t *slot);
void *ftr_before_dlmopen(long name_space, const char *path, uintptr_t *slot);
void *ftr_before_dlsym(void *handle, const char *name, uintptr_t *slot);
void *ftr_before_dlvsym(void *handle, const char *name, uintptr_t *slot);
void *ftr_before_syscall(long number);
void *ftr_before_makecontext(const ucontext_t *context);
void *ftr_before_setcontext(const ucontext_t *target);
void *ftr_before_swapcontext(ucontext_t *saved, const ucontext_t *target);

static inline bool is_hook(uintptr_t address)
{
    return address - (uintptr_t)ftr_hooks < (uintptr_t)(ftr_hooks_end - ftr_hooks);
}

static inline struct site *site_at(int32_t offset)
{
    return (struct site *)((uintptr_t)ftr_sites + offset);
}

/* Takes no lock: a site is complete before it is linked in, and is never unlinked. */
static inline struct site *site_find(uintptr_t caller, uintptr_t callee)
{
    int32_t offset = shared_load(&ftr_site_buckets[site_bucket(caller, callee)]);

    for (; offset; offset = site_at(offset)->next) {
        struct site *site = site_at(offset);

        if (site->caller == caller && shared_load(&site->callee) == callee)
            return site;
    }
    return NULL;
}

/* The stub that a call at this site returns to. */
static inline uintptr_t site_stub(const struct site *site)
{
    return (uintptr_t)ftr_stubs + (shared_load(&site->stub) & ~STUB_FLAGS);
}

static inline struct site *stub_site(uintptr_t stub)
{
    return (struct site *)((stub & -(uintptr_t)SITE_SIZE) + STUB_DISTANCE);
}

#pragma GCC visibility pop

#endif
#endif
