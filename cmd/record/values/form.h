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
    PACK_BYTES,  /* as they are */
    PACK_WORD,   /* a scalar, widened to eight bytes */
    PACK_NUMBER, /* the same, as CONVERT_NUMBER takes it */
    /* The rest give text. */
    PACK_SCALAR,
    PACK_FUNCTION,   /* the name of the function that is placed at `from`, or else the scalar */
    PACK_STRING,     /* in quotes */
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

/* The most that one packing copies, which is also how far it may read past an item. */
enum { PACKING_SIZE = 16 };

/* In a payload: after this many texts, and this many bytes of other items. */
struct payload_place {
    uint16_t texts;
    uint16_t offset;
};

struct packing {
    uint8_t kind;
    uint8_t shift; /* the leaf's */
    uint8_t size;  /* for PACK_BYTES; for a scalar, its bits if they are in one word at `from` */
    struct payload_place from; /* of the bytes, the string or the struct code_place */
    uint32_t leaf;
};

struct text_item {
    uint16_t offset; /* the bytes of other items before it */
    uint16_t most;
};

struct form {
    step_set_t missing;
    ARRAY(struct packing) packings;
    ARRAY(struct text_item) texts;
    uint32_t fixed_size; /* of the other items */
    uint32_t first_id;   /* of its patterns, in the trace */
    bool is_simple;      /* it has at most one text, and each other packing has a size */
    bool is_written;
    bool is_too_long;    /* for the trace to have its patterns */
    uint64_t first_leaf; /* the writer numbers the leaves of all forms */
    ARRAY(struct leaf) leaves;
    ARRAY(struct payload_place) items;
    ARRAY(struct pattern_entry) patterns; /* with ids from 0 */
};

void form_init(struct form *form, const struct value_capture *capture, step_set_t missing);
void form_deinit(struct form *form);

#endif
