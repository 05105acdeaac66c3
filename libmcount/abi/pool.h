/*
 * The memory that the runtime shares with the recorder: one pool for the whole process tree.
 *
 * A chunk has one writer at a time, and its state says who may touch it:
 *
 *     FREE -> CLAIMED -> ACTIVE -> FULL -> FREE           a thread's records
 *     FREE -> CLAIMED -> REQUEST -> ANSWERED -> FREE      a question for the recorder
 *
 * The recorder reads an ACTIVE chunk up to `used`, so a record is safe from the moment it is
 * made. The program can write anywhere in the pool: neither side may take a pointer or an
 * unchecked size from it. Both sides come from one build, so nothing here is a stable format.
 */
#ifndef FTR_LIBMCOUNT_ABI_POOL_H
#define FTR_LIBMCOUNT_ABI_POOL_H

/* The kind of a record is the low byte of its tag, and its detail is the rest. */
#define RECORD_DETAIL_SHIFT 8
#define RECORD_SIZE 16
#define CHUNK_NOTICE 4

/* Calls. The value is where the return address is on the stack; the detail is a probe. */
#define RECORD_ENTER 1
#define RECORD_ENTER_TAIL 2 /* reached by a jump: it returns for its caller too */
#define RECORD_EXIT 3
#define RECORD_ENTER_PAIRED 4 /* -finstrument-functions, where the compiler adds the exit */
#define RECORD_EXIT_PAIRED 5  /* the value is only somewhere in the call's frame */
#define RECORD_UNWIND 6       /* the unwinder passed this call; no probe */

/*
 * In the low bits of a paired record's value. A call of an interpreter's has no place on the stack,
 * so it shares the slot of the innermost open call, and its value only says which stack that is.
 */
#define SLOT_SHARED 1
#define EXIT_UNWOUND 2
#define EXIT_UNFINISHED 4
/* Greenlets take turns on one stack, so any but the main one has a number instead, above this. */
#define SLOT_GREENLET 8
#define GREENLET_SHIFT 4
#define MOST_GREENLETS 0x7fffffff

/* Hints about stacks. */
/* longjmp to the stack pointer in the value; the detail is the probe of its target, if it matters
 */
#define RECORD_JUMP 7
#define RECORD_SWITCH 8        /* setcontext to the stack pointer in the value */
#define RECORD_STACK 9         /* makecontext: the low end, and the size in the detail */
#define RECORD_SIGNAL_STACK 10 /* sigaltstack, likewise */
#define RECORD_STACK_UNIT 64

/* The life of a thread. */
#define RECORD_FORK 11        /* the value is the fork id that the child's stream will name */
#define RECORD_EXEC 12        /* about to exec */
#define RECORD_ALIVE 13       /* nothing but the time */
#define RECORD_STALL 14       /* the runtime has held it up for this many ticks */
#define RECORD_LOST 15        /* has dropped this many records */
#define RECORD_THREAD_EXIT 16 /* has left its start function, one way or another */

/* Between these two, calls are the runtime's own. The value is CALIBRATION_CALLS untraced, in
 * ticks. */
#define RECORD_CALIBRATING 17
#define RECORD_CALIBRATED 18
#define CALIBRATION_CALLS 1000
/* A payload of `detail` bytes follows, and then the record that it is for. Unless its value is 0,
 * its time is when the runtime began on the slow part of gathering it. */
#define RECORD_DATA 19
/* Of ftr.h. The first two have a name in their payload; or a mark has a probe, and values. */
#define RECORD_MARK 20
#define RECORD_SPAN 21 /* with a detail of 1, the call that it is in may not be in the trace */
#define RECORD_SPAN_END 22
#define RECORD_OFF 23    /* the whole process records nothing from here on */
#define RECORD_RESUME 24 /* this thread's first since then */
/* An unwinder was at work, so the calls that the next record shows to be over ended now. */
#define RECORD_UNWINDER 25
#define RECORD_PASSED_OVER 26 /* the call that comes next is not one that `every` has chosen */
#define RECORD_GREENLET 27    /* the thread has switched; the value is as for a Python call */

/*
 * In a compacted ring, of the calls that were left out since the record before: how many hooks they
 * had. Just before that, and with no time passing, may come the ticks of the runtime's pauses.
 */
#define RECORD_LEFT_OUT 32
#define LEFT_OUT_HOOKS 0
#define LEFT_OUT_PAUSES 1

/* This kind and all above it are the events of abi/wrapped.h. */
#define RECORD_RESOURCE 64

