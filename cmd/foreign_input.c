#include "cmd/foreign_input.h"

#include <unistd.h>

#include "cmd/base/message.h"
#include "utils/base/scratch.h"

static int convert(const char *folder, bool skips_values, struct error *error)
{
    struct import import = {.descriptor = open_scratch_file(error), .skips_values = skips_values};
    bool is_converted;

    if (import.descriptor < 0)
        return -1;
    is_converted = import_uftrace(&import, folder, error);
    array_for_each(warning, &import.warnings)
        warn("%s", *warning);
    texts_free(&import.warnings);
    if (is_converted)
        return import.descriptor;
    close(import.descriptor);
    return -1;
}

int open_converted(const char *folder, struct error *error)
{
    return convert(folder, false, error);
}

int open_converted_calls(const char *folder, struct error *error)
{
    return convert(folder, true, error);
}
