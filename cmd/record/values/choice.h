/* Works out the values to record of one function, from the requests and its signature. */
#ifndef FTR_CMD_RECORD_VALUES_CHOICE_H
#define FTR_CMD_RECORD_VALUES_CHOICE_H

#include "cmd/record/values/capture.h"
#include "cmd/record/values/requests.h"
#include "cmd/record/values/whereabouts.h"

/* What the requests that match a function add up to. */
struct wishes {
    bool all_arguments;
    bool result;
    value_specs_t specs;
};

/* False if there are none. Free the specs either way. */
bool gather_wishes(struct value_requests *requests, const struct function_names *names,
                   struct wishes *wishes);

/* `signature` is null if it is not known. Gives a spec that names nothing, or null. */
const struct value_spec *choose_values(const struct wishes *wishes, const struct subject *subject,
                                       const struct signature *signature, struct capture *entry,
                                       struct capture *exit);

#endif
