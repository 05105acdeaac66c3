/*
 * A thread's *context* is the calls that were open when ftr attached. They have no exit records, so
 * one is shown, as an inherited call above the traced ones, only while something proves it open.
 *
 * A *check* reads their slots from the thread. One that has changed shows that its call is over, as
 * does a record or a sample from above it. One that has not changed may have been filled again in
 * the same way, unless the call is *lasting*: it is `main` or the thread's function; it has a hook,
 * which would have shown that; or its caller is lasting, and makes this call outside any loop.
 *
 * Any other is shown only above the calls that it makes itself, and then with each further caller
 * up to a lasting one, if nothing else in the binary calls the one below.
 */
#ifndef FTR_CMD_RECORD_NESTING_CONTEXT_H
#define FTR_CMD_RECORD_NESTING_CONTEXT_H

#include "cmd/record/symbols/probes.h"

struct context_frame {
    uint64_t slot;
    uint64_t slot_value;
    uint64_t stack_pointer;
    uint64_t open_until_ns; /* at least, by the checks */
    struct probe_target target;
    bool is_lasting;
};

enum { MOST_CONTEXT_FRAMES = 1024 /* as one system call can read */, FITTING_CALLS = 64 };

struct context {
    struct probes *probes;
    ARRAY(struct context_frame) frames; /* outermost first, less those that are over */
    size_t roots;                       /* 1 if the first is `main` or the thread's function */
    size_t intact;                      /* the others had ended by `changed_ns` */
    uint64_t stack_pointer;             /* at the attach */
    uint64_t found_ns;                  /* when they were all open, or a little later */
    uint64_t changed_ns;
    uint64_t checked_ns;
    /* Outermost calls that are known to belong under the calls that are shown. */
    uint64_t fits_below;
    struct {
        uint64_t slot;
        uint32_t probe;
    } fitting[FITTING_CALLS];
};

/* These two take null. */
struct context *context_copy(const struct context *context);
void context_destroy(struct context *context);

/* Call it after `now_ns`, and before the records up to then are taken. */
void context_check(struct context *context, pid_t tid, uint64_t now_ns);
/* The thread's stack pointer has been here, by `ns`. */
void context_note_stack_pointer(struct context *context, uint64_t address, uint64_t ns);
/* Forgets the calls from this one on. */
void context_cut(struct context *context, size_t count);

/* How many have a slot above the address. */
size_t context_count_above(const struct context *context, uint64_t address);
/* How many are open by the last check alone. */
size_t context_count_lasting(const struct context *context);
/* How many are open above an outermost traced call. */
size_t context_count_callers(const struct context *context, uint32_t probe, uint64_t slot);

/* For the hot loop: these note what fits, until other calls are shown or one is found to be over.
 */
void context_note_fit(struct context *context, size_t shown, uint32_t probe, uint64_t slot);
void context_forget_fits(struct context *context);

ALWAYS_INLINE bool context_fits(const struct context *context, uint32_t probe, uint64_t slot)
{
    return slot < context->fits_below || (context->fitting[probe % FITTING_CALLS].probe == probe &&
                                          context->fitting[probe % FITTING_CALLS].slot == slot);
}

#endif
