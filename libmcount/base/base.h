/*
 * What all of the runtime stands on. The runtime runs in someone else's process: it never exits,
 * prints, calls malloc, changes errno, reaches a cancellation point or keeps a descriptor.
 *
 * Whatever the hooks cannot do in one restartable sequence is done in a guard, with signals
 * blocked, so no code here is ever re-entered by a handler. Code that a hook can reach makes raw
 * system calls and uses general registers only.
 *
 * A folder calls only those before it: base, transport, counters, patch, sites, values, control,
 * hooks, python, resources, wrap, attach. Three things lead back up on purpose: a guard's observer,
 * the handler of a thread's exit, and ftr_record, which like a hook goes on to hooks/slow_path.c
 * when it cannot append.
 */
#ifndef FTR_LIBMCOUNT_BASE_BASE_H
#define FTR_LIBMCOUNT_BASE_BASE_H

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <signal.h>
#include <sys/syscall.h>

#include "arch/contract/patching.h"
#include "arch/contract/values.h"
#include "libmcount/abi/attach.h"
#include "libmcount/base/lazy_array.h"

#define EXPORT __attribute__((visibility("default")))

/* Of a variable that keeps its value when the recorder leaves: see abi/attach.h. */
#define KEPT __attribute__((section(".ftr_kept")))

#pragma GCC visibility push(hidden)

enum { SYSTEM_CALL_LIMIT = 512 };
/* A bit for each that a seccomp filter may refuse: see wrap/sandbox.c. */
extern uint64_t forbidden_calls[];

static inline bool has_system_call(const uint64_t *calls, unsigned number)
{
    return shared_load(&calls[number / 64]) >> number % 64 & 1;
}

/* SYSCALL(name, arguments...) fails with -EPERM in place of a call that is forbidden. */
#define SYSCALL(name, ...) PADDED_SYSCALL(SYS_##name, ##__VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define PADDED_SYSCALL(number, a, b, c, d, e, f, ...)                                              \
    ({                                                                                             \
        _Static_assert((number) < SYSTEM_CALL_LIMIT, "it has a bit");                              \
        __asm__(".pushsection ftr_system_calls, \"a\"; .2byte %c0; .popsection" : : "i"(number));  \
        has_system_call(forbidden_calls, number)                                                   \
            ? -EPERM                                                                               \
            : arch_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e),          \
                           (long)(f));                                                             \
    })

#include "libmcount/abi/system.h"

static inline long make_call(long number, const long *arguments)
{
    return arch_syscall(number, arguments[0], arguments[1], arguments[2], arguments[3],
                        arguments[4], arguments[5]);
}

enum phase {
    /* An ifunc resolver can call a hook before this library is relocated: no libc, no TLS. */
    PHASE_EARLY,
    PHASE_RECORDING,
    PHASE_DETACHED,
};

enum peeking { PEEK_UNDECIDED, PEEK_ALLOWED, PEEK_FORBIDDEN };

struct runtime {
    enum phase phase;
    struct pool *pool; /* only its head */
    size_t pool_size;
    struct pool_settings settings;
    bool is_copy;          /* the recorder has written it here, and the loader does not know it */
    bool is_wiped_on_fork; /* ftr_process is, so a child's hooks find a new epoch */
    bool has_python;       /* whose calls are traced */
    bool uses_rings;       /* from the end of its start-up */
    int connected_pid;     /* of the process that fetched the pool, as the recorder sees it */
    uint32_t first_image;  /* which a forked child keeps */
    uintptr_t initial_stack;
    uintptr_t program_start;
    void *main_thread; /* its thread pointer */
    bool has_ended_in_sandbox;
    enum peeking peeking;
    const struct link_map *last_permanent; /* of the modules that came with the program */
    const char *program;
    const char *path;    /* of this library */
    const char *session; /* the value of SESSION_VARIABLE; null when not run by a recorder */
};
extern struct runtime runtime;
extern struct injection ftr_injection;
extern const char __ehdr_start[] __attribute__((visibility("hidden"))); /* of this library */

static inline bool is_helper(void)
{
    return (uintptr_t)__builtin_thread_pointer() == ftr_injection.helper_pointer;
}

/* The hooks do nothing from now on. */
static inline void runtime_detach(void)
{
    runtime.phase = PHASE_DETACHED;
    ftr_is_off = true;
    shared_store(&ftr_gate, GATE_OFF);
    shared_store(&ftr_process.epoch, EPOCH_UNSET);
}

/* guard.c */
struct guard {
    uint64_t signal_mask;
    uint64_t stepping;
    bool has_blocked;
    bool has_paused; /* the observer, which its end must resume */
};
/* The counters set this, to leave out what the runtime causes. It runs with signals blocked. */
extern struct guard_observer {
    bool (*pause)(void);
    void (*resume)(void);
} guard_observer;
extern uint32_t open_guards;
void signals_block(struct guard *guard);
void signals_restore(const struct guard *guard);
/* Waits, though not for long, until other threads have left the guards that they are in. */
void guards_wait(void);
/* The same even if futex is forbidden, for a filter that is not yet in force. */
void guards_wait_by_futex(void);
void guards_forget_other_threads(void);
/* False unless the kernel wipes ftr_process at a fork. Else every record must take a guard. */
bool guards_watch_forks(void);
void lock(uint32_t *word);
void unlock(uint32_t *const *held);
/* For a tenth of a millisecond or so. */
void sleep_briefly(void);

