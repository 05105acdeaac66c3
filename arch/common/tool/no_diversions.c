/* For an architecture whose runtime diverts no system call, so that none is looked for. */
#include "arch/contract/tool/patching.h"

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
                            system_call_list_t *calls)
{
    (void)code, (void)finder, (void)calls;
    return true;
}

bool arch_find_mapping_calls(struct disassembler *code, struct function_finder finder,
                             system_call_list_t *calls)
{
    (void)code, (void)finder, (void)calls;
    return false;
}

bool arch_find_any_call(const struct loadable *file, uint64_t address, uint64_t size,
                        system_call_list_t *calls)
{
    (void)file, (void)address, (void)size, (void)calls;
    return false;
}
