#include "utils/trace/note.h"

#include "utils/trace/format.h"

static void put_text(bytes_t *note, const char *text)
{
    if (text)
        bytes_put(note, text, strnlen(text, MAX_TEXT_LENGTH));
    array_add(note, 0);
}

void field_put(bytes_t *note, struct field field)
{
    size_t before = note->count;

    bytes_put_varint(note, (uint64_t)field.position << 1 | field.is_number);
    if (field.is_number)
        bytes_put_signed(note, field.number);
    put_text(note, field.name);
    put_text(note, field.text);
    if (note->count > MAX_NOTE_SIZE)
        note->count = before;
}

static const char *read_text(struct cursor *note)
{
    size_t length = note->left ? strnlen((const char *)note->next, note->left) : 0;

    return (const char *)cursor_take(note, length + 1).next;
}

bool field_read(struct cursor *note, struct field *field)
{
    uint64_t head;

    if (!note->left)
        return false;
    head = cursor_varint(note);
    field->position = head >> 1;
    field->is_number = head & 1;
    field->number = field->is_number ? cursor_signed(note) : 0;
    field->name = read_text(note);
    field->text = read_text(note);
    return !note->failed;
}

char *fields_text(struct cursor note, const char *separator)
{
    bytes_t text = {0};
    struct field field;

    for (bool first = true; field_read(&note, &field); first = false) {
        bytes_put_text(&text, first ? "" : separator);
        bytes_put_text(&text, field.name);
        bytes_put_text(&text, *field.name ? "=" : "");
        bytes_put_text(&text, field.text);
    }
    return bytes_as_text(&text);
}
