/* Where functions are defined, from DWARF. A unit is read when it is first asked about. */
#ifndef FTR_UTILS_SYMBOL_SOURCE_H
#define FTR_UTILS_SYMBOL_SOURCE_H

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

#include "utils/base/array.h"

struct mapped_file;
struct source_index;
struct type_store;

/* Where a function is at some address. Its texts may be null, and the files are the caller's. */
struct source_frame {
    char *file;
    uint64_t line;
    /* Only of an inlined function. */
    const char *symbol;
    char *function_file;
    uint64_t function_line;
};
typedef ARRAY(struct source_frame) source_frames_t;

/* Borrows the file and the path. A file without DWARF gives an index that finds nothing. */
struct source_index *source_index_create(struct mapped_file *file, const char *binary_path);
/* The error number, if some of the DWARF could not be read for lack of a resource; else 0. */
int source_index_shortage(const struct source_index *index);
void source_index_destroy(struct source_index *index);
/* The file, for the caller to free, of the function that starts at `address`; or null. */
char *source_index_find(struct source_index *index, uint64_t address, uint64_t *line);
/* Adds the function around `address` and then those inlined there, outermost first; or nothing. */
void source_index_frames(struct source_index *index, uint64_t address, source_frames_t *frames);
/* The entries of the function that starts at `address`, and of the unit that has its lines. */
bool source_index_function(struct source_index *index, uint64_t address, Dwarf_Die *function,
                           Dwarf_Die *unit);
/* The entry of the variable that starts at `address`. It reads every unit up to that one. */
bool source_index_variable(struct source_index *index, uint64_t address, Dwarf_Die *variable);
/* Why DWARF that exists was not read for a function that was asked about; or null. To be freed. */
char *source_index_obstacle(struct source_index *index, uint64_t address);
bool source_index_same_unit(struct source_index *index, uint64_t address, uint64_t other);
/* For the types of this file's DWARF. */
struct type_store *source_index_types(struct source_index *index);

#endif
