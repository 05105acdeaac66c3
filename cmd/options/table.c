#include "cmd/options/table.h"

const char *option_title(const struct command_option *option)
{
    return option->place.group->title ? option->place.group->title : "Options";
}

static void add_option(struct option_table *table, struct command_option added)
{
    size_t count = table->options.count, position = count;
    struct command_option *options = table->options.items;

    for (size_t i = 0; i < count; i++) {
        if (same_text(options[i].row->name, added.row->name))
            return;
        if (same_text(option_title(&options[i]), option_title(&added)))
            position = i + 1;
    }
    array_extend(&table->options, count + 1);
    options = table->options.items;
    memmove(&options[position + 1], &options[position], (count - position) * sizeof added);
    options[position] = added;
}

void option_table_add(struct option_table *table, struct option_part part)
{
    array_add(&table->groups, part);
    for (const struct option_row *row = part.group->rows; row && row->name; row++)
        add_option(table, (struct command_option){row, part});
    for (const struct option_part *inner = part.group->parts; inner && inner->group; inner++)
        option_table_add(table, (struct option_part){inner->group, part.offset + inner->offset,
                                                     part.is_rare || inner->is_rare});
}

void option_table_deinit(struct option_table *table)
{
    array_free(&table->groups);
    array_free(&table->options);
}

void option_values(const struct option_row *row, texts_t *values)
{
    AUTO_FREE char *list = row->list ? row->list() : copy_text("");

    split_list(list, values);
    for (const char *const *choice = row->choices; choice && *choice; choice++)
        array_add(values, copy_text(*choice));
}
