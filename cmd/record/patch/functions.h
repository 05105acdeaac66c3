/* Picks the functions of a binary that -P patches, and says why not the others that it names. */
#ifndef FTR_CMD_RECORD_PATCH_FUNCTIONS_H
#define FTR_CMD_RECORD_PATCH_FUNCTIONS_H

#include "cmd/record/patch/patcher.h"

/* Whether a pattern applies: one with no module is for the program, if `is_chosen_program`. */
bool patterns_reach(const struct patch_choice *choice, const struct numbered_binary *binary,
                    bool is_chosen_program);
/* Gives the info the functions that -P names: each has either a refusal or code to move. */
void choose_functions(struct patch_choice *choice, struct patch_info *info, bool is_chosen_program,
                      struct disassembler *code);
bool is_excluded(struct patch_choice *choice, const char *symbol, const char *module_path);

#endif
