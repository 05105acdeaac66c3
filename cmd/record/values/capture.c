#include "cmd/record/values/capture.h"

#include <ctype.h>

#include "arch/contract/tool/values.h"

/* Behind a pointer is a struct, in it a std::string, and behind that the characters. */
enum { DEEPEST_POINTER = 3 };

int capture_find(const struct value_capture *capture, struct capture_step step)
{
    array_for_each(known, &capture->steps)
        if (memcmp(known, &step, sizeof step) == 0)
            return known - capture->steps.items;
    return -1;
}

static int find_or_add(struct value_capture *capture, struct capture_step step)
{
    int found = capture_find(capture, step);

    if (found >= 0 || !step.kind || capture->steps.count == MAX_CAPTURE_STEPS)
        return found;
    array_add(&capture->steps, step);
    return capture->steps.count - 1;
}

static size_t stack_run(const struct origin *bytes, size_t most)
{
    size_t size = 1;

    while (size < most && bytes[size].kind == ORIGIN_STACK &&
           bytes[size].offset == bytes->offset + (int)size)
        size++;
    return size;
}

struct value_layout layout_of_item(unsigned item, size_t size, uint64_t unknown)
{
    struct value_layout layout;

    for (size_t at = 0; at < MOST_VALUE_BYTES; at++)
        layout.bytes[at] =
            (struct item_word){at < size && !(unknown >> at & 1) ? item : BYTE_UNKNOWN, at};
    return layout;
}

struct value_layout capture_place(struct value_capture *capture, const struct placement *placement,
                                  size_t size, int64_t hook_offset)
{
    struct value_layout layout = layout_of_item(0, 0, 0);

    size = placement->indirect ? POINTER_SIZE : MIN(size, MOST_VALUE_BYTES);
    for (size_t at = 0, run; at < size; at += run) {
        struct origin origin = placement->bytes[at];
        struct capture_step step = {0};
        unsigned first = 0;
        int item;

        run = origin.kind == ORIGIN_STACK ? stack_run(&placement->bytes[at], size - at) : 1;
        if (origin.kind == ORIGIN_CONSTANT) {
            layout.bytes[at] = (struct item_word){BYTE_CONSTANT, origin.offset};
        } else if (origin.kind == ORIGIN_STACK) {
            step = (struct capture_step){CAPTURE_STACK, run, .offset = origin.offset};
        } else if (origin.kind == ORIGIN_ADDRESS && hook_offset) {
            step = (struct capture_step){CAPTURE_ADDRESS, POINTER_SIZE,
                                         .offset = origin.offset - hook_offset};
            first = origin.base;
        } else if (origin.kind == ORIGIN_REGISTER &&
                   (unsigned)origin.offset < arch_register_size(origin.base)) {
            step = (struct capture_step){CAPTURE_REGISTER, arch_register_size(origin.base),
                                         .offset = origin.base};
            first = origin.offset;
        }
        item = find_or_add(capture, step);
        for (size_t i = 0; item >= 0 && i < run; i++)
            layout.bytes[at + i] = (struct item_word){item, first + i};
    }
    return layout;
}

struct value_layout capture_read(struct value_capture *capture, struct capture_step pointer,
                                 int32_t offset, size_t size)
{
    int item = find_or_add(capture, pointer);

    if (item >= 0)
        item = find_or_add(
            capture, (struct capture_step){CAPTURE_MEMORY, size, {item, 0}, .offset = offset});
    return layout_of_item(item, item < 0 ? 0 : size, 0);
}

/* False unless the eight bytes from `offset` on lie together in one item. */
static bool layout_word(const struct value_layout *layout, uint64_t offset, struct item_word *word)
{
    if (offset > MOST_VALUE_BYTES - POINTER_SIZE)
        return false;
    *word = layout->bytes[offset];
    for (int i = 1; i < POINTER_SIZE; i++)
        if (layout->bytes[offset + i].item != word->item ||
            layout->bytes[offset + i].at != word->at + i)
            return false;
    return word->item < MAX_CAPTURE_STEPS;
}

void capture_follow_path(struct value_capture *capture, struct captured_value *value,
                         const struct member_path *path, size_t size)
{
    uint64_t unstored = value->unstored;

    value->unstored = 0;
    for (size_t i = 1; i < path->places.count; i++, unstored = 0) {
        uint64_t offset = path->places.items[i].bit_offset / 8;
        bool is_last = i + 1 == path->places.count, is_text = is_last && value->is_inline_text;
        struct capture_step step = {is_text ? CAPTURE_TEXT : CAPTURE_MEMORY,
                                    is_last ? size : POINTER_SIZE, .offset = offset};
        uint64_t unknown = offset < MOST_VALUE_BYTES ? unstored >> offset : 0;
        bool can_read = capture->follows_pointers && step.size && !(is_text && unknown & 1) &&
                        layout_word(&value->layout, 0, &step.pointer);
        int item = can_read ? find_or_add(capture, step) : -1;

        value->layout = layout_of_item(item, item < 0 || is_text ? 0 : step.size, unknown);
        if (item < 0) {
            value->is_inline_text = false;
            return;
        }
        array_add(&value->loads, {item, path->places.items[i - 1].name_length});
    }
}

/* The insides of the standard library's classes would crowd out the rest of the line. */
static bool has_public_members(const struct type *type)
{
    for (size_t i = 0; i < type->count; i++) {
        const struct member *member = &type->members[i];
        const char *name = member->name;

        if (!*name ? member->type->members && has_public_members(member->type)
                   : *name != '_' || (name[1] != '_' && !isupper((unsigned char)name[1])))
            if (!member->is_artificial)
                return true;
    }
    return false;
}

