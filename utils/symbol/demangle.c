#include "utils/symbol/demangle.h"

#include <libdeflate.h>
#include <pthread.h>
#include <setjmp.h>
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#include "utils/base/bytes.h"
#include "utils/base/text.h"
#include "utils/symbol/bare_symbol.h"

#define C23_PREFIX "__isoc23_"

enum {
    OPTIONS = DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT,
    /* libiberty works on the stack, and by default refuses a symbol that is longer. */
    LONGEST_ON_ANY_STACK = DEMANGLE_RECURSION_LIMIT / 2,
    LARGEST_STACK = 1 << 30,
    /* Back references let a name grow exponentially with its symbol. */
    LONGEST_NAME = 1 << 20,
};

struct demangling {
    const char *symbol;
    bytes_t name;
    bool is_done;
    jmp_buf give_up; /* the demangler's callback interface holds nothing but stack */
};

static void append(const char *text, size_t length, void *argument)
{
    struct demangling *job = argument;

    if (job->name.count + length > LONGEST_NAME)
        longjmp(job->give_up, 1);
    bytes_put(&job->name, text, length);
}

static void *print_whole(void *argument)
{
    struct demangling *job = argument;

    if (!setjmp(job->give_up))
        job->is_done = cplus_demangle_v3_callback(job->symbol, OPTIONS, append, job);
    return NULL;
}

static void keep_scopes(struct demangle_component *part)
{
    switch (part->type) {
    case DEMANGLE_COMPONENT_QUAL_NAME:
    case DEMANGLE_COMPONENT_LOCAL_NAME:
        keep_scopes(part->u.s_binary.left);
        keep_scopes(part->u.s_binary.right);
        break;
    case DEMANGLE_COMPONENT_TEMPLATE:
    case DEMANGLE_COMPONENT_TYPED_NAME:
    case DEMANGLE_COMPONENT_TAGGED_NAME:
    case DEMANGLE_COMPONENT_CONST_THIS:
        keep_scopes(part->u.s_binary.left);
        *part = *part->u.s_binary.left;
        break;
    case DEMANGLE_COMPONENT_LAMBDA:
        part->u.s_unary_num.sub->type = DEMANGLE_COMPONENT_NAME;
        part->u.s_unary_num.sub->u.s_name.s = "";
        part->u.s_unary_num.sub->u.s_name.len = 0;
        break;
    default:
        break;
    }
}

static void print_tree(struct demangling *job, struct demangle_component *tree)
{
    if (!setjmp(job->give_up))
        job->is_done = cplus_demangle_print_callback(OPTIONS, tree, append, job);
}

static void *print_scopes(void *argument)
{
    struct demangling *job = argument;
    void *memory = NULL;
    struct demangle_component *tree =
        cplus_demangle_v3_components(job->symbol, OPTIONS & ~DMGL_PARAMS, &memory);

    if (tree) {
        keep_scopes(tree);
        print_tree(job, tree);
        free(memory);
    }
    return NULL;
}

/* The parser recurses by the character, and the printer has room for templates times references. */
static size_t stack_needed(const char *symbol, bool has_templates)
{
    size_t length = 0, templates = 0, references = 0;

    for (; symbol[length]; length++) {
        templates += symbol[length] == 'I';
        references += symbol[length] == 'R' || symbol[length] == 'O';
    }
    return (2 << 20) + 512 * length + (has_templates ? 64 * templates * references : 0);
}

/* A newer libiberty prints some of C++20's constraints, and nothing marks where they end. */
static bool has_constraints(const char *name)
{
    return strstr(name, " requires ") || strstr(name, "[friend]");
}

static char *print_with(void *(*print)(void *), const char *symbol)
{
    struct demangling job = {.symbol = symbol};
    size_t stack = stack_needed(symbol, print == print_whole);
    pthread_attr_t attributes;
    pthread_t thread;
    char *name;

    if (strlen(symbol) <= LONGEST_ON_ANY_STACK) {
        print(&job);
    } else if (stack <= LARGEST_STACK) {
        pthread_attr_init(&attributes);
        pthread_attr_setstacksize(&attributes, stack);
        if (pthread_create(&thread, &attributes, print, &job) == 0)
            pthread_join(thread, NULL);
        pthread_attr_destroy(&attributes);
    }
    name = bytes_as_text(&job.name);
    if (job.is_done && !has_constraints(name))
        return name;
    free(name);
    return NULL;
}

char *abridged_symbol(const char *symbol)
{
    AUTO_FREE char *scopes = print_with(print_scopes, symbol);
    AUTO_FREE char *bare = scopes ? NULL : bare_symbol(symbol);

    if (bare)
        scopes = print_with(print_scopes, bare);
    return scopes ? format_text("_Z%zu%sI9#%08xE", strlen(scopes), scopes,
                                libdeflate_crc32(0, symbol, strlen(symbol)))
                  : NULL;
}

char *demangle_symbol(const char *symbol)
{
    AUTO_FREE char *abridged = NULL;
    char *name;

    /* From 2.38 on, glibc's headers give this prefix to calls of strtol, sscanf and their kin. */
    if (starts_with(symbol, C23_PREFIX))
        return copy_text(symbol + strlen(C23_PREFIX));
    if (!starts_with(symbol, "_Z") && !starts_with(symbol, "_R"))
        return NULL;
    /* Rust's older symbols are valid C++ too. */
    name = rust_demangle(symbol, OPTIONS & ~DMGL_NO_RECURSE_LIMIT);
    if (!name && strlen(symbol) <= LONGEST_SYMBOL)
        name = print_with(print_whole, symbol);
    if (!name && (abridged = abridged_symbol(symbol)))
        name = print_with(print_whole, abridged);
    return name;
}
