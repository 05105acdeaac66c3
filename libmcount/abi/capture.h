/*
 * A capture program tells the runtime which bytes to copy at a call's entry or exit. It is a list
 * of steps, and each adds one item to the payload. A step can take a pointer from an earlier item.
 * The runtime knows nothing of types.
 *
 * An item is the step's bytes, padded to whole words; a text has a word with its size in front. A
 * step that fails adds nothing, and has a bit in the `missing` of the part's header. So the
 * recorder knows where every item is from those bits and the texts' sizes.
 *
 * The traced program can overwrite both the steps and the payload. Whatever they hold, the runtime
 * only reads memory that is there, and the recorder reads the payload against its own copy.
 */
#ifndef FTR_LIBMCOUNT_ABI_CAPTURE_H
#define FTR_LIBMCOUNT_ABI_CAPTURE_H

/* In a text's head. */
#define TEXT_SIZE_MASK 0x1fff
#define TEXT_CUT 0x4000 /* there is more of it */

#ifndef __ASSEMBLER__

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    MAX_CAPTURE_STEPS = 80,
    MAX_CAPTURE_PAYLOAD = 3584,
    ITEM_ALIGNMENT = 8,
    TEXT_HEAD_SIZE = 8,
};

/* In `missing`: the bits do not all fit there, and the part ends with a step_set_t. */
#define MORE_MISSING (UINT32_C(1) << 31)

/* A bit for each step. */
typedef unsigned __int128 step_set_t __attribute__((aligned(ITEM_ALIGNMENT)));

static inline size_t padded_item(size_t size)
{
    return (size + ITEM_ALIGNMENT - 1) & -(size_t)ITEM_ALIGNMENT;
}

enum capture_kind {
    CAPTURE_REGISTER = 1, /* `offset` is its DWARF number */
    CAPTURE_STACK,        /* at `offset` from just above the return address */
    CAPTURE_ADDRESS,      /* the hook's return address plus `offset` */
    /* These read through `pointer`. */
    CAPTURE_MEMORY,  /* from `offset` on */
    CAPTURE_TEXT,    /* likewise, up to a NUL */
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

/* Why the kernel has to make every read through a pointer. */
enum slow_reads {
    READS_ARE_DIRECT,
    /* The detail of these is a binary. */
    SLOW_OWN_CALLS,
    SLOW_CALLS_NOT_FOUND,
    SLOW_CALLS_PATCHED,
    SLOW_NOT_DIVERTED,
    /* These have none. */
    SLOW_LOADS_UNSEEN,
    SLOW_GENERATED_CODE,
    SLOW_UNFOLLOWED_CALL,
    SLOW_SECOND_LIBC,
    SLOW_FORKED,
    SLOW_NO_RSEQ,
    SLOW_SANDBOX, /* which makes no reads at all */
};

/* Which variables of a binary -W watches. The probe of each has its offset. */
enum { MOST_WATCHED = 16, MOST_WATCHED_BYTES = 64 };
struct watch_request {
    uint32_t binary;
    uint32_t count;
    struct {
        uint32_t offset;
        uint32_t size;
    } variables[MOST_WATCHED];
};

struct code_place {
    uint32_t binary;
    uint32_t offset;
};

#endif
#endif
