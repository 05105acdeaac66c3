/* The allocators and lock functions that are wrapped by name, and what their arguments are. */
#include "cmd/record/resources/request.h"

struct known_function {
    const char *name;
    struct wrapped_function wrapped;
};

#define ALLOCATES(size_in, ...)                                                                    \
    {                                                                                              \
        .role = WRAP_ALLOCATE, .size = (size_in), __VA_ARGS__                                      \
    }
#define FREES                                                                                      \
    {                                                                                              \
        .role = WRAP_FREE, .block = 1                                                              \
    }

/* With any of `prefixes`. */
static const struct known_function allocators[] = {
    {"malloc", ALLOCATES(1)},
    {"calloc", ALLOCATES(2, .count = 1)},
    {"realloc", ALLOCATES(2, .block = 1)},
    {"reallocarray", ALLOCATES(3, .count = 2, .block = 1)},
    {"memalign", ALLOCATES(2)},
    {"aligned_alloc", ALLOCATES(2)},
    {"posix_memalign", ALLOCATES(3, .flags = WRAP_STORES_RESULT)},
    {"valloc", ALLOCATES(1)},
    {"pvalloc", ALLOCATES(1)},
    {"free", FREES},
    {"cfree", FREES},
    {"free_sized", FREES},
    {"free_aligned_sized", FREES},
    /* jemalloc */
    {"mallocx", ALLOCATES(1)},
    {"rallocx", ALLOCATES(2, .block = 1)},
    {"dallocx", FREES},
    {"sdallocx", FREES},
    {0},
};

static const char *const prefixes[] = {"", "je_", "_rjem_", "tc_", "mi_"};

/* With "mi_". Its strdup is its own, and others would not be seen to allocate. */
static const struct known_function mimalloc_functions[] = {
    {"zalloc", ALLOCATES(1)},
    {"malloc_small", ALLOCATES(1)},
    {"malloc_aligned", ALLOCATES(1)},
    {"zalloc_aligned", ALLOCATES(1)},
    {"realloc_aligned", ALLOCATES(2, .block = 1)},
    {"new", ALLOCATES(1)},
    {"new_aligned", ALLOCATES(1)},
    {"heap_malloc", ALLOCATES(2)},
    {"heap_zalloc", ALLOCATES(2)},
    {"heap_calloc", ALLOCATES(3, .count = 2)},
    {"heap_realloc", ALLOCATES(3, .block = 2)},
    {"heap_malloc_aligned", ALLOCATES(2)},
    {"heap_strdup", ALLOCATES(0, .flags = WRAP_RETURNS_TEXT)},
    {"heap_strndup", ALLOCATES(0, .flags = WRAP_RETURNS_TEXT)},
    {"free_size", FREES},
    {"free_aligned", FREES},
    {"free_size_aligned", FREES},
    {0},
};

/* What a Rust program's allocator is called by. Later compilers mangle these. */
static const struct known_function rust_functions[] = {
    {"__rust_alloc", ALLOCATES(1)},
    {"__rust_alloc_zeroed", ALLOCATES(1)},
    {"__rust_realloc", ALLOCATES(4, .block = 1)},
    {"__rust_dealloc", FREES},
    {0},
};

#define USES(kind, how, ...)                                                                       \
    {                                                                                              \
        .role = (how), .detail = (kind), __VA_ARGS__                                               \
    }
#define TIMED_READ (WRAP_FOR_READING | WRAP_IS_TIMED)

