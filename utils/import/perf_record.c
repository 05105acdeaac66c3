#include "utils/import/perf_record.h"

#include "utils/trace/format.h"

bool perf_record_read(struct cursor *records, struct perf_record *record)
{
    uint32_t type;

    if (!records->left)
        return false;
    type = cursor_fixed(records, 4);
    *record = (struct perf_record){.type = MIN(type, UINT16_MAX), .cpu = NO_CPU};
    record->misc = cursor_fixed(records, 2);
    /* A size too small for the header wraps round, and fails. */
    record->body =
        cursor_take(records, cursor_fixed(records, 2) - sizeof(struct perf_event_header));
    return !records->failed;
}

void perf_record_identify(struct perf_record *record, uint64_t sample_type)
{
    const uint64_t ids = PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID;
    const uint64_t fields =
        PERF_SAMPLE_TID | PERF_SAMPLE_TIME | ids | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
    struct cursor end = record->body;

    record->body = cursor_take(&end, end.left - 8 * __builtin_popcountll(sample_type & fields));
    if (sample_type & PERF_SAMPLE_TID) {
        record->pid = cursor_fixed(&end, 4);
        record->tid = cursor_fixed(&end, 4);
    }
    if (sample_type & PERF_SAMPLE_TIME)
        record->time_ns = cursor_fixed(&end, 8);
    record->time_ns = MIN(record->time_ns, MAX_TIME_NS - 1);
    cursor_skip(&end, 8 * __builtin_popcountll(sample_type & ids));
    if (sample_type & PERF_SAMPLE_CPU)
        record->cpu = cursor_fixed(&end, 4);
}

static int compare_records(const void *left, const void *right)
{
    const struct perf_record *a = left, *b = right;

    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
                                    : COMPARE((uintptr_t)a->body.next, (uintptr_t)b->body.next);
}

void perf_records_sort(perf_records_t *records)
{
    array_sort(records, compare_records);
}
