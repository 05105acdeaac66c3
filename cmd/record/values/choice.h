/* Works out the values to record of one function, from the requests and its signature. */
#ifndef FTR_CMD_RECORD_VALUES_CHOICE_H
#define FTR_CMD_RECORD_VALUES_CHOICE_H

#include "cmd/record/values/capture.h"
#include "cmd/record/values/requests.h"
#include "cmd/record/values/value_location.h"

/* What the requests that match a function add up to. */
struct wanted_values {
    bool all_arguments;
    bool result;
    value_specs_t specs;
};

/* False if there are none. Free the specs either way. */
bool find_wanted_values(struct value_requests *requests, const struct function_names *names,
                        struct wanted_values *wanted);

/* `signature` is null if it is not known. Gives a spec that names nothing, or null. */
const struct value_spec *choose_values(const struct wanted_values *wanted,
                                       const struct subject_function *subject,
                                       const struct signature *signature,
                                       struct value_capture *entry, struct value_capture *exit);

#endif
