/* What glibc 2.35 adds to the sysroot of 2.34. */
#ifndef FTR_TESTS_SYSTEMS_GLIBC_2_35_SYS_PTRACE_H
#define FTR_TESTS_SYSTEMS_GLIBC_2_35_SYS_PTRACE_H

#include_next <sys/ptrace.h>

#define PTRACE_GET_RSEQ_CONFIGURATION 0x420f

struct __ptrace_rseq_configuration {
    __uint64_t rseq_abi_pointer;
    __uint32_t rseq_abi_size;
    __uint32_t signature;
    __uint32_t flags;
    __uint32_t pad;
};

#endif
