/*
 * The vDSO is in no file. perf keeps a copy by its build-id, but under --buildid-mmap it records no
 * build-id for it and makes no copy. On the kernel that was traced, ftr's own vDSO is the same.
 */
#ifndef FTR_UTILS_IMPORT_PT_VDSO_H
#define FTR_UTILS_IMPORT_PT_VDSO_H

#include "utils/import/pt/capture.h"

/* Adds a copy of this process's vDSO to the file's places, if that is the one that was traced. */
void offer_own_vdso(struct capture *capture, struct code_file *file);

#endif
