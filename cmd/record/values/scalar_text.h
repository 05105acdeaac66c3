/* Numbers and strings as they are shown. Each function appends to `out`, without a NUL. */
#ifndef FTR_CMD_RECORD_VALUES_SCALAR_TEXT_H
#define FTR_CMD_RECORD_VALUES_SCALAR_TEXT_H

#include "utils/base/digits.h"
#include "utils/symbol/type.h"

/* The low `bits` of a value, widened as its type has it. */
wide_t widen(const struct type *type, wide_t value, unsigned bits);
/* Any type that is no aggregate. A pointer is shown as its address. */
void put_scalar(bytes_t *out, const struct type *type, wide_t widened);
/* In quotes, with C's escapes, and then "..." if it is cut. */
void put_quoted(bytes_t *out, const uint8_t *text, size_t size, bool is_cut);

#endif
