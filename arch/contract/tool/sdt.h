/*
 * What the recorder needs of an architecture to record SDT probes. A probe's nop is patched
 * together with its neighbours, and the trampoline calls ftr_sdt_hook in its place. An architecture
 * may use common/tool/no_sdt.c.
 */
#ifndef FTR_ARCH_CONTRACT_TOOL_SDT_H
#define FTR_ARCH_CONTRACT_TOOL_SDT_H

#include "arch/contract/tool/patching.h"
#include "utils/symbol/sdt.h"

struct sdt_site {
    const struct sdt_probe *probe;
    const char *refusal;
    uint64_t address;
};
typedef ARRAY(struct sdt_site) sdt_sites_t;

/*
 * Gives each site, in the order of their addresses, a refusal or a patch that covers it. That is
 * one of `others`, which are by address too, or a new one in `patches`. `functions` are all of the
 * file's.
 */
void arch_judge_sdt_sites(struct disassembler *code, candidates_t *functions,
                          const candidates_t *others, sdt_sites_t *sites, candidates_t *patches);
/* Before any function is added. The image's `sdt_hooks` then have those that a patch has covered.
 */
void assembler_set_sdt_sites(struct assembler *assembler, const sdt_sites_t *sites);

enum sdt_place { SDT_UNKNOWN, SDT_CONSTANT, SDT_REGISTER, SDT_MEMORY, SDT_VARIABLE };

struct sdt_operand {
    enum sdt_place place;
    unsigned base; /* a register, by its DWARF number */
    /* The constant; or the offset in that register, from where it points, or from the variable. */
    int64_t number;
    char variable[128];
};

/* Takes an operand as the assembler does. */
struct sdt_operand arch_parse_sdt_operand(const char *text);

#endif
