/* For an architecture on which SDT probes are not recorded. */
#include "arch/contract/tool/sdt.h"

void arch_judge_sdt_sites(struct disassembler *code, candidates_t *functions,
                          const candidates_t *others, sdt_sites_t *sites, candidates_t *patches)
{
    (void)code, (void)functions, (void)others, (void)patches;
    array_for_each(site, sites)
        site->refusal = "ftr records SDT probes only on x86-64";
}

void assembler_set_sdt_sites(struct assembler *assembler, const sdt_sites_t *sites)
{
    (void)assembler, (void)sites;
}

struct sdt_operand arch_parse_sdt_operand(const char *text)
{
    (void)text;
    return (struct sdt_operand){0};
}
