/* Fits printable text into a number of a terminal's columns. */
#ifndef FTR_CMD_VIEW_TUI_FIT_H
#define FTR_CMD_VIEW_TUI_FIT_H

#include "utils/base/text.h"

/* How many bytes at the start of the text fit. */
size_t fitting_length(const char *text, size_t width);
/* Leaves out the middle, since long names differ at both ends. The caller frees it. */
NEVER_NULL char *shortened(const char *text, size_t width);
/* The same, but a qualified name loses its scope first. */
NEVER_NULL char *shortened_name(const char *name, size_t width);
/* Adds the lines that the text takes, broken at spaces where it has any. */
void wrap_text(const char *text, size_t width, texts_t *wrapped);

#endif
