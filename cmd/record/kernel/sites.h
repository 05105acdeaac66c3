/*
 * Numbers the addresses that samples meet, and finds their lines and inlined functions. Reading
 * DWARF can take seconds, so that waits for the end, when it delays no call and loses no sample.
 */
#ifndef FTR_CMD_RECORD_KERNEL_SITES_H
#define FTR_CMD_RECORD_KERNEL_SITES_H

#include "utils/base/map.h"
#include "utils/symbol/binary.h"
#include "utils/trace/write/writer.h"

struct sampled_site {
    struct binary *binary;
    uint64_t offset; /* in its file */
};

/* All zero is an empty one. */
struct sites {
    ARRAY(struct sampled_site) all;
    struct map by_binary; /* for each, a map from offsets to numbers */
};

/* From 1. The binary must last until the sites are written. */
uint32_t sites_number(struct sites *sites, struct binary *binary, uint64_t offset);
void sites_write(const struct sites *sites, struct trace_writer *writer);
void sites_deinit(struct sites *sites);

#endif
