/* Keeps exit stubs out of the frames that a JIT walks: see libmcount/abi/caller.h. */
#ifndef FTR_CMD_RECORD_PATCH_JIT_H
#define FTR_CMD_RECORD_PATCH_JIT_H

#include "cmd/record/patch/patcher.h"
#include "cmd/record/symbols/probes.h"
#include "libmcount/abi/caller.h"

/* Whether this is code that a JIT has generated ahead of time, into its own file. */
bool is_jit_code(struct numbered_binary *binary, uint64_t address);
/* Whether the call is left unrecorded, which is then noted in the trace. */
bool jit_leaves_alone(struct patcher *patcher, const struct caller_request *call,
                      const struct probe_target *callee);

#endif
