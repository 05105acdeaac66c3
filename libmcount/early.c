/* Keeps the calls that ifunc resolvers make while the loader is still relocating. */
#include <time.h>

#include "libmcount/runtime.h"

enum { MAX_EARLY = 1 << 16 };

/* Only the recorder knows which clock to use, so keep both. */
struct early_record {
    uint64_t ticks;
    struct timespec time;
    uintptr_t value;
    uint32_t tag;
};

static TABLE(struct early_record) records;
static uint32_t count;
static uint64_t lost;

void early_count_loss(void)
{
    lost++;
}

void early_append(uint32_t tag, uintptr_t value)
{
    struct early_record *record = count < MAX_EARLY && !lost ? table_item(&records, count) : NULL;

    if (!record) {
        early_count_loss();
        return;
    }
    *record = (struct early_record){.ticks = arch_ticks(), .value = value, .tag = tag};
    SYSCALL(clock_gettime, CLOCK_MONOTONIC, &record->time);
    count++;
}

void early_flush(void)
{
    if (runtime.settings.starts_off)
        return;
    for (uint32_t i = 0; i < count; i++) {
        const struct early_record *record = table_item(&records, i);
        uint32_t tag = sites_final_tag(record->tag);

        if (tag)
            stream_append(runtime.settings.use_counter ? record->ticks
                                                       : clock_convert(&record->time),
                          tag, record->value, NULL, 0);
        else
            early_count_loss();
    }
    if (lost) {
        pool_count_loss(LOSS_BEFORE_START, lost);
        stream_append(0, RECORD_LOST, lost, NULL, 0);
    }
}
