#include "utils/trace/read/skim.h"

void skimmer_deinit(struct skimmer *skimmer)
{
    free(skimmer->depth_changes);
}

void skimmer_start_run(struct skimmer *skimmer, const struct call_decoder *decoder)
{
    struct id_range functions = decoder->functions;

    skimmer->run = decoder->run;
    free(skimmer->depth_changes);
    skimmer->depth_changes = allocate(OP_LAST + 1, sizeof *skimmer->depth_changes);
    skimmer->depth_changes[CALL_RETURNED] = -1;
    for (uint32_t i = 0; i < functions.count && OP_ENTER + i <= OP_LAST; i++)
        skimmer->depth_changes[OP_ENTER + i] =
            !is_kernel_side(decoder->trace->functions.items[functions.first + i].kind);
}
