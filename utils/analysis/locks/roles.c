#include "utils/analysis/locks/roles.h"

#include "utils/base/text.h"

static const char *const of_locks[] = {
    /* Rust's std and parking_lot. */
    "*::lock_contended", "*::read_contended", "*::write_contended", "*RawMutex*", "*RawRwLock*",
    /* Those of libc++ and Boost that are made of condition variables. */
    "std::*shared_mutex*::lock*", "std::*timed_mutex::lock*", "boost::shared_mutex::lock*",
    /* GLib and Abseil. */
    "g_mutex_lock*", "*Mutex::Lock", "*Mutex::LockSlow*", "*Mutex::ReaderLock", NULL};

static const char *const of_events[] = {
    /* Rust's std, parking_lot and crossbeam. */
    "*Condvar*", "*thread::*park*", "*Parker*", "*sync::mpmc*", "*sync::mpsc*",
    "*crossbeam_channel*",
    /* C++'s futures, and atomic waits with the latches and semaphores that are made of them. */
    "std::*future::get", "std::*future::wait*", "*__atomic_futex_unsigned*", "*__atomic_wait*",
    "*__platform_wait*", "*__libcpp_atomic_wait*",
    /* GLib and Abseil. */
    "g_cond_wait*", "*CondVar::Wait*", NULL};

static const char *const primitives[] = {
    /* POSIX and C11. */
    "pthread_mutex_*lock", "pthread_rwlock_*lock", "pthread_cond_*wait", "pthread_*join*",
    "sem_*wait", "mtx_*lock", "cnd_*wait", "thrd_join",
    /* C++ and Rust. */
    "std::*mutex::lock*", "std::*condition_variable*::*wait*", "std::*thread::join",
    "std::*::futex_wait", NULL};

enum wait_role role_of_function(const struct function *function)
{
    AUTO_FREE char *name = name_in_style(function->symbol, NAME_SHORT);

    return strstr(name, "unlock")               ? ROLE_NONE
           : matches_any_glob(name, of_locks)   ? ROLE_LOCK
           : matches_any_glob(name, of_events)  ? ROLE_EVENT
           : matches_any_glob(name, primitives) ? ROLE_PRIMITIVE
                                                : ROLE_NONE;
}

/*
 * A contended mutex is 2, in Rust as in most others, and Rust's RwLock has a bit for readers that
 * wait. A condition variable counts its signals, so it is 2 only in passing. All ones is a parked
 * thread, but also a RwLock for which both readers and writers wait.
 */
enum wait_role role_of_futex_word(uint32_t word, enum wait_role so_far)
{
    enum { MUTEX_CONTENDED = 2, READERS_WAITING = 1 << 30 };

    if (word != MUTEX_CONTENDED && !(word & READERS_WAITING))
        return ROLE_EVENT;
    return so_far != ROLE_NONE ? so_far : word == UINT32_MAX ? ROLE_EVENT : ROLE_LOCK;
}
