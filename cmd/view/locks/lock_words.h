/* What the views call locks, and the threads and paths that use them. */
#ifndef FTR_CMD_VIEW_LOCKS_LOCK_WORDS_H
#define FTR_CMD_VIEW_LOCKS_LOCK_WORDS_H

#include "cmd/view/table/json.h"
#include "utils/analysis/locks/spans.h"

/* Null for a kind that this release does not know. */
const char *word_of_lock_kind(unsigned kind);
const char *lock_kind_word(const struct lock_source *source, uint32_t name);

/* The texts are printable, and the caller frees them. */
/* "table_lock", "shards+0x40", or a place: "lookup (cache.c:31)". */
char *lock_name_text(const struct lock_source *source, uint32_t name);
/* For a sentence: "table_lock", "the mutex in lookup (cache.c:31)". */
char *lock_phrase(const struct lock_source *source, uint32_t name);
/* "main > serve > lookup (cache.c:31)". Of a path longer than `most`, the end. */
char *lock_path_text(const struct lock_source *source, uint32_t path, size_t most);
/* Likewise, with as much as a timeline has room for. */
char *lock_user_path_text(struct lock_source *source, struct lock_user user);
/* "waits for table_lock", "holds table_lock", "signals ready". */
char *lock_span_text(const struct lock_source *source, const struct lock_span *span);
/* "janitor (tid 4711)". */
char *thread_text(const struct trace *trace, uint32_t thread);

/* Sets "path", "file" and "line". */
void lock_path_to_json(json_t *object, const struct lock_source *source, uint32_t path);
/* Sets the waiter's keys, "lock" and "holder". Returns the last, or null if that is unknown. */
json_t *wait_to_json(json_t *object, struct lock_source *source, uint32_t name,
                     struct lock_user waiter, struct lock_user holder);

#endif
