/* What glibc 2.35 adds to the sysroot of 2.34. */
#ifndef FTR_TESTS_SYSTEMS_GLIBC_2_35_LINK_H
#define FTR_TESTS_SYSTEMS_GLIBC_2_35_LINK_H

#include_next <link.h>

struct r_debug_extended {
    struct r_debug base;
    struct r_debug_extended *r_next;
};

#endif
