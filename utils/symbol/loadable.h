/*
 * An ELF file as the loader and the unwinder see it: its bytes by address, and its frame rules.
 * The file is mapped, so use this only while a process has it loaded and nobody rewrites it.
 */
#ifndef FTR_UTILS_SYMBOL_LOADABLE_H
#define FTR_UTILS_SYMBOL_LOADABLE_H

#include <elfutils/libdw.h>

#include "utils/base/bytes.h"

struct section {
    uint64_t address;
    uint64_t size;
    const uint8_t *bytes;
    bool is_code;
    bool is_plt;
};

struct loadable {
    Elf *elf;
    uint64_t base; /* of its first mapped byte */
    uint64_t end;
    uint64_t entry;
    uint64_t unwind_index;          /* where .eh_frame_hdr is, or 0 */
    ARRAY(struct section) sections; /* those that are loaded from the file, by address */
    bool has_opened_frames;
    Dwarf_CFI *frames; /* null if it has none */
};

/* How to find the caller's frame, from some address up to `end`. */
struct frame_rule {
    uint64_t end;
    int base; /* a register by its DWARF number, or FRAME_COMPUTED */
    int64_t offset;
    bool has_caller;
};
enum { FRAME_COMPUTED = -1 };

/* Borrows `elf`. False if it is not 64-bit. */
bool loadable_init(struct loadable *file, Elf *elf);
/* For another thread. Make it before that thread starts, as libelf reads its tables lazily. */
void loadable_copy(struct loadable *copy, const struct loadable *file);
void loadable_deinit(struct loadable *file);

/* Null if the address is in none. */
const struct section *loadable_section_at(const struct loadable *file, uint64_t address);
/* From an address to the end of its section. */
struct cursor loadable_bytes_at(const struct loadable *file, uint64_t address);
/* Its .eh_frame, or null. */
Dwarf_CFI *loadable_frames(struct loadable *file);
/* False where there is no unwind information. */
bool loadable_frame_at(struct loadable *file, uint64_t address, struct frame_rule *rule);

#endif
