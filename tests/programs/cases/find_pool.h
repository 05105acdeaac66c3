/* For programs that write over the recorder's memory, of which the runtime maps only parts. */
#ifndef FIND_POOL_H
#define FIND_POOL_H

#include "case.h"

#include <sys/mman.h>

#include "libmcount/abi/changes.h"

/* Maps all of it again, from its head. Under an emulator the runtime has mapped all of it. */
HELPER struct pool *find_pool(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    void *head = NULL, *whole = NULL;
    char line[512], *end;

    while (maps && fgets(line, sizeof line, maps)) {
        if (!strstr(line, "/memfd:ftr") || !strstr(line, "rw-s 00000000 "))
            continue;
        head = (void *)strtoul(line, &end, 16);
        if (strtoul(end + 1, NULL, 16) - (uintptr_t)head >= sizeof(struct pool))
            whole = head;
    }
    CHECK(head && fclose(maps) == 0);
    if (!whole)
        whole = mremap(head, 0, sizeof(struct pool), MREMAP_MAYMOVE);
    CHECK(whole != MAP_FAILED);
    return whole;
}

#endif
