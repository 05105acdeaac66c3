/*
 * A capture program tells the runtime which bytes to copy at a call's entry or exit. It is a list
 * of steps, and each adds one item to the payload: a 16-bit head and that many bytes. A step can
 * take a pointer from an earlier item. The runtime knows nothing of types.
 *
 * The traced program can overwrite both the steps and the payload. Whatever they hold, the runtime
 * only reads memory that is there, and the recorder reads the payload against its own copy.
 */
#ifndef FTR_LIBMCOUNT_ABI_CAPTURE_H
#define FTR_LIBMCOUNT_ABI_CAPTURE_H

#include <stdbool.h>
#include <stdint.h>

enum {
    MAX_CAPTURE_STEPS = 80,
    MAX_CAPTURE_PAYLOAD = 3584,
    ITEM_HEAD_SIZE = 2,
    ITEM_SIZE_MASK = 0x1fff,
    ITEM_CUT = 0x4000,    /* there is more of the text */
    ITEM_FAILED = 0x8000, /* and it has no bytes */
};

enum capture_kind {
    CAPTURE_REGISTER = 1, /* `offset` is its DWARF number */
    CAPTURE_STACK,        /* at `offset` from just above the return address */
    CAPTURE_ADDRESS,      /* the hook's return address plus `offset` */
    /* These read through `pointer`. */
    CAPTURE_MEMORY,
    CAPTURE_TEXT,    /* up to a NUL */
    CAPTURE_COUNTED, /* as many bytes as `length` says */
    CAPTURE_CODE,    /* gives a struct code_place */
};

/* Eight bytes of an earlier item. */
struct item_word {
    uint8_t item;
    uint8_t at;
};

struct capture_step {
    uint16_t kind;
    uint16_t size; /* of its item; for text, the most */
    struct item_word pointer;
    struct item_word length;
    int32_t offset;
};

static inline bool is_text_step(const struct capture_step *step)
{
    return step->kind == CAPTURE_TEXT || step->kind == CAPTURE_COUNTED;
}

/* A plan's program: this, the entry's steps, and the exit's. */
struct capture_header {
    /* One more than the steps; 0 where nothing is shown. A constant or a `?` takes no step. */
    uint16_t entry;
    uint16_t exit;
};

struct code_place {
    uint32_t binary;
    uint32_t offset;
};

#endif
