/* Knows the functions in which the usual libraries wait for another thread. */
#ifndef FTR_UTILS_ANALYSIS_LOCKS_ROLES_H
#define FTR_UTILS_ANALYSIS_LOCKS_ROLES_H

#include "utils/catalog/catalog.h"

/* Of two in one stack, the later one says what the wait is for. */
enum wait_role {
    ROLE_NONE = 1,
    ROLE_PRIMITIVE, /* the others are built on it */
    ROLE_EVENT,     /* waits for something to happen */
    ROLE_LOCK,
};

enum wait_role role_of_function(const struct function *function);
/* For a function without a name, by the value that it waits on and by its earlier waits. */
enum wait_role role_of_futex_word(uint32_t word, enum wait_role so_far);

#endif
