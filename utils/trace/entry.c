#include "utils/trace/entry.h"

/* A letter for each member of the entry's struct, in order: a number or a text. */
static const char *const layouts[] = {
    [ENTRY_RUN_START] = "nntttttntn", [ENTRY_RUN_END] = "nnn",        [ENTRY_MODULE] = "nttnn",
    [ENTRY_FUNCTION] = "nnnntntnntn", [ENTRY_THREAD] = "nnntn",       [ENTRY_LOSS] = "nt",
    [ENTRY_HOOK_COST] = "nnnnn",      [ENTRY_FACT] = "tttn",          [ENTRY_TRAIT] = "nnn",
    [ENTRY_PATTERN] = "nnnntt",       [ENTRY_EARLY_CALL] = "nnnn",    [ENTRY_COUNT] = "nnn",
    [ENTRY_SITE] = "ntnttnn",         [ENTRY_CALL_SITE] = "nnnnttnn", [ENTRY_CALL_LINE] = "ntnttn",
    [ENTRY_STACK] = "nnnn",           [ENTRY_VARIABLE] = "nntnn",
};

union field {
    uint64_t number;
    char *text;
};
_Static_assert(sizeof(char *) == sizeof(uint64_t), "an entry is an array of fields");

static union field field_of(const void *entry, size_t index)
{
    union field field;

    memcpy(&field, (const char *)entry + index * sizeof field, sizeof field);
    return field;
}

void entry_put(bytes_t *out, enum entry_type type, const void *entry)
{
    bytes_t body = {0};

    for (size_t i = 0; layouts[type][i]; i++) {
        union field field = field_of(entry, i);

        if (layouts[type][i] == 'n')
            bytes_put_varint(&body, field.number);
        else
            bytes_put_sized(&body, field.text,
                            field.text ? strnlen(field.text, MAX_TEXT_LENGTH) : 0);
    }
    bytes_put_varint(out, type);
    bytes_put_sized(out, body.items, body.count);
    array_free(&body);
}

static char *read_text(struct cursor *body)
{
    struct cursor text = body->left ? cursor_sized(body) : cursor_over(NULL, 0);

    if (text.left > MAX_TEXT_LENGTH)
        cursor_fail(body);
    return body->failed ? copy_text("") : cursor_text(text);
}

enum entry_type entry_read(struct cursor *cursor, union any_entry *entry)
{
    uint64_t type = cursor_varint(cursor);
    struct cursor body = cursor_sized(cursor);

    if (body.failed || type >= COUNT_OF(layouts) || !layouts[type])
        return 0;
    for (size_t i = 0; layouts[type][i]; i++) {
        union field field;

        if (layouts[type][i] == 'n')
            field.number = body.left ? cursor_varint(&body) : 0;
        else
            field.text = read_text(&body);
        memcpy((char *)entry + i * sizeof field, &field, sizeof field);
    }
    if (!body.failed)
        return type;
    entry_free(type, entry);
    return cursor_fail(cursor);
}

void entry_free(enum entry_type type, void *entry)
{
    for (size_t i = 0; layouts[type][i]; i++)
        if (layouts[type][i] == 't')
            free(field_of(entry, i).text);
}
