/* The container that `perf record` writes: tools/perf/Documentation/perf.data-file-format.txt. */
#ifndef FTR_UTILS_IMPORT_PT_PERF_DATA_H
#define FTR_UTILS_IMPORT_PT_PERF_DATA_H

#include "utils/import/pt/capture.h"

bool is_perf_data(struct cursor bytes);
bool perf_data_read(struct capture *capture, const struct foreign_file *file, const char *path,
                    struct error *error);

#endif
