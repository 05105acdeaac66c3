/*
 * The functions of one ELF file. Addresses are the file's own, as nm shows them.
 *
 * Symbols are read at once, so they outlive a file that is overwritten. DWARF is read only for the
 * functions that are asked about.
 */
#ifndef FTR_UTILS_SYMBOL_BINARY_H
#define FTR_UTILS_SYMBOL_BINARY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "utils/base/array.h"

struct binary;
struct mapped_file;
struct source_index;

struct symbol {
    uint64_t address;
    uint64_t size;
    const char *name; /* empty in stripped code */
    const char *file; /* of a local symbol, as the symbol table has it, or empty */
    bool local;
};
typedef ARRAY(struct symbol) symbols_t;

/* Closes the descriptor. `path` is for finding a separate debug file. Null if it is not ELF. */
struct binary *binary_create(int descriptor, const char *path);
/* The same for a file that is mapped already, which it shares. */
struct binary *binary_create_from(struct mapped_file *file, const char *path);
void binary_destroy(struct binary *binary);
/* The error number, if a debug file could not be read for lack of a resource; else 0. */
int binary_shortage(const struct binary *binary);

struct mapped_file *binary_file(const struct binary *binary);
/* The address of the first mapped byte: 0 unless the file is position-dependent. */
uint64_t binary_base(const struct binary *binary);
/* In hexadecimal, or empty. */
const char *binary_build_id(const struct binary *binary);

/* It names only what it exports, and no debug file names more. */
bool binary_is_stripped(const struct binary *binary);
/* Every function symbol, by address. Among aliases, the one that people know comes last. */
const struct symbol *binary_symbols(const struct binary *binary, size_t *count);
/* Adds the code that only the unwind table knows of, by address. */
void binary_add_unnamed(const struct binary *binary, symbols_t *functions);
/* The function around an address. Where nothing says, one that starts there. */
struct symbol binary_function_at(const struct binary *binary, uint64_t address);
/* By address. */
const symbols_t *binary_variables(struct binary *binary);
/* The variable around an address, or null. */
const struct symbol *binary_variable_at(struct binary *binary, uint64_t address);
/* Where a byte of the file is loaded. False unless it is in an executable segment. */
bool binary_address_of(const struct binary *binary, uint64_t offset, uint64_t *address);
/* Null if the file has changed since it was loaded. */
struct source_index *binary_debug_info(struct binary *binary);
/* The executable segment around an address, which is read once and kept; or null. */
const uint8_t *binary_code(struct binary *binary, uint64_t address, uint64_t *start, size_t *size);
/* The file, for the caller to free, and line that define the function; null without DWARF. */
char *binary_source_of(struct binary *binary, uint64_t address, uint64_t *line);
/* For the symbol that names a function, its other symbols, one a line. The caller frees it. */
char *binary_aliases(struct binary *binary, const struct symbol *symbol);
/* Without a binary, as for a library call, the form of the symbol decides. */
bool binary_is_fortran(const struct binary *binary, const struct symbol *symbol);
/* For the caller to free. Null if nothing shows that the code was built with -g. */
char *binary_why_no_debug_info(struct binary *binary, uint64_t address);

#endif
