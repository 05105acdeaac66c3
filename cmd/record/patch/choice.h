/* What the user wants patched, and what that comes to in one binary: functions.c and imports.c. */
#ifndef FTR_CMD_RECORD_PATCH_CHOICE_H
#define FTR_CMD_RECORD_PATCH_CHOICE_H

#include "arch/contract/tool/patching.h"
#include "cmd/record/symbols/binaries.h"
#include "utils/symbol/pattern.h"

/* Patterns wait as text until --match is known. */
struct patch_patterns {
    ARRAY(const char *) typed;
    ARRAY(struct pattern) compiled;
};

struct patch_choice {
    uint64_t least_size; /* -Z */
    bool no_library_calls;
    bool no_python;
    bool is_implied;                /* `wanted` is only for programs that are not instrumented */
    bool nested_library_calls;      /* -l */
    bool traces_helpers;            /* --force */
    struct patch_patterns wanted;   /* -P */
    struct patch_patterns excluded; /* -U */
};

/* A running process has its library calls recorded only then. */
static inline bool asks_for_library_calls(const struct patch_choice *choice)
{
    return choice->nested_library_calls || choice->traces_helpers;
}

void patch_choice_deinit(struct patch_choice *choice);

/* Says which functions are wrapped. Without `describe`, none is. */
struct wrap_chooser {
    bool (*describe)(void *context, struct numbered_binary *binary, const struct symbol *symbol,
                     struct wrapped_function *wrapped);
    void *context;
};

struct patch_info;

/* Whether a pattern has the binary's own name after its @. */
bool patterns_name(const struct patch_choice *choice, const struct numbered_binary *binary);
/* Whether a pattern applies: one with no module is for the program, if `is_chosen_program`. */
bool patterns_reach(const struct patch_choice *choice, const struct numbered_binary *binary,
                    bool is_chosen_program);
/* Adds all of the binary's functions, by address, with the refusals that need no decoding. */
void list_functions(struct patch_info *info, candidates_t *functions);
/* Null if none starts there. */
struct candidate *candidate_at(const candidates_t *functions, uint64_t address);
bool is_fragment(const char *symbol);
/* Finds the functions that -P names: each has either a refusal or code to move. */
void choose_functions(struct patch_choice *choice, struct patch_info *info, bool is_chosen_program,
                      struct disassembler *code);
bool is_excluded(struct patch_choice *choice, const char *symbol, const char *module_path);

/*
 * Leaves out the imports whose calls must not be recorded, or are of no interest. Returns null, or
 * why that is all of them.
 */
const char *find_library_calls(struct numbered_binary *binary, struct disassembler *code,
                               imports_t *imports, slot_uses_t *uses);

#endif
