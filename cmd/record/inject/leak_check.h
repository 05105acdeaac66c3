/*
 * LeakSanitizer, which AddressSanitizer includes, stops its own process with ptrace to look for
 * leaks. A thread has one tracer at a time, so a check that meets a pause fails the process, and
 * nothing shows early enough that one is coming. Such a process is therefore never paused.
 */
#ifndef FTR_CMD_RECORD_INJECT_LEAK_CHECK_H
#define FTR_CMD_RECORD_INJECT_LEAK_CHECK_H

#include <stdbool.h>
#include <sys/types.h>

#define LEAK_CHECK_REASON                                                                          \
    "it has AddressSanitizer or LeakSanitizer, whose leak check would fail if it met ftr's ptrace"

bool process_checks_leaks(pid_t pid);

#endif
