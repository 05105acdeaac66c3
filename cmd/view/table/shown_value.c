#include "cmd/view/table/shown_value.h"

#include "utils/base/bytes.h"
#include "utils/base/text.h"

/* \0 and \xNN stay, as the table would write them so again. A cut string keeps its dots. */
static char *unquoted(const char *text)
{
    static const char letters[] = "\\\"ntr", plain[] = "\\\"\n\t\r";
    bytes_t out = {0};

    if (*text != '"')
        return copy_text(text);
    for (text++; *text; text++) {
        const char *letter = *text == '\\' && text[1] ? strchr(letters, text[1]) : NULL;

        if (*text != '"')
            array_add(&out, letter ? plain[letter - letters] : *text);
        text += letter != NULL;
    }
    return bytes_as_text(&out);
}

/* Null unless it is a decimal number that JSON holds as it is. */
static json_t *number_of(const char *text)
{
    json_t *number = json_loads(text, JSON_DECODE_ANY, NULL);

    if (json_is_number(number))
        return number;
    json_decref(number);
    return NULL;
}

void shown_value_to_json(json_t *object, const char *text)
{
    AUTO_FREE char *plain = unquoted(text), *valid = valid_text(plain);

    json_object_set_new(object, "value",
                        *text ? number_of(text) ?: json_string(valid) : json_null());
    json_set_text(object, "text", text);
}

void table_add_shown_value(struct table *table, const char *text)
{
    table_add_cell(table, &(struct cell){CELL_TEXT, VALUE_REAL, .text = unquoted(text)});
}
