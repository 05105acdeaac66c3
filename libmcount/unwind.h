/* What unwinders are told of the runtime's code, and what it knows of their work on a thread. */
#ifndef FTR_LIBMCOUNT_UNWIND_H
#define FTR_LIBMCOUNT_UNWIND_H

#include "libmcount/runtime.h"

#pragma GCC visibility push(hidden)

/* Code with an .eh_frame_hdr, which dl_iterate_phdr lists as if it were a module. */
struct generated_code {
    ElfW(Phdr) segments[2];
};

void generated_code_describe(struct generated_code *code, size_t size, size_t unwind_table);
int generated_code_show(const struct generated_code *code, uintptr_t start, module_visitor_t *visit,
                        void *context);
/* dl_iterate_phdr for a namespace that the runtime is not in. */
int iterate_in_other_namespace(module_visitor_t *visit, void *context);

struct unwinding {
    uint64_t lookup_ticks; /* when it last looked for a table, until the next record; else 0 */
    uintptr_t *slot;       /* of the call whose stub was taken out, or null */
    uintptr_t stub;
};

/* That call's slot if it has ended by now, else 0. */
uintptr_t unwinding_take_ended(struct unwinding *unwinding);

#pragma GCC visibility pop

#endif
