/* JSON documents, valid whatever bytes their texts hold. */
#ifndef FTR_CMD_VIEW_TABLE_JSON_H
#define FTR_CMD_VIEW_TABLE_JSON_H

#include <jansson.h>

#include "cmd/view/table/table.h"

struct completeness {
    bool complete;
    uint64_t lost;
};

/* Starts a document with the keys that every command's has. */
json_t *json_document(struct completeness completeness);
/* Prints the document, and frees it. */
void json_finish(json_t *document, const struct output *output);

/* An empty text is null. */
void json_set_text(json_t *object, const char *key, const char *text);
void json_set_count(json_t *object, const char *key, uint64_t count);
/* Under the key that machine_key makes. */
void json_set_value(json_t *object, const char *key, enum value_kind kind, number_t value);
json_t *json_add_list(json_t *object, const char *key);
void json_add_text(json_t *list, const char *text);
json_t *json_add_object(json_t *list);

#endif
