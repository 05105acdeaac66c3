/* Appends to a patch set's image: numbers that depend on where it will be, and unwind tables. */
#ifndef FTR_ARCH_COMMON_TOOL_PATCH_BYTES_H
#define FTR_ARCH_COMMON_TOOL_PATCH_BYTES_H

#include <dwarf.h>

#include "arch/contract/tool/patching.h"

#define PUT(image, ...)                                                                            \
    bytes_put(&(image)->bytes, (const uint8_t[]){__VA_ARGS__}, sizeof(const uint8_t[]){__VA_ARGS__})

static inline uint32_t here(const struct patch_image *image)
{
    return image->bytes.count;
}

static inline void pad_to(struct patch_image *image, size_t alignment, uint8_t filler)
{
    while (here(image) % alignment)
        PUT(image, filler);
}

static inline void put_with_fixup(struct patch_image *image, uint64_t value, uint8_t size,
                                  int8_t module_times, int8_t set_times)
{
    array_add(&image->fixups, {here(image), size, module_times, set_times});
    bytes_put_fixed(&image->bytes, value, size);
}

/* `offset` is from the module's first mapped byte. */
static inline void put_module_address(struct patch_image *image, uint64_t offset)
{
    put_with_fixup(image, offset, 8, 1, 0);
}

/* The word through which the trampolines of wrapped functions jump. */
static inline uint32_t wrapper_cell(const struct patch_image *image)
{
    return image->layout.code - WRAPPER_CELL * sizeof(uint64_t);
}

/* `patched` is from the module's first mapped byte. */
static inline void put_description(struct patch_image *image, struct wrapped_function function,
                                   uint64_t patched)
{
    array_add(&image->wrapped, here(image));
    put_module_address(image, patched);
    bytes_put(&image->bytes, &function.attempt, sizeof function - sizeof function.address);
    image->layout.has_wrappers = true;
}

/* Fills in four bytes that were left for later. */
static inline void set_word(struct patch_image *image, uint32_t offset, uint32_t value)
{
    memcpy(image->bytes.items + offset, &value, sizeof value);
}

enum { NEAR_ADDRESS = DW_EH_PE_pcrel | DW_EH_PE_sdata4, MINUS_EIGHT = 0x78 };

/* Brackets an entry of .eh_frame, which starts with its length. */
static inline uint32_t begin_entry(struct patch_image *image)
{
    bytes_put_fixed(&image->bytes, 0, 4);
    return here(image) - 4;
}

static inline void end_entry(struct patch_image *image, uint32_t start)
{
    pad_to(image, 4, DW_CFA_nop);
    set_word(image, start, here(image) - start - 4);
}

/* Starts the entry that describes the code from `start` to `end`, after the CIE at `common`. */
static inline uint32_t begin_rules(struct patch_image *image, uint32_t common, uint32_t start,
                                   uint32_t end)
{
    uint32_t entry = begin_entry(image);

    bytes_put_fixed(&image->bytes, here(image) - common, 4);
    bytes_put_fixed(&image->bytes, start - here(image), 4);
    bytes_put_fixed(&image->bytes, end - start, 4);
    PUT(image, 0);
    return entry;
}

/* An .eh_frame_hdr, up to its `rows` pairs of words. The .eh_frame must follow those. */
static inline void begin_unwind_index(struct patch_image *image, uint32_t rows)
{
    bytes_put_fixed(&image->bytes, UNWIND_INDEX_ENCODINGS, 4);
    bytes_put_fixed(&image->bytes, 8 + 8 * rows, 4);
    bytes_put_fixed(&image->bytes, rows, 4);
}

#endif
