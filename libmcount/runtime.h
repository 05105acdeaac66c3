/*
 * The runtime's insides. It is a guest in someone else's process: it never exits, prints, calls
 * malloc, changes errno, reaches a cancellation point or keeps a descriptor.
 *
 * Whatever the hooks cannot do in one restartable sequence is done with signals blocked, so no
 * code here is ever re-entered by a handler. Code that a hook can reach makes raw system calls
 * and uses general registers only.
 */
#ifndef FTR_LIBMCOUNT_RUNTIME_H
#define FTR_LIBMCOUNT_RUNTIME_H

#include <sys/syscall.h>

#include "arch/hooks.h"
#include "cpu.h"

#define EXPORT __attribute__((visibility("default")))

/* SYSCALL(name, arguments...) */
#define PAD_ARGUMENTS(name, a, b, c, d, e, f, ...)                                                 \
    arch_syscall(name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define SYSCALL(name, ...) PAD_ARGUMENTS(SYS_##name, ##__VA_ARGS__, 0, 0, 0, 0, 0, 0)

#pragma GCC visibility push(hidden)

enum phase {
    /* An ifunc resolver can call a hook before this library is relocated: no libc, no TLS. */
    PHASE_EARLY,
    PHASE_RECORDING,
    PHASE_DETACHED,
};

struct runtime {
    enum phase phase;
    struct pool *pool;
    struct pool_settings settings;
    int connected_pid; /* of the process that fetched the pool, as the recorder sees it */
    uintptr_t initial_stack;
    uintptr_t program_start;
    void *main_thread;   /* its thread pointer */
    const char *path;    /* of this library */
    const char *session; /* the value of SESSION_VARIABLE; null when not run by a recorder */
};
extern struct runtime runtime;

/* guard.c */
struct guard {
    uint64_t signal_mask;
    uint64_t stepping;
};
void signals_block(struct guard *guard);
void signals_restore(const struct guard *guard);
/* One lock for the process's tables. Hold it only with signals blocked. */
void tables_lock(void);
void tables_unlock(void);

/* connect.c */
struct pool *connect_to_recorder(const char *session);

/* pool.c */
enum { POOL_CONGESTED = -1, POOL_EXHAUSTED = -2 };
uint64_t pool_ticks(void);
uint32_t pool_new_id(void);
void pool_count_loss(enum loss_cause cause, uint64_t records);
/* The index of a chunk, or why there is none. */
int pool_claim(bool large);
/* Takes the page faults of a chunk now, so that they do not fall inside calls. */
void pool_prepare_chunk(uint32_t index);
void pool_hand_over(uint32_t index);
uint32_t pool_passes(void);
/* Whether the recorder has since had time to free the chunks of dead threads. */
bool pool_has_been_collected(uint32_t since_passes);
/* Waits for the recorder's next round. Detaches if there is no recorder any more. */
void pool_wait(bool starved);
bool pool_recorder_alive(void);
/* Waits for the answer; 0 means none. */
uint32_t pool_ask(enum request_kind kind, const char *path, uintptr_t address);
uint32_t pool_probe(struct probe probe);

/* stream.c */
void streams_start(void);
void stream_append(uint64_t ticks, uint32_t tag, uintptr_t value);
/* Records a hint, unless this process has made no traced call. */
void stream_mark(uint32_t tag, uintptr_t value);
void stream_mark_stall(uint64_t since_ticks);
void stream_refresh_name(void);
void stream_before_fork(void);
void stream_after_fork(void);
/* Brackets the life of a child that shares this thread's memory and TLS. */
void stream_share(void);
void stream_unshare(void);

/* origin.c */
uint32_t origin_image(void);
/* A process with this one's files mapped, by an id that means something to the recorder. */
int origin_pid_for_recorder(void);
void origin_describe(struct stream_origin *origin, int tid);

/* site.c */
bool sites_exist(void);
/* Brackets the making of sites that sites_exist should not count. */
void sites_count_as_own(bool own);
void sites_resolve_early(void);
uint32_t sites_final_tag(uint32_t early_tag);
/* Brackets a dlclose, after which addresses may mean other functions. */
void sites_before_unload(void);
void sites_after_unload(void);

static inline bool is_stub(uintptr_t address)
{
    return address - (uintptr_t)ftr_stubs < STUB_DISTANCE;
}

static inline struct site *stub_site(uintptr_t stub)
{
    return &ftr_sites[(stub - (uintptr_t)ftr_stubs) / SITE_SIZE];
}

/* module.c */
struct module {
    uintptr_t start;
    uintptr_t end;
    uint32_t binary;
    bool permanent; /* loaded with the program, so never unloaded */
};
void modules_start(void);
/* Needs the lock. */
struct module module_at(uintptr_t address);
void modules_forget_loaded(bool still_unloading);

/* calibrate.c */
void calibrate_hooks(void);

/* early.c */
void early_append(uint32_t tag, uintptr_t value);
void early_flush(void);

/* next.c: the definition that the program would reach without this library. */
void *next_definition(void **cache, const char *name);
#define NEXT(name)                                                                                 \
    ({                                                                                             \
        static void *cache;                                                                        \
        (__typeof__(&(name)))next_definition(&cache, #name);                                       \
    })

/* environment.c */
void environment_start(char **environment);
struct environment_room {
    size_t entries;
    size_t text;
};
/* Whether a new image would lose the runtime, and if so what `environment_extend` needs. */
bool environment_lacks_runtime(char *const *environment, struct environment_room *room);
void environment_extend(char *const *environment, char **entries, char *text);

/* wrap_process.c */
void watch_forks(void);

/* text.c: libc's string functions may be the program's, or not yet relocated. */
size_t text_length(const char *text);
/* What follows `prefix`, or null if the text does not start with it. */
const char *text_after(const char *text, const char *prefix);
/* Returns the new end, where it has put a NUL. */
char *text_append(char *end, const char *text);

#pragma GCC visibility pop

#endif
