/* What a mode is called, and what kind of function it is, among a thread's calls. */
#ifndef FTR_UTILS_ANALYSIS_SYSTEM_MODE_NAMES_H
#define FTR_UTILS_ANALYSIS_SYSTEM_MODE_NAMES_H

#include "utils/analysis/system/modes.h"
#include "utils/trace/format.h"

enum function_kind frame_function_kind(const struct mode_frame *frame);
/* "openat", "irq:virtio0". Time off the CPU has no symbol. The caller frees it. */
char *kernel_function_name(enum mode mode, const struct kernel_symbol *symbol);

#endif
