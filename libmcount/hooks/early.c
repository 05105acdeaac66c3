/* Keeps the calls that ifunc resolvers make while the loader is still relocating. */
#include <time.h>

#include "libmcount/hooks/hooks.h"

enum { MAX_EARLY = 1 << 16 };

/* Only the recorder knows which clock to use, so keep both. */
struct early_record {
    uint64_t ticks;
    struct timespec time;
    uintptr_t value;
    uint32_t tag;
};

static LAZY_ARRAY(struct early_record) records;
static uint32_t count;
static uint64_t lost;

void early_count_loss(void)
{
    lost++;
}

void early_append(uint32_t tag, uintptr_t value)
{
    struct early_record *record = count < MAX_EARLY && !lost ? lazy_item(&records, count) : NULL;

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
    if (tracing_of(shared_load(&runtime.pool->tracing)) != TRACING_ON)
        return;
    for (uint32_t i = 0; i < count; i++) {
        const struct early_record *record = lazy_item(&records, i);
        uint32_t probe = site_probe(&ftr_sites[record->tag >> RECORD_DETAIL_SHIFT]);

        if (probe)
            stream_append(runtime.settings.use_counter ? record->ticks
                                                       : clock_convert(&record->time),
                          record_tag((uint8_t)record->tag, probe), record->value, NULL, 0);
        else
            early_count_loss();
    }
    if (lost) {
        pool_count_loss(LOSS_BEFORE_START, lost);
        stream_append(0, RECORD_LOST, lost, NULL, 0);
    }
}
