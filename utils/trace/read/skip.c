#include "utils/trace/read/skip.h"

void skipper_deinit(struct skipper *skipper)
{
    free(skipper->depth_changes);
}

void skipper_start_run(struct skipper *skipper, const struct call_decoder *decoder)
{
    struct id_range functions = decoder->functions;

    skipper->run = decoder->run;
    free(skipper->depth_changes);
    skipper->depth_changes = allocate(OP_LAST + 1, sizeof *skipper->depth_changes);
    skipper->depth_changes[CALL_RETURNED] = -1;
    for (uint32_t i = 0; i < functions.count && OP_ENTER + i <= OP_LAST; i++)
        skipper->depth_changes[OP_ENTER + i] =
            !is_kernel_side(decoder->trace->functions.items[functions.first + i].kind);
}