#ifndef __ASSEMBLER__

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "libmcount/abi/counters.h"

/* Holds the name of the recorder's abstract socket, which hands out the pool. */
#define SESSION_VARIABLE "FTR_SESSION"
/* Under -p, this and a key follow the name. By the key, the recorder knows an orphan. */
#define SESSION_KEY_MARK '.'
#define SESSION_NAME_SIZE 64
/* A process in another network namespace needs a file for the socket, which has that name here. */
#define SOCKET_FOLDER "/tmp/"
#define RUNTIME_NAME "libmcount.so"
#define POOL_MAGIC UINT64_C(0x316c6f6f70727466)

enum {
    /* A thread starts with a small chunk, so that thousands of quiet ones cost little. */
    SMALL_CHUNK_SIZE = 8 << 10,
    SMALL_CHUNKS = 16384,
    LARGE_CHUNK_SIZE = 256 << 10,
    LARGE_CHUNKS = 256,
    CHUNKS = LARGE_CHUNKS + SMALL_CHUNKS, /* the large ones come first */

    MAX_PROBES = 1 << 22,
    LAST_SITE_PROBE = MAX_PROBES / 2, /* the rest are for hooks, as calls are lost without one */
    LAST_FRAME_PROBE = LAST_SITE_PROBE / 4 * 3, /* but for outermost ones */
    NO_CALLER = MAX_PROBES - 1,
    PROBE_LINKS = 4,
    MAX_BINARIES = 1 << 16,
    PYTHON_BINARY = MAX_BINARIES - 1, /* see abi/python.h */
    PYTHON_NAME_SPACE = 16 << 20,
    PYTHON_NAME_BLOCK = 64 << 10, /* no name crosses a multiple of this */
    BINARY_HEAD_SIZE = 1024,
    THREAD_NAME_SIZE = 16,
    REQUEST_DATA_SIZE = SMALL_CHUNK_SIZE - 64,
    MAX_PAYLOAD_SIZE = SMALL_CHUNK_SIZE / 2,
    PART_ALIGNMENT = 8,
    PLAN_SPACE = 16 << 20,
    PLAN_BLOCK = 64 << 10, /* no plan crosses a multiple of this */
    PLAN_ALIGNMENT = 8,
    SIGNAL_COUNT = 65,
    MAX_RING_SPACE = 1 << 18,
    MAX_UNTRACED = 64,
    MAX_PIDS = 1 << 22,
    CALL_COUNTS = 1024,
    GENERATED_RANGES = 256,
    IDLE_SLOTS = 1024,
    POOL_ALIGNMENT = 64 << 10, /* the largest page */
};

/* The recorder's reply on the socket, with a memfd unless the pool is a System V segment. */
struct handshake {
    int32_t segment;
    int32_t pid;     /* the process's, as the recorder sees it */
    uint64_t size;   /* of the pool with its rings */
    uint64_t layout; /* sizeof(struct pool): another means a recorder of another version */
};

enum chunk_state {
    CHUNK_FREE,
    CHUNK_CLAIMED,
    CHUNK_ACTIVE,
    CHUNK_FULL,
    CHUNK_REQUEST,
    CHUNK_ANSWERED,
};

/* Ticks and value are 48 bits each. */
struct record {
    uint32_t ticks_low;
    uint16_t ticks_high;
    uint16_t value_low;
    uint32_t value_high;
    uint32_t tag;
};

/* A stream is what one thread records in one program image. */
struct stream_origin {
    uint32_t id;
    uint32_t image;   /* the address space: new after fork and exec */
    uint32_t program; /* the image that its last exec made */
    uint32_t fork_id; /* of the RECORD_FORK whose open calls it inherits, or 0 */
    int32_t pid;
    int32_t tid;
    uint32_t foreign; /* in another pid namespace, so the ids mean nothing to the recorder */
    int32_t parent_pid;
    uint32_t cpu; /* for a foreign one: it had this CPU at that time, on the recorder's clock */
    uint64_t on_cpu_ns;
    uint64_t stack_low;
    uint64_t stack_high;
    char name[THREAD_NAME_SIZE];
};

