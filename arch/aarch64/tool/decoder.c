/* ftr decodes these instructions itself. */
#include "arch/decoder.h"

#include <stddef.h>

bool arch_load_decoder(struct error *error)
{
    (void)error;
    return true;
}

const char *arch_decoder_failure(void)
{
    return NULL;
}
