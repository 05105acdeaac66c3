/* A diff in words: the verdict, then what changed and by which path. Text or Markdown. */
#ifndef FTR_CMD_VIEW_DIFF_DIFF_SUMMARY_H
#define FTR_CMD_VIEW_DIFF_DIFF_SUMMARY_H

#include "cmd/view/text/output.h"
#include "utils/analysis/diff/change_path.h"

void print_verdict(const struct output *output, enum format format,
                   const struct judgement *judgement, bool with_advice);
/* The same as plain text, for the caller to free. */
char *verdict_text(const struct judgement *judgement, bool with_advice);
/* Reads the traces again, for the paths. */
void print_changes(const struct output *output, enum format format,
                   const struct judgement *judgement, const struct trace *traces, size_t most);

/* "+30.1% (+25.0% to +35.2%)", without the interval if there is none. The caller frees it. */
char *change_text(const struct change *change);
/* These too: "slower per call"; "1.00 ms -> 1.30 ms, +30.0%"; "90% of it under main > parse". */
char *describe_change(const struct function_pair *pair, const struct function_verdict *verdict);
char *self_change_text(const struct change *self);
char *change_source_text(const struct change_trees *trees, size_t pair);
/* Null unless the tracer leaves verdicts unknown that print_verdict says nothing of. */
char *functions_advice(const struct judgement *judgement, bool markdown);

const char *verdict_name(enum verdict verdict);
/* "time", "CPU time" or "calls". */
const char *measure_name(enum measure measure);

#endif
