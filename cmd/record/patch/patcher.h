/*
 * Makes the *patch set* of each module that the runtime asks about, in the steps of abi/patch.h:
 * the trampolines for its library calls and -P functions, and the edits that lead to them.
 *
 * A binary is analysed once. Its set also depends on which libraries define its imports, so
 * processes share a set only where those are the same.
 */
#ifndef FTR_CMD_RECORD_PATCH_PATCHER_H
#define FTR_CMD_RECORD_PATCH_PATCHER_H

#include "arch/contract/tool/sdt.h"
#include "cmd/record/patch/choice.h"

struct patch_set {
    struct numbered_binary *code; /* its number and its trampolines */
    struct patch_info *info;
    uint32_t *bindings; /* for each import, the binary that its calls are recorded for */
    struct patch_image image;
    bool awaits_library;
};

/* The system calls of one kind that a binary makes by instructions of its own. */
struct call_scan {
    bool is_done;
    uint32_t effects; /* of those that cannot be diverted */
    system_call_list_t sites;
};

/* What is known of one binary. */
struct patch_info {
    struct numbered_binary *binary;
    struct disassembler *code;
    const char *hazard; /* why its language rules patching out, or null */
    bool is_named;      /* the program on the command line */
    bool has_functions;
    candidates_t functions; /* those that -P names */
    size_t patchable;
    bool has_wrapped;
    candidates_t wrapped;
    bool has_sdt_sites;
    bool has_sdt_patches;
    sdt_probes_t sdt_probes; /* all of them */
    sdt_sites_t sdt_sites;   /* of those that -E names */
    candidates_t sdt_patches;
    bool has_imports;
    const char *why_no_imports;
    imports_t imports;
    slot_uses_t uses;
    struct call_scan mapping_calls;
    struct call_scan filter_calls;
    uint32_t outcomes; /* a bit for each enum patch_outcome that a process has told */
    ARRAY(struct patch_set *) sets;
};

struct patcher {
    struct patch_choice *choice; /* null to patch nothing */
    struct wrap_chooser wrapping;
    const texts_t *sdt_patterns;
    bool scans_system_calls;
    bool counts_calls;
    bool has_file; /* in which the user can look the refusals up */
    struct stat named_program;
    struct binaries *binaries;
    struct trace_writer *writer;
    ARRAY(struct patch_info *) infos;   /* by binary; null for most */
    ARRAY(struct patch_set *) sets;     /* likewise */
    ARRAY(struct patch_info *) retired; /* of earlier choices, whose sets may still be in use */
    uint32_t outcomes;                  /* of no set */
    struct map called_by_jit;           /* a set of probes */
    size_t called_by_jit_count;
    size_t prepared_binaries; /* how many were known before attaching */
};

/* `program` is the path of the one that the user named, or null if it was not found. */
void patcher_init(struct patcher *patcher, struct patch_choice *choice,
                  struct wrap_chooser wrapping, const texts_t *sdt_patterns, const char *program,
                  bool scans_system_calls, struct binaries *binaries, struct trace_writer *writer);
void patcher_deinit(struct patcher *patcher);
/* Whoever asks from now on gets sets for this choice. */
void patcher_choose_again(struct patcher *patcher, struct patch_choice *choice);

/* Answers in place, or in the chunk that the request names. */
void patcher_answer(struct patcher *patcher, struct patch_request *request, struct pool *pool);

#endif
