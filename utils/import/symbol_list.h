/* Symbols from a text like nm's, which uftrace's .sym files and /proc/kallsyms both are. */
#ifndef FTR_UTILS_IMPORT_SYMBOL_LIST_H
#define FTR_UTILS_IMPORT_SYMBOL_LIST_H

#include "utils/base/bytes.h"

struct listed_symbol {
    uint64_t address;
    uint64_t size;
    char *name;
    char type;
    size_t line;
};
typedef ARRAY(struct listed_symbol) symbol_list_t;

/*
 * Lines are "ADDRESS [SIZE] TYPE NAME". Without sizes, a symbol ends where the next one starts.
 * Only code is kept, in the order of addresses.
 */
void symbol_list_read(symbol_list_t *list, struct cursor text, bool has_sizes);
void symbol_list_free(symbol_list_t *list);
/* The one around an address, or null. */
const struct listed_symbol *symbol_list_find(const symbol_list_t *list, uint64_t address);

#endif
