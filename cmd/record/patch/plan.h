/* Studies binaries, and makes their plans. */
#ifndef FTR_CMD_RECORD_PATCH_PLAN_H
#define FTR_CMD_RECORD_PATCH_PLAN_H

#include "cmd/record/patch/patcher.h"

typedef ARRAY(struct study *) scope_t;

/* Null unless the binary's file can be read. */
struct study *study_of(struct patcher *patcher, uint32_t binary);
void study_destroy(struct study *study);
struct disassembler *code_of(struct study *study);
/* Whether the library calls of this program, and of its libraries with -l, are recorded. */
bool is_traced_program(struct patcher *patcher, struct study *program);

/* `scope` starts with the program. Null if there is nothing to patch and nothing to report. */
struct patch_plan *plan_for(struct patcher *patcher, struct study *study, const scope_t *scope);
/*
 * Tells a library call with no definition of a library that may have one. Returns whether the
 * trampoline must then skip its hook, as when that library records the call itself.
 */
bool bind_late(struct patcher *patcher, const struct study *caller, struct trampoline *trampoline,
               struct study *library);

#endif
