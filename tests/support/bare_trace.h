/*
 * A trace without checksums or compression, so that a changed byte reaches the parsers behind them.
 * A block is the varints type, number, thread, sequence, begin_ns and end_ns, then its sections,
 * each with its size first: four for calls, and else one.
 */
#ifndef FTR_TESTS_SUPPORT_BARE_TRACE_H
#define FTR_TESTS_SUPPORT_BARE_TRACE_H

#include "utils/base/bytes.h"

/* The trace must be intact. */
bytes_t trace_to_bare(const bytes_t *file);
/* Takes any bytes. */
bytes_t trace_from_bare(const void *data, size_t size);

#endif
