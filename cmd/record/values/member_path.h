/* Follows a path such as `->cmd->names[0]` through types, to the loads that reach the member. */
#ifndef FTR_CMD_RECORD_VALUES_MEMBER_PATH_H
#define FTR_CMD_RECORD_VALUES_MEMBER_PATH_H

#include "utils/base/array.h"
#include "utils/base/error.h"
#include "utils/symbol/type.h"

/* A place in an object. In all but the last there is a pointer to the next object. */
struct path_place {
    uint64_t bit_offset;
    size_t name_length; /* how much of the whole name is that pointer's */
};

struct member_path {
    ARRAY(struct path_place) places; /* the first object is the value that is passed */
    const struct type *type;
    uint64_t bit_size; /* 0 unless it is a bit-field */
};

/*
 * The steps start at `name + root_length`. If `indirect`, what is passed is the root's address.
 * Free the places even if this fails.
 */
bool member_path_find(struct member_path *path, const char *name, size_t root_length,
                      const struct type *root, bool indirect, struct error *error);

#endif
