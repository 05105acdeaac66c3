/* The options that record locks and allocations. */
#include "cmd/options/recording.h"

enum { KEY_LOCKS = FIRST_LONG_KEY, KEY_HEAP, KEY_ALLOCATOR };

static void take_option(struct parser *parser, void *input, int key, char *value)
{
    struct resource_request *request = &((struct record_options *)input)->resources;
    struct error error;

    if (key == KEY_LOCKS)
        request->locks = true;
    else if (key == KEY_HEAP)
        request->heap = true;
    else if (!resource_request_add_allocator(request, value, &error))
        usage_error(parser, "--allocator: %s", error.text);
}

static void finish(const struct parser *parser, void *input)
{
    const struct resource_request *request = &((struct record_options *)input)->resources;

    if (wants_resources(request))
        require_decoder(parser, request->heap ? "--heap" : "--locks");
}

static const struct option_row rows[] = {
    {"locks", KEY_LOCKS, .help = "Record who waits for each lock and who holds it, for 'ftr locks'",
     .details = "The program needs no instrumentation for this, or for --heap."},
    {"heap", KEY_HEAP, .help = "Record every allocation with its stack, for 'ftr heap'"},
    {"allocator", KEY_ALLOCATOR, "ALLOC:FREE", IS_RARE,
     .help = "As --heap, and with the program's own allocator",
     .details = "Debug information tells which arguments are the size and the block; without it "
                "they are the first. To say so yourself, write pool_get@arg2:pool_put@arg2."},
    {0},
};

const struct option_group resource_options = {.rows = rows, .take = take_option, .finish = finish};
