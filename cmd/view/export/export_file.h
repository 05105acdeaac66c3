/* Where an export goes. A file takes its name only when it is whole, and never replaces a trace. */
#ifndef FTR_CMD_VIEW_EXPORT_EXPORT_FILE_H
#define FTR_CMD_VIEW_EXPORT_EXPORT_FILE_H

#include <stdint.h>
#include <stdio.h>

#include "utils/base/error.h"

struct export_file {
    FILE *file;
    const char *name; /* as it was typed; null for standard output */
    char *path;       /* behind any link */
    char *temporary_path;
    uint64_t size;    /* of a file, once it is closed */
    bool reader_left; /* likewise */
};

/* A null name, or "-", is standard output. One file at a time. */
bool export_file_open(struct export_file *out, const char *name, struct error *error);
/* Removes the file if it could not be written. A reader that has left is no failure. */
bool export_file_close(struct export_file *out, struct error *error);

#endif
