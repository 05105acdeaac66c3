/*
 * Wraps glibc's locks, and the futex calls that others build theirs on. A stack is found before the
 * lock is taken, so that the lock is held no longer for it.
 */
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <unistd.h>

#include "libmcount/resources/resources.h"

/* What glibc keeps in its locks. The layouts are part of its ABI, as processes can share them. */
enum {
    MUTEX_IS_ROBUST = 16,
    MUTEX_IS_SHARED = 128,
    CONDITION_IS_SHARED = 1,
    RWLOCK_IS_WRITTEN = 2,
    RWLOCK_READER_SHIFT = 3,
    SEMAPHORE_SHARING = 2, /* the index of an int */
};

typedef int lock_function_t(uintptr_t first, uintptr_t second, uintptr_t third, uintptr_t fourth);

/* Whatever is needed of a lock is read first: once it is released, its memory may be freed. */
struct lock_use {
    const struct wrapped_call *call;
    const struct wrapped_function *function; /* not to be read once a call has been made */
    uintptr_t address;
    unsigned detail;
};

static inline unsigned detail_of(enum lock_kind kind, uintptr_t address)
{
    bool is_shared = false;

    if (kind == LOCK_MUTEX)
        is_shared = ((const pthread_mutex_t *)address)->__data.__kind & MUTEX_IS_SHARED;
    else if (kind == LOCK_RWLOCK)
        is_shared = ((const pthread_rwlock_t *)address)->__data.__shared;
    else if (kind == LOCK_CONDITION)
        is_shared = ((const pthread_cond_t *)address)->__data.__wrefs & CONDITION_IS_SHARED;
    else if (kind == LOCK_SEMAPHORE)
        is_shared = ((const int *)address)[SEMAPHORE_SHARING];
    return kind | (is_shared ? LOCK_OF_PROCESSES : 0);
}

static inline int call_code(const struct wrapped_call *call, const void *code)
{
    const uintptr_t *arguments = call->registers;

    return ((lock_function_t *)code)(arguments[0], arguments[1], arguments[2], arguments[3]);
}

static inline uint32_t stack_of(const struct lock_use *use)
{
    return stack_walk(&use->call->frame_pointer, use->function, false);
}

static inline void record(const struct lock_use *use, enum resource_event_kind kind, uint32_t frame,
                          uint64_t value)
{
    record_resource(kind, use->detail, frame, use->address, value);
}

/* A robust mutex is taken even if its holder has died. */
static inline bool is_taken(int result)
{
    return !result || result == EOWNERDEAD;
}

/* The thread's id, or 0. */
static int holder_of(const struct lock_use *use)
{
    int id = use->detail % LOCK_OF_PROCESSES == LOCK_MUTEX
                 ? shared_load(&((const pthread_mutex_t *)use->address)->__data.__owner)
                 : shared_load(&((const pthread_rwlock_t *)use->address)->__data.__cur_writer);

    return id < MAX_PIDS ? id : 0;
}

static bool looks_busy(const struct lock_use *use)
{
    const pthread_mutex_t *mutex = (const void *)use->address;
    unsigned readers;

    if (use->function->detail == LOCK_MUTEX)
        return shared_load(&mutex->__data.__lock) &&
               !(mutex->__data.__kind & PTHREAD_MUTEX_RECURSIVE &&
                 holder_of(use) == SYSCALL(gettid));
    readers = shared_load(&((const pthread_rwlock_t *)use->address)->__data.__readers);
    return readers & RWLOCK_IS_WRITTEN ||
           (readers >> RWLOCK_READER_SHIFT && !(use->function->flags & WRAP_FOR_READING));
}

/* An attempt would accept a bad deadline, and glibc's leaves an unrecoverable mutex locked. */
static inline bool can_attempt(const struct lock_use *use)
{
    return use->function->attempt && !(use->function->flags & WRAP_IS_TIMED) &&
           !(use->function->detail == LOCK_MUTEX &&
             ((const pthread_mutex_t *)use->address)->__data.__kind & MUTEX_IS_ROBUST);
}

static inline enum resource_event_kind acquisition_by(const struct wrapped_function *function)
{
    return function->flags & WRAP_FOR_READING ? LOCK_ACQUIRE_SHARED : LOCK_ACQUIRE;
}

/* The recorder may have left during the attempt, and taken the trampoline with it. */
static bool is_still_there(const struct wrapped_function *function, uint64_t address)
{
    return !ftr_injection.blank_state ||
           (patch_is_trampoline((uintptr_t)function) && function->address == address);
}

