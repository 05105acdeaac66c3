/* What the recorder needs of an architecture to find the system calls in a file's own code. */
#ifndef FTR_ARCH_INLINE_CALLS_H
#define FTR_ARCH_INLINE_CALLS_H

#include "arch/patching.h"

struct function_finder {
    struct symbol (*find)(void *context, uint64_t address);
    void *context;
};

typedef ARRAY(struct call_site) call_sites_t;

/* Gives enum call_effect. A call whose number cannot be told may change mappings. */
uint32_t arch_judge_inline_calls(struct disassembler *code, struct function_finder finder);
/* A quick look, which needs no decoder, for calls that install a seccomp filter. */
bool arch_may_have_filter_calls(const struct loadable *file);
/* Adds those calls. False if one of them cannot be diverted. */
bool arch_find_filter_calls(struct disassembler *code, struct function_finder finder,
                            call_sites_t *sites);
/* For glibc: adds the calls that change mappings. False if one of them cannot be diverted. */
bool arch_find_mapping_calls(const struct loadable *file, call_sites_t *sites);
/* Likewise for the one in its function `syscall`. */
bool arch_find_any_call(const struct loadable *file, uint64_t address, uint64_t size,
                        call_sites_t *sites);

#endif
