/* The kernel's settings that are one number in a file of /proc/sys or /sys. */
#ifndef FTR_CMD_RECORD_HOST_SETTING_H
#define FTR_CMD_RECORD_HOST_SETTING_H

#include <stdbool.h>
#include <stdio.h>

/* Leaves `value` as it is if that fails. */
static inline bool read_setting(const char *path, int *value)
{
    FILE *file = fopen(path, "re");
    bool is_read = file && fscanf(file, "%d", value) == 1;

    if (file)
        fclose(file);
    return is_read;
}

#endif
