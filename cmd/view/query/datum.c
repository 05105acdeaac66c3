#include "cmd/view/query/datum.h"

#include <math.h>
#include <zlib.h>

static int compare_name(const void *text, const void *item, void *context)
{
    (void)context;
    return strcmp(text, ((const struct name *)item)->text);
}

uint32_t name_set_add(struct name_set *names, const char *text)
{
    struct rb_place place = rb_search(&names->by_text, text, compare_name, NULL);
    struct name *name;

    if (!place.order)
        return ((struct name *)place.node)->number;
    name = allocate(1, sizeof *name);
    *name = (struct name){.text = copy_text(text), strlen(text), names->by_number.count};
    rb_insert_at(&names->by_text, place, name);
    array_add(&names->by_number, name);
    return name->number;
}

void name_set_deinit(struct name_set *names)
{
    array_for_each(name, &names->by_number) {
        free((*name)->text);
        free(*name);
    }
    array_free(&names->by_number);
}

int64_t rare_datum_key(const struct datum *datum)
{
    if (datum->type == DATUM_TEXT)
        return crc32_z(0, (const uint8_t *)datum->text, strlen(datum->text));
    if (datum->type == DATUM_NULL)
        return NULL_KEY;
    return datum->real >= 0x1p63   ? INT64_MAX
           : datum->real > -0x1p63 ? (int64_t)floor(datum->real)
                                   : INT64_MIN;
}
