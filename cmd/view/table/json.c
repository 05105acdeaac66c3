#include "cmd/view/table/json.h"

#include <math.h>

#include "utils/base/text.h"

/* ASCII only, so that no control character reaches a terminal. */
#define DUMP_FLAGS(digits) (JSON_ENSURE_ASCII | JSON_REAL_PRECISION(digits))

void result_set_completeness(const struct result *result, struct completeness completeness)
{
    json_object_set_new(result->document, "complete", json_boolean(completeness.complete));
    json_set_count(result->document, "lost", completeness.lost);
}

struct result result_start(const struct output *output, enum format format,
                           struct completeness completeness)
{
    struct result result = {output, format, .document = allocated(json_object())};

    result_set_completeness(&result, completeness);
    return result;
}

void result_flush(struct result *result, const char *key)
{
    json_t *list = json_object_get(result->document, key);
    FILE *file = result->output->file;

    if (result->format != FORMAT_JSON)
        return;
    if (!result->open_list)
        fprintf(file, "{\n  \"%s\": [", result->open_list = key);
    for (size_t i = 0; i < json_array_size(list); i++) {
        fputs(result->has_printed_item ? ",\n    " : "\n    ", file);
        json_dumpf(json_array_get(list, i), file, DUMP_FLAGS(REAL_DIGITS));
        result->has_printed_item = true;
    }
    json_array_clear(list);
}

void result_finish(const struct result *result)
{
    if (result->open_list) {
        json_object_del(result->document, result->open_list);
        fputs("\n  ],", result->output->file);
        json_dumpf(result->document, result->output->file,
                   JSON_EMBED | JSON_INDENT(2) | DUMP_FLAGS(12));
        fputs("}\n", result->output->file);
    } else if (result->format == FORMAT_JSON) {
        json_dumpf(result->document, result->output->file,
                   (result->is_one_line ? JSON_COMPACT : JSON_INDENT(2)) | DUMP_FLAGS(12));
        putc('\n', result->output->file);
    }
    json_decref(result->document);
}

char *machine_key(const char *key, enum value_kind kind)
{
    char *result = format_text("%s%s", key,
                               kind == VALUE_TIME                                 ? "_ns"
                               : kind == VALUE_PERCENT && !strstr(key, "percent") ? "_percent"
                                                                                  : "");

    for (char *dash = result; (dash = strpbrk(dash, "-:"));)
        *dash = '_';
    return result;
}

json_t *json_value(enum value_kind kind, number_t value)
{
    if (kind == VALUE_INTEGER)
        return json_integer(value);
    if (kind == VALUE_REAL)
        return json_real(value);
    return kind == VALUE_PERCENT || kind == VALUE_RATE
               ? json_real(roundl(value * 100) / 100)
               : json_integer(llroundl(MAX(MIN(value, INT64_MAX), -INT64_MAX)));
}

void json_set_text(json_t *object, const char *key, const char *text)
{
    AUTO_FREE char *valid = valid_text(text);

    json_object_set_new(object, key, *valid ? json_string(valid) : json_null());
}

void json_set_count(json_t *object, const char *key, uint64_t count)
{
    json_object_set_new(object, key, json_integer(MIN(count, INT64_MAX)));
}

void json_set_value(json_t *object, const char *key, enum value_kind kind, number_t value)
{
    AUTO_FREE char *full_key = machine_key(key, kind);

    json_object_set_new(object, full_key, json_value(kind, value));
}

json_t *json_set_object(json_t *object, const char *key)
{
    json_t *member = allocated(json_object());

    json_object_set_new(object, key, member);
    return member;
}

json_t *json_add_list(json_t *object, const char *key)
{
    json_t *list = allocated(json_array());

    json_object_set_new(object, key, list);
    return list;
}

void json_add_text(json_t *list, const char *text)
{
    AUTO_FREE char *valid = valid_text(text);

    json_array_append_new(list, json_string(valid));
}

json_t *json_add_object(json_t *list)
{
    json_t *object = allocated(json_object());

    json_array_append_new(list, object);
    return object;
}
