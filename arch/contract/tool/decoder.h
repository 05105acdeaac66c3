/* Whether ftr can decode instructions. An architecture may need a library for that. */
#ifndef FTR_ARCH_CONTRACT_TOOL_DECODER_H
#define FTR_ARCH_CONTRACT_TOOL_DECODER_H

#include "utils/base/error.h"

/* Takes milliseconds, so it is for work that is sure to need the decoder. */
bool arch_load_decoder(struct error *error);
/* Why it could not be loaded; null if it could, or if nothing has needed it. */
const char *arch_decoder_failure(void);

#endif
