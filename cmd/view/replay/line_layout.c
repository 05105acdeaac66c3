#include "cmd/view/replay/line_layout.h"

#include "utils/base/text.h"

const char *const line_field_names[] = {"duration", "tid",    "time", "delta", "elapsed", "addr",
                                        "task",     "module", "wall", "date",  "none",    NULL};

struct line_layout default_line_layout(void)
{
    return (struct line_layout){.fields = {FIELD_DURATION, FIELD_TID}, .field_count = 2};
}

bool layout_has_field(const struct line_layout *layout, enum line_field field)
{
    for (size_t i = 0; i < layout->field_count; i++)
        if (layout->fields[i] == field)
            return true;
    return false;
}

bool parse_line_fields(const char *list, struct line_layout *layout, struct error *error)
{
    texts_t names = {0};
    bool known = true;

    split_list(list, &names);
    if (!names.count || *names.items[0] != '+')
        layout->field_count = 0;
    for (size_t i = 0; known && i < names.count; i++) {
        int field;

        known = choose("-f", names.items[i] + (*names.items[i] == '+'), line_field_names, &field,
                       error);
        if (known && field < LINE_FIELDS && !layout_has_field(layout, field))
            layout->fields[layout->field_count++] = field;
    }
    texts_free(&names);
    return known;
}
