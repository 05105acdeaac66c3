/*
 * The functions of one or more traces, each once. A function is its module, symbol and source
 * file, never its display name: two static `init`s are two functions, and the same one in several
 * runs is one. The catalog has its own copies, so it outlives the traces.
 */
#ifndef FTR_UTILS_CATALOG_CATALOG_H
#define FTR_UTILS_CATALOG_CATALOG_H

#include "utils/base/rb_tree.h"
#include "utils/trace/read/trace.h"

enum name_style { NAME_SHORT, NAME_FULL, NAME_MANGLED };

struct function {
    struct rb_node node;
    uint32_t index;
    char *module;         /* the file's name, without its folder */
    uint32_t module_twin; /* tells apart the modules of one run that share that name */
    char *module_path;
    char *build_id;
    bool in_program;
    char *symbol; /* empty in stripped code */
    char *aliases;
    bool is_fortran;
    bool is_local;
    enum function_kind kind;
    bool muted; /* in some run: its numbers are only what was seen before that */
    /* In some run, as struct function_traits has them. */
    bool lacks_durations;
    bool lacks_calls;
    bool lacks_averages;
    uint64_t sample_ns;
    enum frame_kind frame;
    struct {
        uint64_t offset; /* in the function, if there is no line */
        bool is_tail;
        bool is_inlined;
    } site; /* of a FRAME_SITE */
    enum mark_color color;
    char *file;
    uint64_t line;
    uint64_t address; /* of time off the CPU: its kind if that is split, else 0 */
    uint64_t offset;  /* in the module */
    uint64_t size;
    char *name;  /* as the style gives it; several functions may share it */
    char *label; /* printable, with just enough added to be unique */
};

/* One file can have several with its name: lambdas, or a property's getter and setter. */
static inline bool is_known_by_line(const struct function *function)
{
    return function->frame == FRAME_INLINED || function->kind == FUNCTION_PYTHON;
}

struct catalog {
    ARRAY(struct function *) functions;
    struct rb_tree by_identity;
    bool split_off_cpu; /* asleep and pre-empted are two functions */
    bool merge_clones;  /* foo.isra.0 is foo */
};

/* Returns, for each function of the trace, its index here. The caller frees that. */
uint32_t *catalog_add(struct catalog *catalog, const struct trace *trace);
/* Copies it, unless it is there already. Returns its index. */
uint32_t catalog_intern(struct catalog *catalog, const struct function *wanted);
/* Likewise, but it is also there already if a copy is that only the symbol table has described. */
uint32_t catalog_intern_inlined(struct catalog *catalog, const struct function *wanted);
void catalog_deinit(struct catalog *catalog);

/* One trace with its functions named, for a view of its single calls. */
struct named_trace {
    const struct trace *trace;
    struct catalog catalog;
    uint32_t *indexes;
};

/* Asleep and pre-empted are two functions in it. */
struct named_trace name_trace(const struct trace *trace, enum name_style style);
void named_trace_deinit(struct named_trace *named);

static inline const struct function *named_function(const struct named_trace *named, uint32_t id)
{
    return named->catalog.functions.items[named->indexes[id]];
}

/* Gives the functions their names and labels. */
void name_functions(struct function **functions, size_t count, enum name_style style);
/* For the caller to free. */
char *name_in_style(const char *symbol, enum name_style style);
/* Orders the functions that are the same but for their place in it. */
int compare_frames(const struct function *a, const struct function *b);
/* Its label as it was named, or its full name. */
bool is_label_of(const struct function *function, const char *text);
/* For the caller to free. */
char *name_of_lost_function(uint64_t address);
char *label_off_cpu(const char *name, enum function_kind kind);

#endif
