/* For programs that write over the recorder's memory, of which the runtime maps only parts. */
#ifndef FIND_POOL_H
#define FIND_POOL_H

#include "case.h"

#include <sys/mman.h>

#include "libmcount/abi/pool.h"

/* Maps all of it again, from its head. */
HELPER struct pool *find_pool(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    void *head = NULL, *whole;
    char line[512];

    while (maps && fgets(line, sizeof line, maps))
        if (strstr(line, "/memfd:ftr") && strstr(line, "rw-s 00000000 "))
            head = (void *)strtoul(line, NULL, 16);
    CHECK(head && fclose(maps) == 0);
    whole = mremap(head, 0, sizeof(struct pool), MREMAP_MAYMOVE);
    CHECK(whole != MAP_FAILED);
    return whole;
}

#endif
