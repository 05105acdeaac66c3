#include "cmd/record/nesting/image.h"

struct parked_stack *parked_stack_create(const struct stack_frame *frames, size_t count)
{
    struct parked_stack *stack =
        allocate(1, sizeof *stack + count * (sizeof *frames + sizeof *stack->calls));

    stack->count = count;
    stack->calls = mempcpy(stack->frames, frames, count * sizeof *frames);
    return stack;
}

void image_destroy(struct image *image)
{
    map_clear(&image->parked, free);
    map_clear(&image->declared, free);
    free(image);
}

void image_declare_stack(struct image *image, struct stack_range range)
{
    struct stack_range *other, *kept = allocate(1, sizeof *kept);

    while ((other = map_at_or_below(&image->declared, range.high - 1)) && other->high > range.low)
        free(map_remove(&image->declared, other->low));
    *kept = range;
    free(map_put(&image->declared, range.low, kept));
}

struct stack_range image_declared_stack(struct image *image, uint64_t address)
{
    struct stack_range *range = map_at_or_below(&image->declared, address);

    if (greenlet_at(address))
        return greenlet_stack(greenlet_at(address));
    return range && range_has(*range, address) ? *range : (struct stack_range){0, 0};
}
