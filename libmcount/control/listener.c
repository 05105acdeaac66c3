/* Tells the recorder whether it may send this process the wake signal: see abi/changes.h. */
#include <linux/futex.h>
#include <time.h>

#include "libmcount/control/control.h"

static bool has_own_handler;
static uint32_t enrolled_image;

/* A vfork child has its own, as it has handlers of its own. */
static uint8_t *own_entry(void)
{
    long pid = SYSCALL(getpid);

    return pid <= 0 || pid >= MAX_PIDS || !pool_arrays.listeners.first || origin_is_foreign(pid)
               ? NULL
               : lazy_item(&pool_arrays.listeners, pid);
}

bool listener_enrol(void)
{
    if (!runtime.settings.wake_signal || runtime.phase != PHASE_RECORDING)
        return true;
    if (has_own_handler && shared_load(&enrolled_image) != origin_image() &&
        !thread_is_tls_sharer()) {
        with_tables_locked() {
            uint8_t *entry = has_own_handler ? own_entry() : NULL;

            if (entry) {
                shared_replace(entry, NOT_LISTENING, LISTENING);
                shared_store(&enrolled_image, origin_image());
            }
            /* Nor would its children have one. */
            has_own_handler = entry;
        }
    }
    return shared_load(&enrolled_image) == origin_image();
}

static void withdraw(uint8_t *entry)
{
    const struct timespec moment = {0, 1000000}, at_once = {0, 0};
    const int most_moments = 1000;
    uint64_t signals = UINT64_C(1) << (runtime.settings.wake_signal - 1);
    uint32_t never = 0;

    if (shared_load(entry) == NOT_LISTENING)
        return;
    for (int i = 0; i < most_moments && !shared_replace(entry, LISTENING, NOT_LISTENING); i++)
        SYSCALL(futex, &never, FUTEX_WAIT_PRIVATE, 0, &moment);
    /* One that is still pending would meet the default action, and end the process. */
    while (SYSCALL(rt_sigtimedwait, &signals, NULL, &at_once, sizeof signals) > 0)
        ;
}

void listener_withdraw(void)
{
    if (!runtime.settings.wake_signal || runtime.phase != PHASE_RECORDING)
        return;
    with_tables_locked() {
        uint8_t *entry = own_entry();

        if (entry)
            withdraw(entry);
        if (!thread_is_tls_sharer())
            shared_store(&enrolled_image, 0);
    }
}

void listener_set_handler(bool is_own)
{
    if (!thread_is_tls_sharer())
        shared_store(&has_own_handler, is_own);
    if (is_own || runtime.phase != PHASE_RECORDING)
        return;
    listener_withdraw();
    /* From now on, only its hooks can tell this process of a switch. */
    with_tables_locked() {
        if (is_idle && !has_own_handler) {
            shared_store(&is_idle, false);
            sites_apply_changes();
        }
    }
}
