/* Names the locks that are in a program's variables, from where its modules were loaded. */
#ifndef FTR_CMD_RECORD_RESOURCES_VARIABLES_H
#define FTR_CMD_RECORD_RESOURCES_VARIABLES_H

#include "cmd/record/symbols/binaries.h"

/* Start with zero, and set the writer. */
struct variables {
    struct trace_writer *writer;

    struct map programs;
};

/* `program` is as struct image_ids has it. The module takes the place of any that it overlaps. */
void variables_add_module(struct variables *variables, uint32_t program, uint64_t start,
                          struct numbered_binary *binary);
/* Writes its entry, if it is in a variable and has none. */
void variables_name(struct variables *variables, uint32_t program, uint64_t address);
void variables_deinit(struct variables *variables);

#endif
