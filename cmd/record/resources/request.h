/* What --heap, --locks and --allocator ask for, and which functions that wraps. */
#ifndef FTR_CMD_RECORD_RESOURCES_REQUEST_H
#define FTR_CMD_RECORD_RESOURCES_REQUEST_H

#include "cmd/record/patch/choice.h"

/* One side of --allocator ALLOC[@SIZE[*COUNT]]:FREE[@BLOCK]. */
struct allocator_function {
    struct pattern pattern;
    char *arguments[2]; /* names or argN; null where none is given */
};

struct allocator {
    const char *typed;
    struct allocator_function allocate;
    struct allocator_function free;
};

struct resource_request {
    bool heap;
    bool locks;
    ARRAY(struct allocator) allocators;
    texts_t complaints; /* of the functions that have been met */
};

static inline bool wants_resources(const struct resource_request *request)
{
    return request->heap || request->locks;
}

/* allocators.c */
bool resource_request_add_allocator(struct resource_request *request, const char *text,
                                    struct error *error);
void resource_request_deinit(struct resource_request *request);
/* False unless --allocator names the function, and its arguments can be found. */
bool describe_own_allocator(struct resource_request *request, struct numbered_binary *binary,
                            const struct symbol *symbol, struct wrapped_function *wrapped);
/* Moves the complaints there, and adds the functions that were never met. */
void resource_request_complain(struct resource_request *request, texts_t *complaints);

/* known_functions.c */
struct wrap_chooser chooser_for(struct resource_request *request);

#endif
