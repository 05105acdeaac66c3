/* What glibc 2.35 adds to the sysroot of 2.34, on x86-64. conda-forge has none of 2.35. */
#ifndef FTR_TESTS_SYSTEMS_GLIBC_2_35_DLFCN_H
#define FTR_TESTS_SYSTEMS_GLIBC_2_35_DLFCN_H

#include_next <dlfcn.h>

struct dl_find_object {
    unsigned long long dlfo_flags;
    void *dlfo_map_start;
    void *dlfo_map_end;
    struct link_map *dlfo_link_map;
    void *dlfo_eh_frame;
    unsigned long long reserved[7];
};

int _dl_find_object(void *address, struct dl_find_object *result);

#endif