/* C11's and C++'s are made of these. */
static const struct known_function lock_functions[] = {
    {"pthread_mutex_lock", USES(LOCK_MUTEX, WRAP_LOCK)},
    {"pthread_mutex_timedlock", USES(LOCK_MUTEX, WRAP_LOCK, .flags = WRAP_IS_TIMED)},
    {"pthread_mutex_clocklock", USES(LOCK_MUTEX, WRAP_LOCK, .flags = WRAP_IS_TIMED)},
    {"pthread_mutex_trylock", USES(LOCK_MUTEX, WRAP_TRY_LOCK)},
    {"pthread_mutex_unlock", USES(LOCK_MUTEX, WRAP_UNLOCK)},
    {"pthread_mutex_destroy", USES(LOCK_MUTEX, WRAP_DESTROY)},
    {"pthread_rwlock_rdlock", USES(LOCK_RWLOCK, WRAP_LOCK, .flags = WRAP_FOR_READING)},
    {"pthread_rwlock_timedrdlock", USES(LOCK_RWLOCK, WRAP_LOCK, .flags = TIMED_READ)},
    {"pthread_rwlock_clockrdlock", USES(LOCK_RWLOCK, WRAP_LOCK, .flags = TIMED_READ)},
    {"pthread_rwlock_tryrdlock", USES(LOCK_RWLOCK, WRAP_TRY_LOCK, .flags = WRAP_FOR_READING)},
    {"pthread_rwlock_wrlock", USES(LOCK_RWLOCK, WRAP_LOCK)},
    {"pthread_rwlock_timedwrlock", USES(LOCK_RWLOCK, WRAP_LOCK, .flags = WRAP_IS_TIMED)},
    {"pthread_rwlock_clockwrlock", USES(LOCK_RWLOCK, WRAP_LOCK, .flags = WRAP_IS_TIMED)},
    {"pthread_rwlock_trywrlock", USES(LOCK_RWLOCK, WRAP_TRY_LOCK)},
    {"pthread_rwlock_unlock", USES(LOCK_RWLOCK, WRAP_UNLOCK)},
    {"pthread_cond_wait", USES(LOCK_CONDITION, WRAP_WAIT)},
    {"pthread_cond_timedwait", USES(LOCK_CONDITION, WRAP_WAIT)},
    {"pthread_cond_clockwait", USES(LOCK_CONDITION, WRAP_WAIT)},
    {"pthread_cond_signal", USES(LOCK_CONDITION, WRAP_WAKE_ONE)},
    {"pthread_cond_broadcast", USES(LOCK_CONDITION, WRAP_WAKE_ALL)},
    {"pthread_cond_destroy", USES(LOCK_CONDITION, WRAP_DESTROY)},
    {"sem_wait", USES(LOCK_SEMAPHORE, WRAP_WAIT)},
    {"sem_timedwait", USES(LOCK_SEMAPHORE, WRAP_WAIT)},
    {"sem_clockwait", USES(LOCK_SEMAPHORE, WRAP_WAIT)},
    {"sem_trywait", USES(LOCK_SEMAPHORE, WRAP_TRY_LOCK)},
    {"sem_post", USES(LOCK_SEMAPHORE, WRAP_UNLOCK)},
    {"pthread_join", USES(LOCK_THREAD, WRAP_WAIT)},
    {"pthread_timedjoin_np", USES(LOCK_THREAD, WRAP_WAIT)},
    {"pthread_clockjoin_np", USES(LOCK_THREAD, WRAP_WAIT)},
    {0},
};

static bool find_in(const struct known_function *table, const char *name,
                    struct wrapped_function *wrapped)
{
    while (table->name && !same_text(table->name, name))
        table++;
    *wrapped = table->wrapped;
    return table->name;
}

/* The forms that the standard lets a program replace. Others may not take or give memory at all. */
static bool describe_operator(const struct numbered_binary *binary, const char *name,
                              struct wrapped_function *wrapped)
{
    static const char *const standard_libraries[] = {"libstdc++.so", "libc++.so", "libc++abi.so",
                                                     NULL};
    static const char *const news[] = {"_Znwm", "_Znam", NULL};
    static const char *const deletes[] = {"_ZdlPv", "_ZdaPv", NULL};
    static const char *const extras[] = {"St11align_val_t", "RKSt9nothrow_t"};
    bool is_delete = starts_with_any(name, deletes);

    /* Theirs only go on to free. Their `new` is needed for the size, which it may round up. */
    if (is_delete ? starts_with_any(basename(binary->module.path), standard_libraries)
                  : !starts_with_any(name, news))
        return false;
    name += strlen(is_delete ? *deletes : *news);
    name += is_delete && *name == 'm';
    for (size_t i = 0; i < COUNT_OF(extras); i++)
        name += starts_with(name, extras[i]) ? strlen(extras[i]) : 0;
    *wrapped = is_delete ? (struct wrapped_function)FREES : (struct wrapped_function)ALLOCATES(1);
    return !*name;
}

static bool describe_allocator(const struct numbered_binary *binary, const char *name,
                               struct wrapped_function *wrapped)
{
    if (starts_with(name, "_Z"))
        return describe_operator(binary, name, wrapped);
    if (starts_with(name, "__rust_") || (starts_with(name, "_RNvC") && strstr(name, "7___rustc")))
        return find_in(rust_functions, strstr(name, "__rust_") ?: "", wrapped);
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(name, prefixes[i]) &&
            find_in(allocators, name + strlen(prefixes[i]), wrapped))
            return true;
    return starts_with(name, "mi_") && find_in(mimalloc_functions, name + strlen("mi_"), wrapped);
}

/* glibc's older versions of a function take other structures, and go on to the current one. */
static bool is_current_in_libc(const struct numbered_binary *binary, const struct symbol *symbol)
{
    struct dynamic_symbol found;

    return starts_with(basename(binary->module.path), "libc.so") &&
           linkage_find(&binary->linkage, &(struct dynamic_symbol){symbol->name, .version = ""},
                        &found) &&
           found.address == symbol->address;
}

static bool describe(void *context, struct numbered_binary *binary, const struct symbol *symbol,
                     struct wrapped_function *wrapped)
{
    struct resource_request *request = context;

    if (request->locks &&
        (starts_with(symbol->name, "pthread_") || starts_with(symbol->name, "sem_")))
        return find_in(lock_functions, symbol->name, wrapped) && is_current_in_libc(binary, symbol);
    /* A static function may have such a name, and do anything. */
    return request->heap && (describe_own_allocator(request, binary, symbol, wrapped) ||
                             (!symbol->local && describe_allocator(binary, symbol->name, wrapped)));
}

struct wrap_chooser chooser_for(struct resource_request *request)
{
    return (struct wrap_chooser){wants_resources(request) ? describe : NULL, request};
}
