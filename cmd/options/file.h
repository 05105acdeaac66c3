/* --opt-file: takes a file's options as if they stood in its place on the command line. */
#ifndef FTR_CMD_OPTIONS_FILE_H
#define FTR_CMD_OPTIONS_FILE_H

#include "cmd/options/table.h"

/* It has no input. */
extern const struct option_group file_options;

#endif
