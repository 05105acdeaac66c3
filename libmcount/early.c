/* Keeps the calls that ifunc resolvers make while the loader is still relocating. */
#include <time.h>

#include "libmcount/runtime.h"

enum { MAX_EARLY = 1 << 16 };

/* Only the recorder knows which clock to use, so keep both. */
static struct {
    uint64_t ticks;
    struct timespec time;
    uintptr_t value;
    uint32_t tag;
} records[MAX_EARLY];
static uint64_t count;

void early_append(uint32_t tag, uintptr_t value)
{
    if (count < MAX_EARLY) {
        records[count].ticks = arch_ticks();
        SYSCALL(clock_gettime, CLOCK_MONOTONIC, &records[count].time);
        records[count].value = value;
        records[count].tag = tag;
    }
    count++;
}

void early_flush(void)
{
    if (runtime.settings.starts_off)
        return;
    for (uint64_t i = 0; i < count && i < MAX_EARLY; i++) {
        stream_append(runtime.settings.use_counter ? records[i].ticks
                                                   : clock_convert(&records[i].time),
                      sites_final_tag(records[i].tag), records[i].value, NULL, 0);
    }
    if (count > MAX_EARLY) {
        pool_count_loss(LOSS_BEFORE_START, count - MAX_EARLY);
        stream_append(0, RECORD_LOST, count - MAX_EARLY, NULL, 0);
    }
}
