/* The options for library calls and patching. The input is a struct patch_choice. */
#ifndef FTR_CMD_PATCH_OPTIONS_H
#define FTR_CMD_PATCH_OPTIONS_H

#include <argp.h>

#include "cmd/record/patch/choice.h"

extern const struct argp patch_argp;

void patch_choice_deinit(struct patch_choice *choice);

#endif
