/* All that one function can be called, worked out once for the patterns that it is offered to. */
#ifndef FTR_UTILS_SYMBOL_FUNCTION_NAMES_H
#define FTR_UTILS_SYMBOL_FUNCTION_NAMES_H

#include "utils/base/text.h"
#include "utils/symbol/binary.h"
#include "utils/symbol/name.h"

/* The texts are borrowed, and all but the first two may be null. */
struct function_identity {
    const char *symbol; /* empty in stripped code, which `.` and `*` match */
    const char *module_path;
    const char *aliases; /* one a line */
    const char *file;
    struct binary *binary; /* if there is one, it is asked for the file */
    uint64_t address;
    uint64_t offset; /* in the module */
    bool is_fortran;
    uint64_t line;
};

struct function_names {
    struct function_identity identity;
    const char *module; /* without its folder */
    char *stem;         /* the symbol without a clone's suffix */
    char *brief;
    char *full;       /* with the commonest types spelled as people do */
    texts_t symbols;  /* the stem and the aliases */
    texts_t others;   /* the aliases' short names, the names in the source, module+0xoffset */
    texts_t caseless; /* Fortran's */
};

void function_names_init(struct function_names *names, struct function_identity identity);
/* For a function in a file, which may be null. */
void function_names_init_in(struct function_names *names, struct binary *binary,
                            const struct symbol *symbol, const char *module_path);
void function_names_deinit(struct function_names *names);

/* A whole name or its last parts, with any of its template arguments and parameters. */
bool function_is_named(const struct function_names *names, const char *typed);
/* What a label has in square brackets: a file and maybe a line, a module, an address or a clone's
 * suffix. */
bool function_has_detail(const struct function_names *names, const char *detail);

#endif
