#include "cmd/foreign_input.h"

#include "cmd/message.h"
#include "cmd/record/destination.h"

int open_converted(const char *folder, struct error *error)
{
    struct destination destination;
    struct import import;
    bool is_converted;

    if (!destination_init(&destination, NULL, error))
        return -1;
    import = (struct import){.descriptor = destination.descriptor};
    is_converted = import_uftrace(&import, folder, error);
    array_for_each(warning, &import.warnings)
        warn("%s", *warning);
    texts_free(&import.warnings);
    if (is_converted)
        return destination.descriptor;
    destination_deinit(&destination);
    return -1;
}
