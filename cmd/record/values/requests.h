/* Which arguments and results the user has asked for: -a, -A and -R. */
#ifndef FTR_CMD_RECORD_VALUES_REQUESTS_H
#define FTR_CMD_RECORD_VALUES_REQUESTS_H

#include <stdint.h>

#include "utils/symbol/pattern.h"
#include "utils/trace/value_name.h"

enum { DEFAULT_STRING_LENGTH = 64, LONGEST_STRING = 2048 };

enum spec_kind { SPEC_ARGUMENT, SPEC_FLOAT_ARGUMENT, SPEC_RESULT, SPEC_PARAMETER };
enum spec_place { PLACE_BY_CONVENTION, PLACE_REGISTER, PLACE_STACK };

struct value_spec {
    struct value_name name; /* a copy of the spec shares it */
    enum spec_kind kind;
    unsigned position; /* from 1, among the parameters of its kind */
    char format;       /* 0 to go by the type */
    unsigned bits;     /* likewise */
    enum spec_place place;
    unsigned where; /* a register's number, or a word of the stack */
};
typedef ARRAY(struct value_spec) value_specs_t;

enum request_source { ASKED_ARGUMENTS, ASKED_RESULT, ASKED_BY_FILTER };

struct value_request {
    enum request_source source;
    char *text; /* of the pattern, with its module */
    struct pattern pattern;
    value_specs_t specs; /* with none, the signature says what there is */
    /*
     * In `f@len`, the word is a module if f is in one of that name, and otherwise a parameter. Then
     * this is its spec's number from 1, and the other two are used.
     */
    size_t module_spec;
    struct pattern in_any_module;
    char *complaint; /* of a function to which neither applies */
};

/* All zero asks for nothing. */
struct value_requests {
    ARRAY(struct value_request) list;
    ARRAY(struct pattern) watched;     /* -W */
    ARRAY(const char *) typed_watched; /* the same, which wait for --match */
    texts_t sdt_patterns;              /* of -E */
    bool everything;
    bool no_pointers;
    bool was_reported;      /* what could not be had, by an earlier run of --repeat */
    unsigned string_length; /* 0 for the default */
};

/* "PATTERN[@MODULE][@SPEC,...]", or several with semicolons between them. */
bool value_requests_add(struct value_requests *requests, enum request_source source,
                        const char *text, struct error *error);
/* Adds it to whatever else is recorded of these functions. */
bool value_requests_add_value(struct value_requests *requests, const char *pattern,
                              const struct value_name *name, struct error *error);
/* Once all are there. */
bool value_requests_compile(struct value_requests *requests, enum match_style style,
                            struct error *error);
void value_requests_deinit(struct value_requests *requests);

static inline const char *request_option(const struct value_request *request)
{
    return (const char *[]){"-A", "-R", "-F"}[request->source];
}

static inline bool wants_values(const struct value_requests *requests)
{
    return requests->everything || requests->list.count || requests->typed_watched.count ||
           requests->sdt_patterns.count;
}

#endif
