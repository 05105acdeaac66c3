/* What the requests that match one function add up to. */
#ifndef FTR_CMD_RECORD_VALUES_WANTED_H
#define FTR_CMD_RECORD_VALUES_WANTED_H

#include "cmd/record/values/requests.h"
#include "utils/symbol/signature.h"

struct wanted_values {
    bool all_arguments;
    bool result;
    value_specs_t specs;
};

/* Whether its signature is worth reading. */
bool may_want_values(struct value_requests *requests, const struct function_names *names);
/* False if there are none. Free the specs either way. In all of these the signature may be null. */
bool find_wanted_values(struct value_requests *requests, const struct function_names *names,
                        const struct signature *signature, struct wanted_values *wanted);

/* For a SPEC_PARAMETER. Null if there is none of that name. */
const struct parameter *named_parameter(const struct signature *signature,
                                        const struct value_spec *spec);
/* The caller frees it. */
char *why_no_parameter(const struct signature *signature, const struct value_spec *spec);

#endif
