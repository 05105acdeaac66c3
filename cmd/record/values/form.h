/*
 * How a capture's values are shown depends on their bytes only at the leaves, and otherwise on
 * which items could be read. So the walk over the types is done once for each such set, and leaves
 * a *form*: a pattern for each field, and the steps that pack a payload for them.
 */
#ifndef FTR_CMD_RECORD_VALUES_FORM_H
#define FTR_CMD_RECORD_VALUES_FORM_H

#include "cmd/record/values/capture.h"
#include "cmd/record/values/scalar_text.h"
#include "utils/trace/packed_fields.h"

enum packing_kind {
    PACK_BYTES,  /* as they are in `item` */
    PACK_WORD,   /* a scalar, widened to eight bytes */
    PACK_NUMBER, /* the same, as CONVERT_NUMBER takes it */
    /* The rest give text. */
    PACK_SCALAR,
    PACK_FUNCTION,   /* the name of the function that `item` places, or else the scalar */
    PACK_STRING,     /* `item`, in quotes */
    PACK_CHARACTERS, /* an array, up to a NUL */
};

/* Where a scalar or an array is. */
struct leaf {
    struct type type;
    struct item_word places[MOST_VALUE_BYTES];
    uint8_t place_count;
    uint8_t shift; /* a scalar's bits in those bytes */
    uint8_t bits;
    bool is_cut; /* more bytes follow, which are not known */
};

struct packing {
    uint8_t kind;
    uint8_t item;
    uint8_t at; /* these two are for PACK_BYTES */
    uint8_t size;
    uint32_t leaf;
};

struct form {
    wide_t missing; /* a bit for each item */
    ARRAY(struct packing) packings;
    ARRAY(struct leaf) leaves;
    ARRAY(struct pattern_entry) patterns; /* with ids from 0 */
    bool is_too_long;                     /* for the trace to have its patterns */
    bool is_written;
    uint32_t first_id; /* in the trace */
};

void form_init(struct form *form, const struct value_capture *capture, wide_t missing);
void form_deinit(struct form *form);

#endif
