/* Works out the values to record of one function, from the requests and its signature. */
#ifndef FTR_CMD_RECORD_VALUES_CHOICE_H
#define FTR_CMD_RECORD_VALUES_CHOICE_H

#include "cmd/record/values/capture.h"
#include "cmd/record/values/value_location.h"
#include "cmd/record/values/wanted.h"

struct spec_problem {
    const struct value_spec *spec;
    char *cause; /* null if the function has no such position, or no result */
};
typedef ARRAY(struct spec_problem) spec_problems_t;

/* What the spec makes of a value, whose declared type may be null. */
const struct type *type_for_spec(const struct value_spec *spec, const struct type *declared);
/* `signature` is null if it is not known. The caller frees the problems and their causes. */
void choose_values(const struct wanted_values *wanted, const struct subject_function *subject,
                   const struct signature *signature, struct value_capture *entry,
                   struct value_capture *exit, spec_problems_t *problems);

#endif
