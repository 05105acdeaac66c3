#include "utils/analysis/values/value_groups.h"

#include <stdio.h>

#include "utils/base/activity.h"
#include "utils/base/bytes.h"
#include "utils/base/scratch.h"
#include "utils/base/text.h"

/* What a table may hold, apart from the histograms. */
enum { TABLE_BYTES = 4 << 20 };
enum { FILE_BITS = 5, FILES = 1 << FILE_BITS, HASH_LEVELS = 64 / FILE_BITS };

struct group_table {
    struct rb_tree tree;
    size_t bytes;
    unsigned level; /* how many files its calls have been through */
    FILE *files[FILES];
    bytes_t record;
};

struct group_key {
    uint64_t hash;
    const char *text;
    size_t length;
};

/* FNV-1a, whose low bits depend only on those of the text until they are mixed. */
uint64_t value_hash(const char *text, size_t length)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);

    while (length--)
        hash = (hash ^ (unsigned char)*text++) * UINT64_C(0x100000001b3);
    hash = (hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

static int compare_key(const void *wanted, const void *item, void *context)
{
    const struct group_key *key = wanted;
    const struct value_group *group = item;

    (void)context;
    if (key->hash != group->hash)
        return COMPARE(key->hash, group->hash);
    return strncmp(key->text, group->text, key->length) ?: -(group->text[key->length] != '\0');
}

static struct value_group *group_create(const struct value_groups *groups, struct group_key key)
{
    struct value_group *group = allocate(1, sizeof *group);

    group->hash = key.hash;
    group->text = copy_prefix(key.text, key.length);
    group->runs = groups->run_count ? allocate(groups->run_count, sizeof *group->runs) : NULL;
    return group;
}

static void group_destroy(void *item)
{
    struct value_group *group = item;

    for (int side = 0; side < GROUP_SIDES; side++)
        histogram_deinit(&group->sides[side].totals);
    free(group->text);
    free(group->runs);
    free(group);
}

static void add_call(struct value_group *group, const struct grouped_call *call)
{
    struct function_stats *stats = &group->sides[call->side];

    if (group->runs) {
        struct group_run *run = &group->runs[call->run];

        run->calls += call->timing == AS_SHOWN;
        run->asleep_ns[call->timing] += call->sleep_ns;
        run->working_ns[call->timing] +=
            call->total_ns - MIN(call->sleep_ns + call->preempted_ns, call->total_ns);
    }
    if (call->timing != AS_SHOWN)
        return;
    stats_add_call(stats, call->total_ns, call->self_ns, DETAIL_PERCENTILES);
    stats->total_correction_ns -= call->nested_ns;
    stats->sleep_ns += call->sleep_ns - call->nested_sleep_ns;
    stats->preempted_ns += call->preempted_ns - call->nested_preempted_ns;
}

static void note_file_failure(struct value_groups *groups)
{
    if (!groups->has_failed)
        error_set(&groups->error, "cannot use a temporary file: %m");
    groups->has_failed = true;
}

/* A record is its size in four bytes, the call's numbers, and the text. */
static void put_in_file(struct value_groups *groups, struct group_table *table,
                        struct group_key key, const struct grouped_call *call)
{
    const uint64_t numbers[] = {call->total_ns,
                                call->self_ns,
                                call->sleep_ns,
                                call->preempted_ns,
                                call->nested_ns,
                                call->nested_sleep_ns,
                                call->nested_preempted_ns,
                                call->run,
                                call->side,
                                call->timing};
    FILE **file = &table->files[(key.hash >> table->level % HASH_LEVELS * FILE_BITS) % FILES];
    bytes_t *record = &table->record;
    uint32_t size;

    if (!*file) {
        int descriptor = open_scratch_file(&groups->error);

        groups->has_failed = descriptor < 0;
        if (groups->has_failed)
            return;
        *file = allocated(fdopen(descriptor, "w+"));
    }
    record->count = 0;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        bytes_put_varint(record, numbers[i]);
    bytes_put(record, key.text, key.length);
    size = record->count;
    if (!fwrite_unlocked(&size, sizeof size, 1, *file) ||
        !fwrite_unlocked(record->items, size, 1, *file))
        note_file_failure(groups);
}

static struct grouped_call read_call(struct cursor *record)
{
    struct grouped_call call;

    call.total_ns = cursor_varint(record);
    call.self_ns = cursor_varint(record);
    call.sleep_ns = cursor_varint(record);
    call.preempted_ns = cursor_varint(record);
    call.nested_ns = cursor_varint(record);
    call.nested_sleep_ns = cursor_varint(record);
    call.nested_preempted_ns = cursor_varint(record);
    call.run = cursor_varint(record);
    call.side = cursor_varint(record);
    call.timing = cursor_varint(record);
    return call;
}

static void add_to_table(struct value_groups *groups, struct group_table *table, const char *text,
                         size_t length, const struct grouped_call *call)
{
    struct group_key key = {value_hash(text, length), text, length};
    struct rb_place place = rb_search(&table->tree, &key, compare_key, NULL);
    struct value_group *group = (struct value_group *)place.node;

    if (place.order && table->bytes >= TABLE_BYTES) {
        put_in_file(groups, table, key, call);
        return;
    }
    if (place.order) {
        rb_insert_at(&table->tree, place, group = group_create(groups, key));
        table->bytes += sizeof *group + length + groups->run_count * sizeof *group->runs;
        groups->has_cut_text |= length > 4 && same_text(group->text + length - 4, "\"...");
    }
    add_call(group, call);
}

void value_groups_add(struct value_groups *groups, const char *text, size_t length,
                      const struct grouped_call *call)
{
    if (!groups->table)
        groups->table = allocate(1, sizeof *groups->table);
    if (!groups->has_failed)
        add_to_table(groups, groups->table, text, length, call);
}

static void merge_with_rest(struct value_groups *groups, struct value_group *group)
{
    if (!groups->rest)
        groups->rest = group_create(groups, (struct group_key){.text = ""});
    groups->rest->merged++;
    for (int side = 0; side < GROUP_SIDES; side++)
        stats_merge(&groups->rest->sides[side], &group->sides[side]);
    for (size_t i = 0; i < groups->run_count; i++) {
        struct group_run *run = &groups->rest->runs[i];

        run->calls += group->runs[i].calls;
        for (int timing = 0; timing < GROUP_TIMINGS; timing++) {
            run->asleep_ns[timing] += group->runs[i].asleep_ns[timing];
            run->working_ns[timing] += group->runs[i].working_ns[timing];
        }
    }
    group_destroy(group);
}

static int compare_kept(const void *a, const void *b, void *argument)
{
    const struct value_groups *groups = argument;

    return groups->compare(*(struct value_group *const *)a, *(struct value_group *const *)b,
                           groups->context);
}

static void keep_only_first(struct value_groups *groups)
{
    if (groups->kept.count)
        qsort_r(groups->kept.items, groups->kept.count, sizeof(struct value_group *), compare_kept,
                groups);
    while (groups->kept.count > groups->most)
        merge_with_rest(groups, groups->kept.items[--groups->kept.count]);
}

/* Once some have been merged, the first `most` are in order, so their last is the one to beat. */
static void rank(struct value_groups *groups, struct value_group *group)
{
    if (!groups->most ||
        (groups->rest &&
         groups->compare(group, groups->kept.items[groups->most - 1], groups->context) > 0)) {
        merge_with_rest(groups, group);
        return;
    }
    array_add(&groups->kept, group);
    if (groups->kept.count > groups->most && groups->kept.count - groups->most > groups->most / 4)
        keep_only_first(groups);
}

static void table_deinit(struct group_table *table)
{
    rb_clear(&table->tree, group_destroy);
    array_free(&table->record);
    for (int i = 0; i < FILES; i++)
        if (table->files[i])
            fclose(table->files[i]);
}

static void read_file(struct value_groups *groups, FILE *file, struct group_table *table)
{
    bytes_t bytes = {0};
    uint32_t size;

    if (fflush(file) || fseek(file, 0, SEEK_SET))
        note_file_failure(groups);
    while (!groups->has_failed && fread_unlocked(&size, sizeof size, 1, file) &&
           fread_unlocked(array_reserve(&bytes, size), size, 1, file)) {
        struct cursor record = cursor_over(bytes.items, size);
        struct grouped_call call = read_call(&record);

        add_to_table(groups, table, (const char *)record.next, record.left, &call);
    }
    if (ferror(file))
        note_file_failure(groups);
    array_free(&bytes);
}

static void finish_table(struct value_groups *groups, struct group_table *table)
{
    for (struct value_group *group; (group = rb_first(&table->tree));) {
        rb_remove(&table->tree, group);
        rank(groups, group);
    }
    for (int i = 0; i < FILES && !groups->has_failed; i++) {
        struct group_table inner = {.level = table->level + 1};

        if (!table->files[i])
            continue;
        if (!table->level)
            activity_reach(i);
        read_file(groups, table->files[i], &inner);
        fclose(table->files[i]);
        table->files[i] = NULL;
        finish_table(groups, &inner);
        table_deinit(&inner);
    }
}

bool value_groups_finish(struct value_groups *groups, struct error *error)
{
    activity_begin("grouping", FILES);
    if (groups->table)
        finish_table(groups, groups->table);
    keep_only_first(groups);
    return !groups->has_failed ||
           fail(error,
                "there are too many values to hold in memory, and ftr %s; set TMPDIR to a "
                "folder with room",
                groups->error.text);
}

void value_groups_deinit(struct value_groups *groups)
{
    if (groups->table)
        table_deinit(groups->table);
    free(groups->table);
    array_for_each(group, &groups->kept)
        group_destroy(*group);
    array_free(&groups->kept);
    if (groups->rest)
        group_destroy(groups->rest);
}
