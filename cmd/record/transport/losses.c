#include "cmd/record/transport/losses.h"

#include "cmd/base/message.h"

/* Days of doing nothing but losing records: a larger count is a stray write. */
#define MOST_LOST (UINT64_C(1) << 48)

static const char *const loss_causes[LOSS_CAUSES] = {
    [LOSS_POOL_FULL] = "the recorder fell behind, and --drop was given",
    [LOSS_NO_CHUNK] = "too many threads were alive at once, or the program had no memory for more",
    [LOSS_NO_MEMORY] = "the program had no memory left for ftr's tables",
    [LOSS_TABLE_FULL] = "the program has too many different calls",
    [LOSS_NO_STUB] = "the system refused executable memory; use -finstrument-functions",
    [LOSS_BEFORE_START] = "too many calls came before the program was relocated",
};

/* There is no repairing the header: the program has most likely stopped recording by now. */
void losses_check(struct losses *losses, bool is_released)
{
    const struct pool_settings *settings = losses->settings;
    const struct pool *pool = losses->pool;

    if (memcmp(&pool->settings, settings, sizeof *settings) != 0 ||
        (!is_released && shared_load(&pool->recorder_alive) != (uint32_t)settings->recorder_pid))
        losses->is_damaged = true;
    for (int cause = 0; cause < LOSS_CAUSES; cause++) {
        uint64_t lost = shared_load(&pool->lost[cause]);
        bool can_happen = cause != LOSS_POOL_FULL || settings->drop;

        if (lost < losses->written[cause] || lost > (can_happen ? MOST_LOST : 0))
            losses->is_damaged = true;
    }
}

void losses_add(struct losses *losses, uint64_t records, const char *cause)
{
    losses->records += records;
    trace_writer_add(losses->writer, ENTRY_LOSS, &(struct loss_entry){records, cause});
}

void losses_report(struct losses *losses, char *cause)
{
    warn("%s", cause);
    losses_add(losses, 0, cause);
    free(cause);
}

void losses_flush(struct losses *losses)
{
    if (losses->is_damaged) {
        if (!losses->damage_written)
            losses_add(losses, 0, "the program damaged the shared memory");
        losses->damage_written = true;
        return;
    }
    for (int cause = 0; cause < LOSS_CAUSES; cause++) {
        uint64_t lost = shared_load(&losses->pool->lost[cause]);

        if (lost > losses->written[cause]) {
            losses_add(losses, lost - losses->written[cause], loss_causes[cause]);
            losses->written[cause] = lost;
        }
    }
    untraced_collect(&losses->untraced, losses->writer, losses->pool);
}

bool losses_lacked_chunks(const struct losses *losses)
{
    const uint64_t *lost = losses->pool->lost;

    return !losses->is_damaged &&
           (shared_load(&lost[LOSS_POOL_FULL]) || shared_load(&lost[LOSS_NO_CHUNK]));
}