struct chunk {
    uint32_t used;   /* bytes, this header included; storing it commits a record */
    uint32_t notice; /* the hooks OR it into `used`: see abi/changes.h */
    uint32_t sequence;
    /* In a ring. */
    uint32_t next;
    uint32_t context; /* how many records at its start only say which calls are open */
    uint64_t opened_ticks;
    uint32_t turn;        /* counts the thread's chunks, and their compacted copies too */
    uint32_t fresh;       /* what `used` was when the thread went on in it */
    uint32_t pin;         /* the recorder has noted a place in it: see abi/ring.h */
    uint16_t settled;     /* how many of its records no further compaction can change */
    uint8_t follows_hint; /* the first record after those must stay */
    uint8_t is_awaited;   /* its thread waits, in its next hook, for a snapshot's copying */
    struct stream_origin origin;
    _Alignas(RECORD_SIZE) struct record records[];
};

enum request_kind {
    REQUEST_HOLD_MAPPED = 1, /* open the files that the process has mapped, while they exist */
    REQUEST_HOLD_PATH,       /* the same for a file that it is about to load */
    REQUEST_IDENTIFY,        /* number the binary that is mapped at `address` */
    REQUEST_PLAN,            /* fill in the plan of the probe that is the data */
    REQUEST_PATCH,           /* a step of abi/patch.h */
    REQUEST_TELL_DELAY,      /* the runtime has just held the process up for the data's ns */
    REQUEST_SOCKET,          /* listen in SOCKET_FOLDER too */
    REQUEST_CALLER,          /* the question of abi/caller.h */
    REQUEST_EDIT,            /* make the running changes of abi/attach.h; the data says if it has */
    REQUEST_STEP,            /* the question of abi/wrapped.h */
    REQUEST_PYTHON_COST,     /* of abi/python.h */
    REQUEST_WATCHED,         /* of abi/capture.h */
};

struct request {
    uint32_t kind;
    int32_t pid;
    uint64_t address;
    int32_t parent_pid;
    uint32_t binary; /* the answer */
    uint32_t program;
    union {
        struct {
            unsigned char head[BINARY_HEAD_SIZE];
            char path[4096]; /* as the loader has it; empty for the program itself */
        };
        unsigned char data[REQUEST_DATA_SIZE]; /* for pool_exchange, both ways */
    };
};

enum action {
    ACTION_TRACE_ON = 1 << 0,
    ACTION_TRACE_OFF = 1 << 1,
    ACTION_FINISH = 1 << 2,
    ACTION_SNAPSHOT = 1 << 3,
    ACTION_TIMED = 1 << 4, /* a snapshot if the call lasts longer than `limit_ticks` */
    /* For the filter in the hooks. */
    ACTION_FILTER = 1 << 5,
    ACTION_NOTRACE = 1 << 6,
    ACTION_HIDE = 1 << 7,
    ACTION_DEPTH = 1 << 8,
    ACTION_EVERY = 1 << 9,
    ACTION_KEEP = 1 << 10,     /* the recorder's filter needs the call, even if it is not shown */
    ACTION_KEEP_ALL = 1 << 11, /* and all inside it, as the rule depends on an argument */
    ACTION_WATCH = 1 << 12,    /* look at the variables of -W */
    ACTION_WANTED = 1 << 15,   /* a ring must keep the call, however short it is */
};

/* Of -D, as the runtime counts them. It leaves greater limits to the recorder. */
enum { MOST_LEVELS = 24, ANY_LEVELS = UINT8_MAX };

struct hook_filter_settings {
    uint8_t is_used;
    uint8_t starts_inside; /* there is no -F */
    uint8_t levels;
    uint8_t counts_levels; /* by -D or a trigger */
};

enum payload_part { PART_NAME = 1, PART_VALUES, PART_COUNTERS, PART_NUMBER };

/* A payload is a list of parts, each padded to PART_ALIGNMENT. */
struct part_header {
    uint16_t part;
    uint16_t size;
    uint32_t missing; /* for PART_VALUES: see abi/capture.h */
};

enum snapshot_cause {
    SNAPSHOT_TRIGGER = 1, /* the detail is a probe */
    SNAPSHOT_SLOW_CALL,   /* likewise */
    SNAPSHOT_SIGNAL,      /* the detail is its number */
    SNAPSHOT_PROGRAM,
    SNAPSHOT_COMMAND,
    SNAPSHOT_COPYING, /* no request: the recorder is at work on the last one */
};

/* What the address in a site's probe is. */
enum site_form {
    SITE_OF_CALL,  /* the return address */
    SITE_OF_JUMP,  /* the hook of the function whose return address a tail call has taken over */
    SITE_OF_HOOK,  /* the return address of a paired hook that is far from its function */
    SITE_OF_FRAME, /* a return address in a stack, whose `hook` is the frame outside or NO_CALLER */
};

