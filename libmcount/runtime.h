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

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <sys/syscall.h>

#include "arch/contract/patching.h"
#include "arch/contract/values.h"
#include "libmcount/table.h"

#define EXPORT __attribute__((visibility("default")))

#pragma GCC visibility push(hidden)

enum { SYSTEM_CALL_LIMIT = 512 };
/* A bit for each that a seccomp filter may refuse: see sandbox.h. */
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

enum phase {
    /* An ifunc resolver can call a hook before this library is relocated: no libc, no TLS. */
    PHASE_EARLY,
    PHASE_RECORDING,
    PHASE_DETACHED,
};

struct runtime {
    enum phase phase;
    struct pool *pool; /* only its head */
    size_t pool_size;
    struct pool_settings settings;
    bool uses_rings;   /* from the end of its start-up */
    int connected_pid; /* of the process that fetched the pool, as the recorder sees it */
    uintptr_t initial_stack;
    uintptr_t program_start;
    void *main_thread; /* its thread pointer */
    bool has_ended_in_sandbox;
    const struct link_map *last_permanent; /* of the modules that came with the program */
    const char *program;
    const char *path;    /* of this library */
    const char *session; /* the value of SESSION_VARIABLE; null when not run by a recorder */
};
extern struct runtime runtime;
extern const char __ehdr_start[] __attribute__((visibility("hidden"))); /* of this library */

/* table.c: zeroed memory, or null. */
void *map_private(size_t size);

/* guard.c */
struct guard {
    uint64_t signal_mask;
    uint64_t stepping;
    bool has_blocked;
    bool paused_counters;
};
void signals_block(struct guard *guard);
void signals_restore(const struct guard *guard);
/* Waits, though not for long, until other threads have left the guards that they are in. */
void guards_wait(void);
/* The same even if futex is forbidden, for a filter that is not yet in force. */
void guards_wait_by_futex(void);
void guards_forget_other_threads(void);
/* A lock is a word in the gate. Hold one only with signals blocked. */
void lock(uint32_t *word);
void unlock(uint32_t *word);
/* The one for sites and modules. */
void tables_lock(void);
void tables_unlock(void);

/* clock.c: both give the recorder's CLOCK_MONOTONIC. */
struct timespec;
uint64_t clock_convert(const struct timespec *time);
uint64_t clock_now_ns(void);

/* ignored_signals.c */
void ignored_signals_start(void);
/* As a mask. None of them has a handler. */
uint64_t ignored_signals(void);
void signal_may_get_handler(int number);
/* For good: code is coming that can install a handler unseen. */
void ignored_signals_give_up(void);

/* connect.c */
bool connect_to_recorder(const char *session);

/* pool_map.c */
struct pool_tables {
    TABLE(uint32_t) ring_taken;
    TABLE(uint32_t[PROBE_LINKS]) probe_links;
    TABLE(struct probe) probes;
    TABLE(uint32_t) plans;
    TABLE(unsigned char[PLAN_BLOCK]) plan_space;
    TABLE(char[LARGE_CHUNK_SIZE]) large;
    TABLE(char[SMALL_CHUNK_SIZE]) small;
    TABLE(char[LARGE_CHUNK_SIZE]) rings;
};
extern struct pool_tables pool_tables;
/* Even where these fail, the head may be in runtime.pool. */
bool pool_map_file(int descriptor);
bool pool_map_segment(int segment);

