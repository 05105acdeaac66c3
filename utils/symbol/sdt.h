/* The statically defined probes that <sys/sdt.h> leaves in a file: each is a nop and a note. */
#ifndef FTR_UTILS_SYMBOL_SDT_H
#define FTR_UTILS_SYMBOL_SDT_H

#include <libelf.h>
#include <stdint.h>

#include "utils/base/array.h"

#define SDT_PREFIX "sdt:"

struct sdt_probe {
    char *name;      /* sdt:provider:name */
    char *arguments; /* such as "-4@%edi 8@16(%rbp)" */
    uint64_t address;
    uint64_t semaphore; /* the program skips the probe while these two bytes are 0; or 0 for none */
};
typedef ARRAY(struct sdt_probe) sdt_probes_t;

/* By address. */
void sdt_probes_read(Elf *elf, sdt_probes_t *probes);
void sdt_probes_free(sdt_probes_t *probes);

#endif