/*
 * A probe is a place in a binary that calls a hook. With -pg, `offset` is that place. With
 * -finstrument-functions it is the function, and `distance` is from there to the hook's call.
 *
 * A site has a probe too, so that a record tells where its call came from. That has the caller's
 * binary and offset, and names the hook's probe, whose plan and column it shares. So has a frame of
 * a stack, whose `distance` is 1 if it stands for the wrapped function itself.
 */
struct probe {
    uint32_t offset; /* from the binary's first mapped byte */
    uint16_t binary;
    uint16_t distance;
    uint32_t hook; /* 0 unless it is a site's */
    uint32_t form;
};
enum { PROBE_FAR = UINT16_MAX };

enum loss_cause {
    LOSS_POOL_FULL,    /* --drop */
    LOSS_NO_CHUNK,     /* more live threads than chunks, or no memory to map one */
    LOSS_TABLE_FULL,   /* sites, probes or binaries */
    LOSS_NO_STUB,      /* the system refused executable memory */
    LOSS_BEFORE_START, /* too many calls before the runtime was relocated */
    LOSS_NO_MEMORY,    /* for a table */
    LOSS_CAUSES,
};

enum untraced_cause {
    TRACED,
    /* Of a program that is started. */
    UNTRACED_STATIC,
    UNTRACED_FOREIGN,
    UNTRACED_OTHER_LIBC,
    UNTRACED_PRIVILEGED,
    UNTRACED_NO_RUNTIME,
    UNTRACED_NO_RECORDER,
    UNTRACED_NO_MEMORY,
    UNTRACED_IN_SANDBOX,
    /* Of one whose tracing has ended. */
    UNTRACED_ENTERED_SANDBOX,
    UNTRACED_UNSEEN_FILTER,
    UNTRACED_NO_COUNTER,
    /* Of a library. */
    UNTRACED_OWN_HOOKS,
    /* Of a program's Python code. */
    UNTRACED_PYTHON_BUILD,
    UNTRACED_PYTHON_PROFILER,
    UNTRACED_SUBINTERPRETER,
    UNTRACED_BEING_WRITTEN,
};

/* Where some process has code that the runtime has made. */
struct generated_range {
    uint64_t start;
    uint64_t size;
};

struct untraced {
    uint32_t cause;
    char path[252];
};

/* Written by the recorder. The runtime works from a copy, in which only the filters ever change. */
struct pool_settings {
    uint64_t magic;
    uint64_t network;        /* the cookie of its network namespace */
    uint64_t pid_namespace;  /* its inode */
    int64_t clock_offset_ns; /* of the recorder's time namespace */
    int32_t recorder_pid;
    uint32_t drop;
    uint32_t backlog;     /* with this many large chunks waiting, more memory will not help */
    uint32_t use_counter; /* ticks are the cycle counter, not CLOCK_MONOTONIC */
    uint16_t asks_for_plans;
    uint16_t has_wanted_calls; /* some plan may have ACTION_WANTED */
    uint32_t ring_chunks;      /* that each thread keeps; 0 without --ring */
    uint32_t ring_space;       /* chunks, after the pool */
    struct hook_filter_settings filter;
    uint16_t wake_signal; /* of --signal, if one switches tracing: see abi/changes.h */
    uint16_t has_duration;
    uint8_t counts_calls; /* of muted functions: see abi/counts.h */
    uint8_t records_locks;
    uint8_t traces_python;
    uint8_t signal_actions[SIGNAL_COUNT];
    struct counter_settings counters;
};

