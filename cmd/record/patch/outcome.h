/* Says what was patched and what could not be seen: in the trace, and to the user. */
#ifndef FTR_CMD_RECORD_PATCH_OUTCOME_H
#define FTR_CMD_RECORD_PATCH_OUTCOME_H

#include "cmd/record/patch/patcher.h"

/* `set` is null for what concerns a whole process. */
void note_outcome(struct patcher *patcher, const struct patch_set *set, enum patch_outcome outcome);
void note_calls_from_jit(struct patcher *patcher, const struct numbered_binary *binary,
                         const struct symbol *callee);
size_t count_patched_functions(const struct patcher *patcher);
/* How much of the present choice has been patched, and what has failed. */
void patching_tell(const struct patcher *patcher, texts_t *notes, texts_t *warnings);
/* Prints the warnings and, unless `quiet`, the notes. */
void summarise_patching(const struct patcher *patcher, bool has_calls, bool quiet);
/* Before attaching, of the patterns that match nothing. Returns whether one awaits a library. */
bool summarise_preparation(const struct patcher *patcher);
/* Where no function could be patched. */
void say_why_unpatched(const struct patcher *patcher);

#endif