/* pool.c */
enum { POOL_CONGESTED = -1, POOL_EXHAUSTED = -2 };
uint64_t pool_ticks(void);
uint32_t pool_new_id(void);
void pool_count_loss(enum loss_cause cause, uint64_t records);
/* The index of a chunk, or why there is none. */
int pool_claim(bool large);
/* Of a claimed chunk. It takes the page faults now, so that they do not fall inside calls. */
struct chunk *pool_prepare_chunk(uint32_t index);
void pool_hand_over(uint32_t index);
uint32_t pool_passes(void);
/* Whether the recorder has since had time to free the chunks of dead threads. */
bool pool_has_been_collected(uint32_t since_passes);
/* Waits for the recorder's next round. Detaches if there is no recorder any more. */
void pool_wait(bool starved);
bool pool_recorder_alive(void);
/* Waits for the answer; 0 means none. */
uint32_t pool_ask(enum request_kind kind, const char *path, uintptr_t address);
/* Sends at most REQUEST_DATA_SIZE bytes, which the answer replaces. False if there is none. */
bool pool_exchange(enum request_kind kind, void *data, size_t size);
/* After work that a parent may have waited for, which is then not charged to that either. */
void pool_tell_delay(uint64_t since_ns);
void pool_ring_doorbell(void);
/* Returns 0 and the cause if there is no room. */
uint32_t pool_probe(struct probe probe, enum loss_cause *cause);
/* Its item of `plans`, for which the recorder may have to be asked. */
uint32_t pool_plan_word(uint32_t probe);
/* All zero if it has none. The program's bytes stay in shared memory: check them as they are read.
 */
struct plan pool_plan(uint32_t probe, const unsigned char **program);

/* action.c */
struct hooked_call {
    uint32_t tag;
    bool is_entry;
    uintptr_t *slot; /* for RECORD_EXIT_PAIRED, only somewhere in the frame */
    const struct arch_registers *registers; /* of no use for the paired kinds */
    uintptr_t hook_return;                  /* at an entry */
    struct plan plan;
    const unsigned char *program;
};

struct payload {
    struct record *records;
    unsigned char *next;
    unsigned char *end;
    uint64_t start_ticks;
};

struct payload payload_start(struct record *records, size_t count);
/* Room for a part's bytes, or null. */
void *payload_add(struct payload *payload, enum payload_part part, size_t size);
void payload_record(struct payload *payload, uint32_t tag, uintptr_t value);

/* deadline.c */
void deadline_start(const struct hooked_call *call);
void deadline_check(const struct hooked_call *call);

/* control.c */
void control_start(void);
/* The gate's pass, or 0 while tracing is off. Call it with signals blocked. */
uint32_t control_pass(void);
void control_switch(bool on);
void control_finish(void);
/* The hooks do nothing from now on. */
void control_detach(void);
void control_snapshot(enum snapshot_cause cause, uint32_t detail);

/* mute.c */
void mute_hook_call(uintptr_t hook_return);

/* ring.c */
struct ring_place {
    const struct chunk *chunk; /* null for none */
    uint32_t stream;
    uint32_t sequence;
    uint32_t used;
};

struct ring {
    uint32_t count;
    uint32_t oldest;
    uint32_t newest;
    uint32_t full_since;         /* the recorder's round */
    bool is_full;                /* of records that a snapshot wants */
    struct ring_place inherited; /* where its parent was at the fork */
};

/* Whether a new chunk would cost records that a snapshot has yet to copy. */
bool ring_must_wait(struct ring *ring);
struct ring_place ring_place(const struct ring *ring);
/* A new chunk, ready for records; null if there is none to be had. */
struct chunk *ring_advance(struct ring *ring, const struct stream_origin *origin,
                           uint32_t sequence);

/* stream.c */
/* What has been recorded so far, such as the calibration, goes to the recorder as usual. */
void streams_start_rings(void);
/* `ticks` is 0 for now. `size` bytes of whole records go in front. */
void stream_append(uint64_t ticks, uint32_t tag, uintptr_t value, const struct record *data,
                   size_t size);
/* A clock that stands still while the runtime holds this thread up. */
uint64_t stream_own_ticks(void);
/* Records a hint, unless this process has made no traced call. */
void stream_mark(uint32_t tag, uintptr_t value);
void stream_mark_stall(uint64_t since_ticks);
void stream_refresh_name(void);
void stream_before_fork(void);
void stream_after_fork(void);
/* Brackets the life of a child that shares this thread's memory and TLS. */
void stream_share(void);
void stream_unshare(void);
bool stream_is_guest(void);

