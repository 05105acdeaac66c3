/*
 * What is recorded at one end of a call: the values to show, and the program that copies their
 * bytes. The steps that read through a pointer are not tied to a value; whoever meets the pointer
 * describes the step again, and looks it up.
 */
#ifndef FTR_CMD_RECORD_VALUES_CAPTURE_H
#define FTR_CMD_RECORD_VALUES_CAPTURE_H

#include "cmd/record/values/member_path.h"
#include "libmcount/abi/capture.h"
#include "utils/symbol/placement.h"

/* As an item's number, these say that a byte is not in the payload. */
enum { BYTE_UNKNOWN = 0xff, BYTE_CONSTANT = 0xfe };
enum { DEEPEST_MEMBER = 6 };

/* Where each byte of a value is in the payload. For a constant, `at` is the byte. */
struct value_layout {
    struct item_word bytes[MOST_VALUE_BYTES];
};

/* A step that reads through a pointer on the way to a member. */
struct member_load {
    uint8_t item;
    size_t name_length; /* how much of the value's name is the pointer's */
};

struct captured_value {
    char *name;
    unsigned position;
    const struct type *type; /* null for the `...` of a variadic function */
    bool indirect;
    bool is_opaque;          /* what it points to is not ready to be read */
    uint64_t unstored;       /* a bit for each byte there that may be out of date */
    struct item_word length; /* of text without a NUL, unless BYTE_UNKNOWN */
    struct value_layout layout;
    /* Of a member. */
    ARRAY(struct member_load) loads;
    bool is_inline_text; /* the last of those gives it */
    uint8_t bit_offset;
    uint8_t bit_size;
};

/* Set the first two members, and the rest to zero. */
struct value_capture {
    unsigned string_length;
    bool follows_pointers;
    ARRAY(struct captured_value) values;
    ARRAY(struct capture_step) steps;
};

/* `hook_offset` is from the function's address to its hook's return address, or 0. */
struct value_layout capture_place(struct value_capture *capture, const struct placement *placement,
                                  size_t size, int64_t hook_offset);
/* For `size` bytes at `offset` from the address that the step gives. */
struct value_layout capture_read(struct value_capture *capture, struct capture_step pointer,
                                 int32_t offset, size_t size);
/*
 * The value's layout starts as that of the path's first place, and its `unstored` as that of the
 * second object. This adds the steps that lead on, and makes it the member, of `size` bytes.
 */
void capture_follow_path(struct value_capture *capture, struct captured_value *value,
                         const struct member_path *path, size_t size);
/* Once all values are there: adds the steps that read through their pointers. */
void capture_follow_pointers(struct value_capture *capture);
/* How many steps the two start with alike. */
size_t capture_common_steps(const struct value_capture *a, const struct value_capture *b);
/* The most that the payload can take. */
size_t capture_payload_size(const struct value_capture *capture);
void capture_deinit(struct value_capture *capture);

/* Without the bytes that have a bit in `unknown`. */
struct value_layout layout_of_item(unsigned item, size_t size, uint64_t unknown);

/* The step that reads what a value of this type at `offset` refers to. Its kind is 0 for none. */
struct capture_step step_behind(const struct value_capture *capture, const struct type *type,
                                const struct value_layout *layout, uint64_t offset);
/* The same for a whole value, which may be passed by its address or be counted text. */
struct capture_step step_behind_value(const struct value_capture *capture,
                                      const struct captured_value *value);
/* Its number, or -1. */
int capture_find(const struct value_capture *capture, struct capture_step step);

#endif
