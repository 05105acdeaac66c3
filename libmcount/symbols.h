/* Reads the dynamic symbols of loaded modules, without the loader's help. */
#ifndef FTR_LIBMCOUNT_SYMBOLS_H
#define FTR_LIBMCOUNT_SYMBOLS_H

#include "libmcount/runtime.h"

#pragma GCC visibility push(hidden)

/* symbols.c */
/* The value of an entry of its dynamic section, or 0. */
uintptr_t dynamic_number(const struct link_map *map, int64_t tag);
const void *dynamic_address(const struct link_map *map, int64_t tag);
/* The default version of a function that it defines, or null. */
const ElfW(Sym) * find_function(const struct link_map *map, const char *name);
/* One more than the last symbol's index, if it has a GNU hash table. */
uint32_t symbol_count(const struct link_map *map);

/* next.c */
const struct link_map *own_module(void);
/* The first module after this library that defines it, among those that are never unloaded. */
const struct link_map *next_definer(const char *name);

/* redirect.c */
/* What the symbol meant before it was redirected, if it was. */
void *original_function(const struct link_map *map, const ElfW(Sym) * symbol);
/* Before a dlopen with RTLD_DEEPBIND, and before a dlmopen. */
void redirect_libc(const char *path);
void redirect_other_namespaces(const char *path);
/* Call it when the loader has news, with signals blocked. */
void namespaces_follow_loader(void);
/* A function of the libc that the code at `caller` uses, if that is another than the runtime's. */
void *function_of_other_libc(uintptr_t caller, const char *name);

#pragma GCC visibility pop

#endif
