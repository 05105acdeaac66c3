/* The three things that can be done with a capture. */
#ifndef FTR_UTILS_IMPORT_PT_OUTPUTS_H
#define FTR_UTILS_IMPORT_PT_OUTPUTS_H

#include "utils/import/pt/flow.h"

/* Begins the import. Gives the time of the last instruction. */
uint64_t convert_calls(struct capture *capture);
void list_instructions(struct capture *capture);
void list_packets(struct capture *capture);

/* Looks only at the start of each stream, which is enough for timing packets. */
bool has_packets_of(const struct capture *capture, enum pt_packet_type type);

/* Gives a line to the request. False once it wants no more. */
__attribute__((format(printf, 2, 3))) bool list_line(struct capture *capture, const char *format,
                                                     ...);

#endif