static bool is_shown_behind(const struct type *pointer)
{
    const struct type *target = pointer->target;

    if (!target || !target->size || target->size > MOST_VALUE_BYTES)
        return false;
    if (target->kind == TYPE_STRUCT)
        return has_public_members(target);
    return target->kind == TYPE_STRING || (pointer->kind == TYPE_REFERENCE &&
                                           target->kind != TYPE_UNKNOWN && !is_aggregate(target));
}

struct capture_step step_behind(const struct value_capture *capture, const struct type *type,
                                const struct value_layout *layout, uint64_t offset)
{
    struct capture_step step = {0};

    if (type->kind == TYPE_FUNCTION_POINTER)
        step = (struct capture_step){.kind = CAPTURE_CODE, .size = sizeof(struct code_place)};
    else if (type->kind == TYPE_TEXT)
        step = (struct capture_step){.kind = CAPTURE_TEXT, .size = capture->string_length};
    else if (type->kind == TYPE_STRING)
        step = (struct capture_step){.kind = CAPTURE_COUNTED, .size = capture->string_length};
    else if ((type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE) && is_shown_behind(type))
        step = (struct capture_step){.kind = CAPTURE_MEMORY, .size = type->target->size};
    if (!step.kind || (!capture->follows_pointers && step.kind != CAPTURE_CODE) ||
        !layout_word(layout, offset + type->pointer_at, &step.pointer))
        return (struct capture_step){0};
    if (type->kind != TYPE_STRING || layout_word(layout, offset + type->length_at, &step.length))
        return step;
    /* A string that owns its characters, unlike a view, ends them with a NUL. */
    return type->passing == PASS_BY_ADDRESS ? (struct capture_step){.kind = CAPTURE_TEXT,
                                                                    .size = step.size,
                                                                    .pointer = step.pointer}
                                            : (struct capture_step){0};
}

struct capture_step step_behind_value(const struct value_capture *capture,
                                      const struct captured_value *value)
{
    struct capture_step step = {0};

    if (value->indirect) {
        step.size = MIN(value->type->size, MOST_VALUE_BYTES);
        if (capture->follows_pointers && layout_word(&value->layout, 0, &step.pointer))
            step.kind = CAPTURE_MEMORY;
    } else if (!value->is_opaque) {
        step = step_behind(capture, value->type, &value->layout, 0);
        if (step.kind == CAPTURE_TEXT && value->length.item != BYTE_UNKNOWN) {
            step.kind = CAPTURE_COUNTED;
            step.length = value->length;
        }
    }
    return step;
}

static void follow(struct value_capture *capture, const struct type *type,
                   const struct value_layout *layout, uint64_t offset, int pointers_left,
                   int depth);

static void follow_step(struct value_capture *capture, struct capture_step step,
                        const struct type *target, uint64_t unstored, int pointers_left)
{
    int item = find_or_add(capture, step);
    struct value_layout layout = layout_of_item(item, step.size, unstored);

    if (item >= 0 && step.kind == CAPTURE_MEMORY && pointers_left > 1)
        follow(capture, target, &layout, 0, pointers_left - 1, 0);
}

/* Nothing says which member of a union is in use, so its pointers are not followed. */
static void follow(struct value_capture *capture, const struct type *type,
                   const struct value_layout *layout, uint64_t offset, int pointers_left, int depth)
{
    if (depth > DEEPEST_MEMBER || offset >= MOST_VALUE_BYTES)
        return;
    if (type->kind == TYPE_STRUCT)
        for (size_t i = 0; i < type->count; i++)
            follow(capture, type->members[i].type, layout, offset + type->members[i].bit_offset / 8,
                   pointers_left, depth + 1);
    else if (type->kind == TYPE_ARRAY)
        for (size_t i = 0; i < MIN(type->count, MOST_VALUE_BYTES / POINTER_SIZE); i++)
            follow(capture, type->target, layout, offset + i * type->target->size, pointers_left,
                   depth + 1);
    else
        follow_step(capture, step_behind(capture, type, layout, offset), type->target, 0,
                    pointers_left);
}

/* Nearest first, so that if steps or room run out, it is the details that go. */
void capture_follow_pointers(struct value_capture *capture)
{
    for (int pointers = 1; pointers <= DEEPEST_POINTER; pointers++) {
        array_for_each(value, &capture->values) {
            if (!value->type)
                continue;
            if (value->indirect || !is_aggregate(value->type))
                follow_step(capture, step_behind_value(capture, value),
                            value->indirect ? value->type : value->type->target, value->unstored,
                            pointers);
            else
                follow(capture, value->type, &value->layout, 0, pointers, 0);
        }
    }
}

size_t capture_common_steps(const struct value_capture *a, const struct value_capture *b)
{
    size_t count = 0;

    while (count < MIN(a->steps.count, b->steps.count) &&
           memcmp(&a->steps.items[count], &b->steps.items[count], sizeof *a->steps.items) == 0)
        count++;
    return count;
}

size_t capture_payload_size(const struct value_capture *capture)
{
    size_t size = 0;

    /* A text is read with one byte more, to see whether it ends there. */
    array_for_each(step, &capture->steps)
        size += (is_text_step(step) ? TEXT_HEAD_SIZE : 0) +
                padded_item(step->size + (step->kind == CAPTURE_TEXT));
    return MIN(size, MAX_CAPTURE_PAYLOAD) + sizeof(step_set_t);
}

void capture_deinit(struct value_capture *capture)
{
    array_for_each(value, &capture->values) {
        free(value->name);
        array_free(&value->loads);
    }
    array_free(&capture->values);
    array_free(&capture->steps);
}
