/* The runtime diverts no system call here, so none is looked for. */
#include "arch/inline_calls.h"

uint32_t arch_judge_inline_calls(struct disassembler *code, struct function_finder finder)
{
    (void)code, (void)finder;
    return CALLS_CHANGE_MAPPINGS;
}

bool arch_may_have_filter_calls(const struct loadable *file)
{
    (void)file;
    return false;
}

bool arch_find_filter_calls(struct disassembler *code, struct function_finder finder,
                            call_sites_t *sites)
{
    (void)code, (void)finder, (void)sites;
    return true;
}

bool arch_find_mapping_calls(const struct loadable *file, call_sites_t *sites)
{
    (void)file, (void)sites;
    return false;
}

bool arch_find_any_call(const struct loadable *file, uint64_t address, uint64_t size,
                        call_sites_t *sites)
{
    (void)file, (void)address, (void)size, (void)sites;
    return false;
}
