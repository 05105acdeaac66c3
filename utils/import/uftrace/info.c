#include "utils/import/uftrace/info.h"

#include <elf.h>

#include "utils/import/foreign_file.h"

#define UFTRACE_MAGIC UINT64_C(0x21656361727446) /* "Ftrace!" */

enum { FILE_VERSION = 4 };

bool uftrace_info_read(struct uftrace_info *info, const char *folder, struct error *error)
{
    AUTO_CLOSE struct foreign_file file = {0};
    uint64_t magic, version, header_size, byte_order, class;
    struct cursor header, text;

    if (!foreign_open_in(&file, folder, "info", error))
        return false;
    header = text = foreign_bytes(&file);
    magic = cursor_fixed(&header, 8);
    version = cursor_fixed(&header, 4);
    header_size = cursor_fixed(&header, 2);
    byte_order = cursor_fixed(&header, 1);
    class = cursor_fixed(&header, 1);
    info->features = cursor_fixed(&header, 8);
    cursor_skip(&header, 8);
    info->max_depth = cursor_fixed(&header, 2);

    if (header.failed || magic != UFTRACE_MAGIC)
        return fail(error, "%s/info is damaged: it does not start with uftrace's header", folder);
    if (byte_order != ELFDATA2LSB || class != ELFCLASS64)
        return fail(error, "%s is from a 32-bit or big-endian machine, which ftr does not read",
                    folder);
    if (version != FILE_VERSION)
        return fail(error, "%s is in version %u of uftrace's format, and ftr reads version %d",
                    folder, (unsigned)version, FILE_VERSION);
    if (!(info->features & FEATURE_RELATIVE_SYMBOLS))
        return fail(error, "%s has symbols at absolute addresses, from an uftrace too old for ftr",
                    folder);
    cursor_skip(&text, header_size);
    for (char *line; (line = cursor_line(&text));)
        array_add(&info->lines, line);
    return true;
}

const char *uftrace_info_value(const struct uftrace_info *info, const char *start)
{
    array_for_each(line, &info->lines)
        /* A group opens with its key and "lines=N". */
        if (starts_with(*line, start) && !starts_with(*line + strlen(start), "lines="))
            return *line + strlen(start);
    return "";
}
