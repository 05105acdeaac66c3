/* Analyses binaries, and assembles their patch sets. */
#ifndef FTR_CMD_RECORD_PATCH_PATCH_SET_H
#define FTR_CMD_RECORD_PATCH_PATCH_SET_H

#include "cmd/record/patch/patcher.h"

typedef ARRAY(struct patch_info *) scope_t;

/* Null unless the binary's file can be read. */
struct patch_info *patch_info_of(struct patcher *patcher, uint32_t binary);
void patch_info_destroy(struct patch_info *info);
struct disassembler *code_of(struct patch_info *info);
/* A stripped program that the user did not name is a helper, such as a shell. */
bool is_chosen_program(struct patch_info *program);
/* Whether the library calls of this program, and of its libraries with -l, are recorded. */
bool is_traced_program(struct patcher *patcher, struct patch_info *program);

/* Whether, with Python, the rules of python.h take the place of the usual ones. */
bool follows_python_rules(const struct patcher *patcher);

/* `scope` starts with the program. Null if there is nothing to patch and nothing to report. */
struct patch_set *patch_set_for(struct patcher *patcher, struct patch_info *info,
                                const scope_t *scope, bool has_python);
/*
 * Tells a library call with no definition of a library that may have one. Returns whether the
 * trampoline must then skip its hook, as when that library records the call itself.
 */
bool bind_late(struct patcher *patcher, const struct patch_info *caller,
               struct trampoline *trampoline, struct patch_info *library);

#endif
