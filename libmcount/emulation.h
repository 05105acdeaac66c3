/* qemu-user reports success for any madvise, and does nothing. It has no rseq either. */
#ifndef FTR_LIBMCOUNT_EMULATION_H
#define FTR_LIBMCOUNT_EMULATION_H

#include <stdbool.h>

#pragma GCC visibility push(hidden)

bool advice_is_ignored(void);
/* False unless the kernel wipes the gate. Every record must then take the slow path, which does. */
bool gate_watch_forks(void);

#pragma GCC visibility pop

#endif
