/* A recording's programs and libraries, known only by their .sym and .dbg files. */
#ifndef FTR_UTILS_IMPORT_UFTRACE_MODULES_H
#define FTR_UTILS_IMPORT_UFTRACE_MODULES_H

#include "utils/import/import.h"
#include "utils/import/spaces.h"
#include "utils/import/symbol_list.h"

enum value_side { ARGUMENTS, RESULT, VALUE_SIDES };

/* From a .dbg file. Any text may be null. */
struct described_function {
    char *name; /* as uftrace demangles it */
    char *file;
    uint64_t line;
    char *specs[VALUE_SIDES];
};

struct uftrace_module {
    struct module_entry entry;
    bool is_loaded;
    bool is_written;
    bool has_symbol_file;
    symbol_list_t symbols;
    struct map descriptions; /* these two by offset */
    struct map functions;
    texts_t enums; /* "enum Name {A,B=5}" */
};

struct uftrace_function {
    uint32_t id;
    const char *symbol; /* empty if unknown */
    bool is_library_call;
    const struct uftrace_module *module;
    const struct described_function *description; /* may be null */
};

/* The caller sets the first four. */
struct uftrace_modules {
    struct import_job *import;
    const char *folder;
    const texts_t *file_names;
    bool has_sizes;
    ARRAY(struct uftrace_module *) all;
    ARRAY(const struct uftrace_function *) by_id;
};

/* The same one for the same path and build-id, which may be empty. */
struct uftrace_module *uftrace_module_of(struct uftrace_modules *modules, const char *path,
                                         const char *build_id);
/* How far its known code reaches from its start. */
uint64_t uftrace_module_extent(struct uftrace_modules *modules, struct uftrace_module *module);
void uftrace_modules_deinit(struct uftrace_modules *modules);

/* `mapping` may be null. The function is written to the trace when it is first asked for. */
const struct uftrace_function *uftrace_function_at(struct uftrace_modules *modules,
                                                   const struct space_mapping *mapping,
                                                   uint64_t address);
bool uftrace_has_symbol_at(struct uftrace_modules *modules, const struct space_mapping *mapping,
                           uint64_t address);

#endif
