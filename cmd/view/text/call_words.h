/* What the views call functions, calls and runs. The words of `dump` and the exports are frozen. */
#ifndef FTR_CMD_VIEW_TEXT_CALL_WORDS_H
#define FTR_CMD_VIEW_TEXT_CALL_WORDS_H

#include "utils/analysis/stacks/stacks.h"
#include "utils/base/bytes.h"
#include "utils/catalog/catalog.h"

struct call_word {
    const char *event;  /* in a dump: "unwind" */
    const char *term;   /* in an export: "unwound" */
    const char *remark; /* beside a call; empty where there is nothing unusual to say */
};

extern const struct call_word origin_words[CALL_CONTEXT + 1];
extern const struct call_word end_words[CALL_CONTINUES + 1];

/* Whether it only stands for samples, which utils/sampling/placing.h writes as such calls. */
static inline bool is_sampled_call(const struct function_traits *traits, enum call_origin origin,
                                   enum call_end end)
{
    return traits->lacks_durations && traits->sample_ns &&
           (origin == CALL_INHERITED || origin == CALL_CONTEXT) &&
           (end == CALL_UNWOUND || end == CALL_CONTINUES);
}

#define MUTED_MARK " (muted)"
#define MUTED_NOTE "Muted: its numbers stop where it was muted; its later time is in its callers"
/* "file:line", as far as it is known. The caller frees it. */
char *function_source(const struct function *function);
/* "lookup (cache.c:31)", or without a line "lookup+0x2c". The caller frees it. */
char *frame_text(const struct catalog *catalog, const struct path_frame *frame);
/* The length of "std::vector::" in "std::vector::at(int)". */
size_t scope_length(const char *label);
/* "(a=1, b=2) = 0", not yet printable; empty without values. The caller frees it. */
char *call_values_text(struct cursor arguments, struct cursor result);
/* "... > parse > alloc", from labels that start with the innermost. The caller frees it. */
char *caller_chain_text(const char *const *labels, size_t count, bool is_whole);

/* What the trace that is given as - is called. */
#define PIPED_TRACE "standard input"
/* "ftr replay -d FILE", for a shell. The caller frees it. */
char *replay_command_start(const char *path);
/* "exited with 0", "killed by SIGSEGV (Segmentation fault)". The caller frees it. */
char *describe_outcome(const struct run *run);
/* In UTC; empty for 0. The caller frees it. */
char *date_text(uint64_t date_ns);

#endif
