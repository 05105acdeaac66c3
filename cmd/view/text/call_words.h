/* What the views call the parts of a call. The words of `dump` and of the exports are frozen. */
#ifndef FTR_CMD_VIEW_TEXT_CALL_WORDS_H
#define FTR_CMD_VIEW_TEXT_CALL_WORDS_H

#include "utils/base/bytes.h"
#include "utils/trace/format.h"

struct call_word {
    const char *event;  /* in a dump: "unwind" */
    const char *term;   /* in an export: "unwound" */
    const char *remark; /* beside a call; empty where there is nothing unusual to say */
};

extern const struct call_word origin_words[CALL_CONTEXT + 1];
extern const struct call_word end_words[CALL_CONTINUES + 1];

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

#endif
