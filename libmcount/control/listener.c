/* Tells the recorder whether it may send this process the wake signal: see abi/changes.h. */
#include <linux/futex.h>
#include <time.h>

#include "libmcount/control/control.h"

static bool has_own_handler;
static bool is_sandboxed;
static uint32_t enrolled_image;
static uint32_t leaving_image; /* of the execs that are under way */
static uint32_t leaving_count;

/* A vfork child has its own, as it has handlers of its own. */
static uint8_t *own_entry(void)
{
    long pid = SYSCALL(getpid);

    return pid <= 0 || pid >= MAX_PIDS || !pool_arrays.listeners.first || origin_is_foreign(pid)
               ? NULL
               : lazy_item(&pool_arrays.listeners, pid);
}

static bool has_wake_signal(void)
{
    return runtime.settings.wake_signal && runtime.phase == PHASE_RECORDING;
}

static bool may_listen(void)
{
    return has_own_handler && !is_sandboxed && !(leaving_image == origin_image() && leaving_count);
}

static void enrol(void)
{
    uint8_t *entry = own_entry();

    /* Nor would its children have one. */
    has_own_handler = entry;
    if (!entry)
        return;
    /* A new process may find what a dead one has left. */
    shared_store(entry, LISTENING);
    shared_store(&enrolled_image, origin_image());
}

bool listener_enrol(void)
{
    if (!has_wake_signal())
        return true;
    if (shared_load(&enrolled_image) != origin_image() && may_listen() && !thread_is_tls_sharer())
        with_tables_locked()
            if (enrolled_image != origin_image() && may_listen())
                enrol();
    return shared_load(&enrolled_image) == origin_image();
}

bool listener_take_wake(int signal)
{
    uint8_t *entry = signal == runtime.settings.wake_signal ? own_entry() : NULL;

    return entry && __atomic_fetch_and(entry, ~WAKE_IS_PENDING, __ATOMIC_SEQ_CST) & WAKE_IS_PENDING;
}

/* Needs the lock. */
static void withdraw(void)
{
    const struct timespec moment = {0, 1000000}, at_once = {0, 0};
    const int most_moments = 1000;
    uint64_t signals = UINT64_C(1) << (runtime.settings.wake_signal - 1);
    uint8_t *entry = own_entry();
    uint32_t never = 0;

    if (!thread_is_tls_sharer())
        shared_store(&enrolled_image, 0);
    if (!entry)
        return;
    __atomic_and_fetch(entry, ~LISTENING, __ATOMIC_SEQ_CST);
    for (int i = 0; i < most_moments && shared_load(entry) & BEING_WOKEN && pool_recorder_alive();
         i++)
        SYSCALL(futex, &never, FUTEX_WAIT_PRIVATE, 0, &moment);
    /* It would meet the default action, and end the process. */
    if (shared_load(entry) & WAKE_IS_PENDING &&
        SYSCALL(rt_sigtimedwait, &signals, NULL, &at_once, sizeof signals) > 0)
        shared_store(entry, 0);
}

void listener_start(void)
{
    uint8_t *entry = has_wake_signal() ? own_entry() : NULL;

    if (entry)
        shared_store(entry, 0);
    has_own_handler = true;
}

void listener_count_leaving(int change)
{
    if (!has_wake_signal())
        return;
    with_tables_locked() {
        if (!thread_is_tls_sharer()) {
            leaving_count = (leaving_image == origin_image() ? leaving_count : 0) + change;
            leaving_image = origin_image();
        }
        if (change > 0)
            withdraw();
    }
}

void listener_set_handler(bool is_own)
{
    if (!has_wake_signal())
        return;
    with_tables_locked() {
        if (!thread_is_tls_sharer())
            has_own_handler = is_own;
        if (!is_own)
            withdraw();
    }
    if (!has_own_handler)
        control_leave_idle();
}

void listener_enter_sandbox(void)
{
    if (!has_wake_signal())
        return;
    with_tables_locked() {
        is_sandboxed = true;
        withdraw();
    }
}
