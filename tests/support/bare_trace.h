/*
 * A trace without checksums or compression, so that a changed byte reaches the parsers behind them.
 * A block is the varints type, number, thread, sequence, begin_ns, end_ns and the number of its
 * sections, then those, each with its size first.
 */
#ifndef FTR_TESTS_SUPPORT_BARE_TRACE_H
#define FTR_TESTS_SUPPORT_BARE_TRACE_H

#include "utils/base/bytes.h"

/* The trace must be intact. */
bytes_t trace_to_bare(const bytes_t *file);
/* Takes any bytes. */
bytes_t trace_from_bare(const void *data, size_t size);

#endif
