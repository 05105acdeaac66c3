/*
 * Intel Processor Trace, from a perf.data or from raw streams. All that needs libipt is in pt/.
 * A build without it leaves that folder out and defines WITHOUT_LIBIPT.
 */
#ifndef FTR_UTILS_IMPORT_PROCESSOR_TRACE_H
#define FTR_UTILS_IMPORT_PROCESSOR_TRACE_H

#include "utils/import/import.h"

/* The rest of a CR3 is flags, or a PCID. */
#define CR3_ADDRESS_BITS UINT64_C(0x000ffffffffff000)

struct image_option {
    char *path;
    bool has_address;
    uint64_t address;
    uint64_t cr3; /* 0 for every address space */
};

/* What a perf.data knows of the processor, and a raw stream does not. 0 where unknown. */
struct processor_facts {
    uint64_t tsc_hz;
    uint32_t tsc_ticks; /* for this many of the crystal's: CPUID leaf 0x15 */
    uint32_t crystal_ticks;
    uint32_t mtc_period;
    uint32_t nominal_ratio;
    uint32_t family;
    uint32_t model;
    uint32_t stepping;
};

enum pt_action { CONVERT_CALLS, LIST_INSTRUCTIONS, LIST_PACKETS };

struct pt_request {
    enum pt_action action;
    ARRAY(const char *) inputs;
    const char *symfs;
    const char *kallsyms;
    ARRAY(struct image_option) images;
    struct image_option kernel_image; /* without a path if there is none */
    ARRAY(uint64_t) kernel_cr3s;
    struct processor_facts processor;
    bool disassembles;
    /* Takes each line of a listing, not yet made printable. False stops it. */
    bool (*take_line)(void *context, const char *line);
    void *context;
};

#ifdef WITHOUT_LIBIPT
static inline bool import_pt(struct import_job *import, const struct pt_request *request,
                             struct error *error)
{
    (void)import;
    return fail(
        error,
        "%s is no uftrace recording, and this ftr cannot read Intel Processor Trace: it was "
        "built without libipt, which exists for x86-64",
        request->inputs.items[0]);
}
#else
/* A listing writes no trace, but it may leave warnings in `import`. */
bool import_pt(struct import_job *import, const struct pt_request *request, struct error *error);
#endif

#endif