static inline int lock_it(const struct lock_use *use)
{
    const struct wrapped_function *function = use->function;
    const uint64_t address = function->address;
    const enum resource_event_kind acquisition = acquisition_by(function);
    const bool attempts = can_attempt(use);
    uint32_t frame = stack_of(use);
    int result =
        attempts ? call_code(use->call, (const char *)(function + 1) + function->attempt) : EBUSY;
    bool waits = false;

    if (!is_taken(result)) {
        if (!is_still_there(function, address))
            return call_code(use->call, (const void *)address);
        waits = attempts ? result == EBUSY : looks_busy(use);
        if (waits)
            record(use, LOCK_WAIT, frame, holder_of(use));
        result = call_code(use->call, function + 1);
    }
    if (is_taken(result) || waits)
        record(use, is_taken(result) ? acquisition : LOCK_GIVE_UP, frame, 0);
    return result;
}

static int try_to_lock(const struct lock_use *use)
{
    const enum resource_event_kind acquisition = acquisition_by(use->function);
    uint32_t frame = stack_of(use);
    int result = call_code(use->call, use->function + 1);

    if (is_taken(result))
        record(use, acquisition, frame, 0);
    return result;
}

/* The kernel makes a thread's clock of its id. 0 if the thread has ended. */
static int id_of_thread(pthread_t thread)
{
    clockid_t clock;

    return thread && NEXT(pthread_getcpuclockid)(thread, &clock) == 0 ? ~(clock >> 3) : 0;
}

static int wait_for(const struct lock_use *use)
{
    const enum lock_kind kind = use->function->detail;
    const uintptr_t mutex = kind == LOCK_CONDITION ? use->call->registers[1] : 0;
    const unsigned mutex_detail = mutex ? detail_of(LOCK_MUTEX, mutex) : 0;
    uint32_t frame = stack_of(use);
    int result;

    if (mutex)
        record_resource(LOCK_RELEASE, mutex_detail, 0, mutex, 0);
    record(use, LOCK_WAIT, frame, kind == LOCK_THREAD ? id_of_thread(use->address) : 0);
    result = call_code(use->call, use->function + 1);
    record(use,
           !is_taken(result)        ? LOCK_GIVE_UP
           : kind == LOCK_SEMAPHORE ? LOCK_ACQUIRE
                                    : LOCK_WOKEN,
           frame, 0);
    if (mutex && result != EPERM && result != ENOTRECOVERABLE)
        record_resource(LOCK_ACQUIRE, mutex_detail, frame, mutex, 0);
    return result;
}

static inline int record_and_call(const struct wrapped_call *call,
                                  const struct wrapped_function *function)
{
    const struct lock_use use = {call, function, call->registers[0],
                                 detail_of(function->detail, call->registers[0])};

    switch (function->role) {
    case WRAP_LOCK:
        return lock_it(&use);
    case WRAP_TRY_LOCK:
        return try_to_lock(&use);
    case WRAP_WAIT:
        return wait_for(&use);
    case WRAP_UNLOCK:
        record(&use, LOCK_RELEASE, function->detail == LOCK_SEMAPHORE ? stack_of(&use) : 0, 0);
        break;
    case WRAP_DESTROY:
        record(&use, LOCK_DESTROY, 0, 0);
        break;
    default:
        record(&use, LOCK_WAKE, stack_of(&use), function->role == WRAP_WAKE_ONE);
    }
    return call_code(call, function + 1);
}

void wrap_lock_function(struct wrapped_call *call, const struct wrapped_function *function)
{
    call->registers[ARCH_RESULT_REGISTER] =
        resources_are_recorded() ? record_and_call(call, function) : call_code(call, function + 1);
}

long watched_futex(long number, void *address, long operation, long count, long other_count,
                   long other_address, long mask)
{
    const int command = operation & FUTEX_CMD_MASK;
    const bool waits = command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET;
    const bool wakes = command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET ||
                       command == FUTEX_WAKE_OP || command == FUTEX_REQUEUE ||
                       command == FUTEX_CMP_REQUEUE;
    const bool is_recorded = (waits || wakes) && resources_are_recorded();
    const unsigned detail = LOCK_FUTEX | (operation & FUTEX_PRIVATE_FLAG ? 0 : LOCK_OF_PROCESSES);
    /* As a return address would, the function's address must lead to a byte inside it. */
    uint32_t frame =
        is_recorded ? stack_walk(__builtin_frame_address(0), (const char *)NEXT(syscall) + 1, false)
                    : 0;
    long result;

    if (is_recorded)
        record_resource(waits ? LOCK_WAIT : LOCK_WAKE, detail, frame, (uintptr_t)address,
                        waits                   ? (uint32_t)count + UINT64_C(1)
                        : (int)count == INT_MAX ? 0
                                                : (unsigned)count);
    result = NEXT(syscall)(number, address, operation, count, other_count, other_address, mask);
    if (is_recorded && waits)
        record_resource(result ? LOCK_GIVE_UP : LOCK_WOKEN, detail, frame, (uintptr_t)address, 0);
    return result;
}
