/* For an architecture whose instructions ftr decodes without a library. */
#include "arch/contract/tool/decoder.h"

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
