/* --opt-file: puts a file's options in its place on the command line. */
#ifndef FTR_CMD_OPTION_FILE_H
#define FTR_CMD_OPTION_FILE_H

#include <argp.h>

/* It has no input. */
extern const struct argp option_file_argp;

#endif
