/*
 * Which library calls are recorded in a process whose Python functions are traced. The
 * interpreter's own would only hide those. An extension module's show where its work is done, if
 * they are of other libraries than the interpreter and those of C and C++.
 */
#ifndef FTR_CMD_RECORD_PATCH_PYTHON_H
#define FTR_CMD_RECORD_PATCH_PYTHON_H

#include "cmd/record/patch/patch_set.h"

/* The interpreter, or a program that only starts it. */
bool is_python_itself(const struct numbered_binary *binary);
bool is_python_extension(const struct numbered_binary *binary);
bool is_worth_showing_in_python(const struct numbered_binary *library);

#endif
