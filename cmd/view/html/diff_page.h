/* A diff as a web page: the verdict, the table and a differential flame graph. */
#ifndef FTR_CMD_VIEW_HTML_DIFF_PAGE_H
#define FTR_CMD_VIEW_HTML_DIFF_PAGE_H

#include <stdio.h>

#include "utils/analysis/diff/verdict.h"
#include "utils/base/text.h"

/* The pairs must be named. Reads the traces again, for the paths. Adds to the notes. */
void write_diff_page(FILE *file, const struct judgement *judgement, const struct trace *traces,
                     const texts_t *warnings, texts_t *notes, const char *command);

#endif
