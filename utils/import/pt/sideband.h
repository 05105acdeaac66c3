/* What the kernel's records in a perf.data say: who ran where, what was mapped, what was lost. */
#ifndef FTR_UTILS_IMPORT_PT_SIDEBAND_H
#define FTR_UTILS_IMPORT_PT_SIDEBAND_H

#include "utils/import/pt/capture.h"

enum { BUILD_ID_SIZE = 20 };

struct recorded_build {
    char *path;
    char *build_id;
};

/* Packets as perf saved them, padded to a multiple of 8 bytes. */
struct aux_piece {
    uint64_t offset; /* in its stream */
    uint64_t tsc;    /* at about that time */
    uint32_t tid;
    uint32_t cpu;
    struct cursor packets;
};

struct sideband {
    perf_records_t records;
    ARRAY(struct recorded_build) builds;
    ARRAY(struct aux_piece) pieces;
};

/* Makes the capture's streams, address spaces and tasks. */
void sideband_apply(struct sideband *sideband, struct capture *capture);
void sideband_deinit(struct sideband *sideband);

#endif
