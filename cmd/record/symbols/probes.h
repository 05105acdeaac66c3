/*
 * Turns the runtime's probes into the trace's functions. A function is looked up, and written to
 * the trace, when it is first called.
 */
#ifndef FTR_CMD_RECORD_SYMBOLS_PROBES_H
#define FTR_CMD_RECORD_SYMBOLS_PROBES_H

#include "cmd/record/symbols/python.h"
#include "cmd/record/symbols/site_writer.h"

struct probe_meaning {
    uint32_t function;
    uint16_t site; /* its number among the function's, or 0 */
    bool known;
    bool inlined; /* a paired entry that has no frame of its own */
};

/* The function that a probe is in, or that it stands before. */
struct probe_target {
    enum function_kind kind;
    struct numbered_binary *binary; /* null if the pool has no such probe */
    /* A library function has the name that it is called by, and no address if it is an ifunc. */
    struct symbol symbol;
    struct probe probe;
    uint32_t line; /* only for Python */
};

/* Where a call was made. */
struct call_place {
    const struct numbered_binary *binary; /* null if that is not known */
    uint64_t address;                     /* in the calling instruction */
    bool is_paired;
};

struct probes {
    /* All MAX_PROBES are there from the start, as the hot loop reads them without the lock. */
    ARRAY(struct probe_meaning) meanings;
    struct pool *pool;
    struct trace_writer *writer;
    const struct binaries *binaries;
    struct map functions; /* by binary and offset */
    ARRAY(struct known_function *) by_id;
    struct site_writer sites;
    struct python_functions python;
};

void probes_init(struct probes *probes, struct pool *pool, const struct binaries *binaries,
                 struct trace_writer *writer);
void probes_deinit(struct probes *probes);

/* The probe itself, unless it is a site's. The result is not checked. */
static inline uint32_t probes_hook_of(const struct probes *probes, uint32_t id)
{
    return (id < MAX_PROBES ? shared_load(&probes->pool->probes[id].hook) : 0) ?: id;
}

/* Only of a hook's probe. */
struct probe_target probes_target(struct probes *probes, uint32_t id);
/* The file to ask for its source and aliases. Null for a library call, which is known by name. */
struct binary *probe_target_binary(const struct probe_target *target);
/* Not `known` if the pool has no such probe. */
struct probe_meaning probes_resolve(struct probes *probes, uint32_t id);
/* The id of a function that no probe has led to. Without a hook, its kind is FUNCTION_OTHER. */
uint32_t probes_function_of(struct probes *probes, const struct probe_target *target);
/* The same for its call sites. A function that is traced is not written a second time. */
struct called_function *probes_called_function(struct probes *probes,
                                               const struct probe_target *target);
/* FUNCTION_OTHER unless it is one of these functions. */
enum function_kind probes_kind_of(const struct probes *probes, uint32_t function);
/* Of a site's probe. */
struct call_place probes_call_place(struct probes *probes, uint32_t id);
/* Whether the probe is in a function that has been resolved, or in a compiler's clone of it. */
bool probes_is_in(struct probes *probes, uint32_t id, uint32_t function);

#endif
