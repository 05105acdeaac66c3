/*
 * Rebuilds one thread's calls from its branches. A branch is known first and its target next, so
 * the thread remembers how it left, and acts when it arrives.
 *
 * A return is matched by its address. Where a target fits no rule, the thread's place is found
 * again from the function that it is in, so that one surprise does not spoil the rest.
 */
#ifndef FTR_UTILS_IMPORT_PT_NESTING_H
#define FTR_UTILS_IMPORT_PT_NESTING_H

#include "utils/import/pt/spool.h"
#include "utils/import/tasks.h"

enum departure {
    LEFT_UNSEEN, /* it has not run yet, or tracing was off */
    LEFT_NOT,
    LEFT_BY_CALL,
    LEFT_BY_JUMP,
    LEFT_BY_RETURN,
    LEFT_BY_TRAP, /* a system call or an interrupt */
    LEFT_BY_FAR_RETURN,
};

struct pt_frame;

struct nesting {
    struct spool spool;
    struct imported_task *task; /* may be null */
    ARRAY(struct pt_frame) frames;
    uint64_t now_ns;
    enum departure departure;
    uint64_t next_address;                /* where it would have gone on without the branch */
    uint64_t user_address;                /* the same, for the last time that it left user space */
    const struct code_function *function; /* that it last arrived in, or null */
    bool is_in_kernel;
    bool is_leaving_handler; /* of a signal, by way of sigreturn */
    bool has_gap;
};

void nesting_deinit(struct nesting *nesting);

void nesting_arrive(struct nesting *nesting, uint64_t time_ns, const struct place *place);
void nesting_depart(struct nesting *nesting, enum departure departure, uint64_t next_address);
/* Tracing stops. The place, if it has a function, is where the last branch went. */
void nesting_pause(struct nesting *nesting, uint64_t time_ns, const struct place *place);
void nesting_gap(struct nesting *nesting, uint64_t time_ns);

#endif
