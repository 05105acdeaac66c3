/* Appends to a plan what depends on where it and its module will be. */
#ifndef FTR_ARCH_TOOL_PLAN_BYTES_H
#define FTR_ARCH_TOOL_PLAN_BYTES_H

#include "arch/patching.h"

#define PUT(plan, ...)                                                                             \
    bytes_put(&(plan)->bytes, (const uint8_t[]){__VA_ARGS__}, sizeof(const uint8_t[]){__VA_ARGS__})

static inline uint32_t here(const struct plan_image *plan)
{
    return plan->bytes.count;
}

static inline void pad_to(struct plan_image *plan, size_t alignment, uint8_t filler)
{
    while (here(plan) % alignment)
        PUT(plan, filler);
}

static inline void put_with_fixup(struct plan_image *plan, uint64_t value, uint8_t size,
                                  int8_t module_times, int8_t plan_times)
{
    array_add(&plan->fixups, {here(plan), size, module_times, plan_times});
    bytes_put_fixed(&plan->bytes, value, size);
}

/* `offset` is from the module's first mapped byte. */
static inline void put_module_address(struct plan_image *plan, uint64_t offset)
{
    put_with_fixup(plan, offset, 8, 1, 0);
}

/* Fills in four bytes that were left for later. */
static inline void set_word(struct plan_image *plan, uint32_t offset, uint32_t value)
{
    memcpy(plan->bytes.items + offset, &value, sizeof value);
}

#endif