/* Each of these runs the statement after it. Hold a lock of ftr_process only inside a guard. */
#define with_guard()                                                                               \
    for (struct guard guard __attribute__((cleanup(signals_restore))),                             \
         *once = (signals_block(&guard), (void *)1);                                               \
         once; once = NULL)
#define with_lock(name)                                                                            \
    for (uint32_t * held __attribute__((cleanup(unlock))) = &ftr_process.name##_lock,              \
                         *once_held = (lock(held), (void *)1);                                     \
         once_held; once_held = NULL)
#define with_tables_locked()                                                                       \
    with_guard()                                                                                   \
        with_lock(tables)

/* own_mappings.c: until the first is called, the others do nothing. */
bool own_mappings_start(void);
void own_mapping_add(uintptr_t start, size_t size, bool is_inherited);
/* The mapping around that address is about to be unmapped, or must stay for good. */
void own_mapping_forget(uintptr_t address);
void own_mappings_unmap_all(void);

/* ignored_signals.c */
/* SIG_ERR if the kernel does not tell. */
sighandler_t signal_handler(int number);
/* Whether the profiling of -pg was running when the recorder came. */
bool is_profiled_by_libc(void);
void ignored_signals_start(void);
/* As a mask. None of them has a handler. */
uint64_t ignored_signals(void);
/* Asks the kernel, and notes it if so. */
bool signal_find_if_ignored(int number);
void signal_may_get_handler(int number);
/* For good: code is coming that can install a handler unseen. */
void ignored_signals_give_up(void);

/* known_pages.c: which pages can be read without the kernel. See values/values.h. */
/* The bytes must lie in one page, and be at least one. False unless that page is known. */
bool pages_read(void *to, uintptr_t address, size_t size);
/* Take it before asking the kernel about a page, and give it back with the answer. */
uint64_t pages_generation(void);
void pages_learn(uintptr_t address, uint64_t generation);
/* Brackets whatever may take a page away. They nest, and a process starts inside one. */
void pages_suspend(void);
void pages_resume(void);
/* Suspends for good. */
void pages_give_up(enum slow_reads cause, uint32_t binary);
/* In a forked child. Another thread's change of the mappings will never be over there. */
void pages_forget_other_threads(void);
/* A tag of the cause and the binary, or 0. */
uint32_t pages_why_given_up(void);
/* For the runtime's own mappings, at which a dangling pointer can come to point too. */
void pages_unmap(uintptr_t start, size_t size);
/* Gives the size, or a negative error number. */
long read_through_kernel(void *to, uintptr_t address, size_t size);
/* A seccomp filter is about to be installed, or may be. */
void forbid_peeking(void);

/* excluded_pages.c: a file can shrink under its mapping, so such pages are never known. */
/* Call these two while suspended: after the range has been mapped, and before it is unmapped. */
void pages_exclude(uintptr_t start, size_t size);
bool pages_include(uintptr_t start, size_t size); /* whether any was excluded */
bool pages_are_excluded(uintptr_t address);

/* symbols.c: reads the dynamic symbols of loaded modules, without the loader's help. */
/* The value of an entry of its dynamic section, or 0. */
uintptr_t dynamic_number(const struct link_map *map, int64_t tag);
const void *dynamic_address(const struct link_map *map, int64_t tag);
/* The default version of a symbol that it defines, or null. */
const ElfW(Sym) * find_symbol(const struct link_map *map, const char *name);
const ElfW(Sym) * find_function(const struct link_map *map, const char *name);
/* One more than the last symbol's index, if it has a GNU hash table. */
uint32_t symbol_count(const struct link_map *map);
const struct link_map *own_module(void);
bool is_libc(const struct link_map *map);
/* Whether it came with the program, and so is never unloaded. */
bool is_permanent(const struct link_map *map);
/* The first of those that defines it and that a wrapper stands in front of. */
const struct link_map *next_definer(const char *name);

/* A word in which the loader puts a symbol's address for a module's code. */
struct address_slot {
    uintptr_t *place; /* null after the last */
    const char *name;
    size_t next;
};
struct address_slot address_slot_from(const struct link_map *map, size_t index);
#define for_each_address_slot(slot, map)                                                           \
    for (struct address_slot slot = address_slot_from(map, 0); (slot).place;                       \
         (slot) = address_slot_from(map, (slot).next))

/* Keeps a symbol's value before it is changed. It needs the lock, and fails without memory. */
bool symbol_keep_original(const ElfW(Sym) * symbol);
bool symbol_has_original(const ElfW(Sym) * symbol);
/* What the symbol meant before it was changed, if it was. */
void *original_function(const struct link_map *map, const ElfW(Sym) * symbol);
/* The definition that the program would reach without this library. */
void *next_definition(void **cache, const char *name);
#define NEXT(name)                                                                                 \
    ({                                                                                             \
        static void *cache;                                                                        \
        (__typeof__(&(name)))next_definition(&cache, #name);                                       \
    })

/* text.c: libc's string functions may be the program's, or not yet relocated. */
void copy_bytes(void *to, const void *from, size_t size);
bool text_equals(const char *text, const char *other);
bool text_contains(const char *text, const char *part);
/* Returns the new end, where it has put a NUL. */
char *text_append(char *end, const char *text);

/* FNV-1a. */
#define HASH_START UINT64_C(0xcbf29ce484222325)
static inline uint64_t hash_byte(uint64_t hash, unsigned char byte)
{
    return (hash ^ byte) * UINT64_C(0x100000001b3);
}

#pragma GCC visibility pop

#endif
