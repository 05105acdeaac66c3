/* How to record so that the tracer's own cost does not leave a diff's verdict unknown. */
#ifndef FTR_CMD_VIEW_DIFF_DIFF_ADVICE_H
#define FTR_CMD_VIEW_DIFF_DIFF_ADVICE_H

#include "utils/analysis/diff/verdict.h"

/* Whether that cost leaves the headline, or the verdict on some function, unknown. */
bool needs_advice(const struct judgement *judgement);
/* A sentence, for the caller to free. The judgement's pairs must be named. */
char *recording_advice(const struct judgement *judgement, bool markdown);

#endif
