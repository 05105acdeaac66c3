#include "utils/base/scratch.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "utils/base/memory.h"

int open_scratch_file(struct error *error)
{
    const char *variable = getenv("TMPDIR"), *folder = variable && *variable ? variable : P_tmpdir;
    AUTO_FREE char *path = format_text("%s/ftr.XXXXXX", folder);
    int descriptor = mkostemp(path, O_CLOEXEC);

    if (descriptor < 0)
        error_set(error, "cannot create a file in %s: %m", folder);
    else
        unlink(path);
    return descriptor;
}