struct pool {
    struct pool_settings settings;
    /* A robust futex: it equals recorder_pid until the recorder stops, however it stops. */
    uint32_t recorder_alive;
    uint32_t doorbell;        /* futex that the recorder sleeps on */
    uint32_t recorder_asleep; /* for long enough that a full chunk should ring */
    uint32_t rounds;          /* futex: counts the recorder's rounds over the pool */
    uint32_t waiting;         /* threads asleep on `rounds`, and any that died there */
    uint32_t busy_cpu;        /* on which a chunk was last filled, plus 1; 0 if that is not known */
    uint32_t most_full;       /* large chunks that may wait for the recorder; 0 for all */
    uint32_t starved;         /* a thread wants the chunks of dead threads collected */
    uint32_t last_id;         /* of streams, images and forks */
    uint32_t last_probe;
    uint32_t calibrated;
    uint32_t python_calibrated;
    uint32_t python_names_used;
    uint32_t finish_asked;
    uint32_t snapshot_asked; /* a tag of enum snapshot_cause, until the rings are copied */
    uint32_t changes;        /* see abi/changes.h for these seven, `plans` and `listeners` */
    uint32_t cuts;
    uint32_t filter_changes;
    uint64_t tracing;
    uint64_t off_since_ns;
    uint64_t off_ns;
    int32_t idle[IDLE_SLOTS];
    uint32_t sandboxed;       /* some process is under a seccomp filter */
    uint32_t slow_reads;      /* a tag of enum slow_reads, for the first read that it has slowed */
    uint32_t counter_failure; /* why a thread last could not open one: an error number */
    uint64_t lost[LOSS_CAUSES];
    /* The slowest call that has asked for the coming snapshot: see pool_note_slow_call. */
    uint64_t slow_call;
    uint64_t slow_call_end_ticks;
    /* A ring leaves out calls that are shorter than the first, unless it is 0: see abi/ring.h. */
    uint64_t short_call_ticks;
    uint64_t brief_stall_ticks;
    uint32_t ring_end;        /* no chunk from here on has been taken */
    uint32_t ring_is_watched; /* the next thread to fill a chunk is to ring the doorbell */
    uint32_t ring_is_copied;  /* from just before a snapshot's scan to the end of its copying */
    uint32_t states[CHUNKS];
    uint32_t has_more_untraced;
    struct untraced unmapped; /* a process that could only write to the descriptor */
    struct untraced untraced[MAX_UNTRACED];
    uint32_t generated_count;
    struct generated_range
        generated[GENERATED_RANGES];   /* the latest, so that samples can be told */
    uint64_t call_counts[CALL_COUNTS]; /* for ACTION_EVERY */
    /* The runtime maps only as much of each array below as it needs: see `pool_arrays`. */
    _Alignas(POOL_ALIGNMENT) uint32_t ring_taken[MAX_RING_SPACE];
    uint32_t probe_links[MAX_PROBES][PROBE_LINKS]; /* a search tree, with probe 0 as its root */
    struct probe probes[MAX_PROBES];
    uint32_t plans[MAX_PROBES];
    uint8_t listeners[MAX_PIDS];
    unsigned char plan_space[PLAN_SPACE];
    unsigned char python_names[PYTHON_NAME_SPACE];
    unsigned char large[LARGE_CHUNKS][LARGE_CHUNK_SIZE];
    unsigned char small[SMALL_CHUNKS][SMALL_CHUNK_SIZE];
};

_Static_assert(sizeof(struct record) == RECORD_SIZE, "the hooks write 16 bytes");
_Static_assert(sizeof(struct chunk) % RECORD_SIZE == 0, "records must not straddle cache lines");
_Static_assert(offsetof(struct chunk, notice) == CHUNK_NOTICE, "the hooks read it");
_Static_assert(sizeof(struct request) <= SMALL_CHUNK_SIZE, "a request travels in a small chunk");

static inline void *pool_chunk(struct pool *pool, uint32_t index)
{
    return index < LARGE_CHUNKS ? pool->large[index] : pool->small[index - LARGE_CHUNKS];
}

static inline uint32_t chunk_size(uint32_t index)
{
    return index < LARGE_CHUNKS ? LARGE_CHUNK_SIZE : SMALL_CHUNK_SIZE;
}

static inline uint32_t record_tag(uint32_t kind, uint32_t detail)
{
    return kind | detail << RECORD_DETAIL_SHIFT;
}

static inline struct record record_make(uint64_t ticks, uint64_t value, uint32_t tag)
{
    return (struct record){(uint32_t)ticks, (uint16_t)(ticks >> 32), (uint16_t)value,
                           (uint32_t)(value >> 16), tag};
}

static inline bool record_is_call(uint32_t kind)
{
    return kind >= RECORD_ENTER && kind <= RECORD_EXIT_PAIRED;
}

static inline uint64_t record_value(const struct record *record)
{
    return record->value_low | (uint64_t)record->value_high << 16;
}

/* Signed, and right across the wrap of the stored bits. */
static inline int64_t record_ticks_since(const struct record *record, uint64_t ticks)
{
    uint64_t stored = record->ticks_low | (uint64_t)record->ticks_high << 32;

    return (int64_t)((stored - ticks) << 16) >> 16;
}

#define shared_load(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define shared_store(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)
#define shared_add(place, value) __atomic_add_fetch(place, value, __ATOMIC_SEQ_CST)
#define shared_swap(place, value) __atomic_exchange_n(place, value, __ATOMIC_SEQ_CST)
#define shared_replace(place, old, value) __sync_bool_compare_and_swap(place, old, value)

#endif
#endif