/* origin.c */
uint32_t origin_image(void);
/* A process with this one's files mapped, by an id that means something to the recorder. */
int origin_pid_for_recorder(void);
void origin_describe(struct stream_origin *origin, int tid);

/* stubs.c. Sites are numbered from 1 as they are made. */
/* These two need the lock, and take the numbers in order. */
bool stubs_make_room(uint32_t number);
bool stubs_write_up_to(uint32_t number);
struct site *site_numbered(uint32_t number);
/* Whether it lies within one block. */
bool stubs_own_mapping(uintptr_t start, uintptr_t end);
/* As the loader would answer, were the blocks after the first its modules. */
typedef int module_visitor_t(struct dl_phdr_info *module, size_t size, void *context);
bool stubs_find_object(void *address, struct dl_find_object *found);
int stubs_show_blocks(module_visitor_t *visit, void *context);

/* site.c */
bool sites_exist(void);
/* Brackets the making of sites that sites_exist should not count. */
void sites_count_as_own(bool own);
void sites_resolve_early(void);
/* Catches up with what the recorder has muted. Call it with signals blocked. */
void sites_follow_muting(void);
/* For a program that goes on after the recording. Likewise. */
void sites_mute_all(void);
/* 0 if the site could not be given a probe. */
uint32_t sites_final_tag(uint32_t early_tag);
/* Brackets a dlclose, after which addresses may mean other functions. */
void sites_before_unload(void);
void sites_after_unload(void);

uintptr_t site_hook_return(const struct site *site);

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
/* The same for an address that may be garbage: zero unless it is permanent or has been seen. */
struct module module_known_at(uintptr_t address);
/* As _dl_find_object, but safe in a hook. Needs the lock. */
struct dl_find_object;
bool module_find(uintptr_t address, struct dl_find_object *found);
void modules_forget_loaded(bool still_unloading);

/* caller.c: whether a call must keep its return address, and so go unrecorded. Needs the lock. */
bool caller_reads_return_address(uintptr_t caller, uint32_t probe);

/* calibrate.c */
void calibrate_hooks(void);

/* early.c */
void early_append(uint32_t tag, uintptr_t value);
void early_count_loss(void);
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
const char *environment_value(char *const *environment, const char *prefix);
/* False if it is for another recorder, which the program has started. */
bool environment_is_ours(char *const *environment);
enum child_kind { CHILD_AS_GIVEN, CHILD_WITH_RUNTIME, CHILD_WITHOUT_RUNTIME };
/* The bytes that environment_adapt needs, or 0 if it is right as it is. */
size_t environment_room(char *const *environment, enum child_kind kind);
char **environment_adapt(char *const *environment, enum child_kind kind, void *room);

/* child.c */
struct program {
    int folder;
    const char *path;    /* empty if `folder` is the file itself */
    bool is_searched;    /* in PATH */
    const void *actions; /* of posix_spawn, which may change the folder first; or null */
};
enum child_kind child_judge(struct program program, char *const *environment);
void note_untraced(enum untraced_cause cause, const char *path);

/* wrap_exec.c */
int exec_path(const char *path, char *const arguments[], char *const environment[]);
int exec_at(int folder, const char *path, char *const arguments[], char *const environment[],
            int flags);

/* wrap_process.c */
void watch_forks(void);

/* text.c: libc's string functions may be the program's, or not yet relocated. */
void copy_bytes(void *to, const void *from, size_t size);
size_t text_length(const char *text);
/* What follows `prefix`, or null if the text does not start with it. */
const char *text_after(const char *text, const char *prefix);
bool text_contains(const char *text, const char *part);
/* Returns the new end, where it has put a NUL. */
char *text_append(char *end, const char *text);

#pragma GCC visibility pop

#endif
