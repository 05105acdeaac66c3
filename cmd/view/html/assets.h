/* The files in page/, built into the program. */
#ifndef FTR_CMD_VIEW_HTML_ASSETS_H
#define FTR_CMD_VIEW_HTML_ASSETS_H

#include <stdio.h>

/* Writes page.html, with the files that it names and the data in their places. */
void write_assets(FILE *file, const char *base64);

#endif
