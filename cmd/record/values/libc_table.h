/* The signatures of common functions of the C library, which seldom has DWARF. */
#ifndef FTR_CMD_RECORD_VALUES_LIBC_TABLE_H
#define FTR_CMD_RECORD_VALUES_LIBC_TABLE_H

#include "utils/base/text.h"
#include "utils/symbol/signature.h"

/* Whether a function of this file is the standard one of its name. */
bool is_system_library(const char *path);
/* The parameters' names are added to `names`, which must outlive the signature. */
bool libc_signature(const char *symbol, struct signature *signature, texts_t *names);

/* For the table: "int", "text", "open_flags", ... Null for "void". */
const struct type *libc_type(const char *name);

#endif
