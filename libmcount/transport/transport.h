/*
 * The runtime's end of the pool of abi/pool.h: how records and questions reach the recorder.
 *
 * A thread writes its records to a stream, one chunk at a time. The hooks append to that chunk by
 * themselves while ftr_writer allows it. Everything else comes to stream_append: a full chunk, a
 * new thread, a fork, or tracing that has been off. The program can write to the pool, so whatever
 * is read from it is checked before it serves as an index or a size.
 */
#ifndef FTR_LIBMCOUNT_TRANSPORT_TRANSPORT_H
#define FTR_LIBMCOUNT_TRANSPORT_TRANSPORT_H

#include "libmcount/abi/changes.h"
#include "libmcount/abi/counts.h"
#include "libmcount/base/base.h"

#pragma GCC visibility push(hidden)

/* connect.c */
bool connect_to_recorder(void);
/* As text_append. */
char *append_socket_name(char *end);

/* pool_map.c */
struct pool_arrays {
    LAZY_ARRAY(uint32_t) ring_taken;
    LAZY_ARRAY(uint32_t[PROBE_LINKS]) probe_links;
    LAZY_ARRAY(struct probe) probes;
    LAZY_ARRAY(uint32_t) plans;
    LAZY_ARRAY(uint8_t) listeners;
    LAZY_ARRAY(unsigned char[PLAN_BLOCK]) plan_space;
    LAZY_ARRAY(unsigned char[PYTHON_NAME_BLOCK]) python_names;
    LAZY_ARRAY(char[LARGE_CHUNK_SIZE]) large;
    LAZY_ARRAY(char[SMALL_CHUNK_SIZE]) small;
    LAZY_ARRAY(char[LARGE_CHUNK_SIZE]) rings;
    LAZY_ARRAY(uint32_t) row_owners;
    LAZY_ARRAY(uint16_t) probe_columns;
    LAZY_ARRAY(uint64_t[COUNT_COLUMNS]) count_rows;
};
extern struct pool_arrays pool_arrays;
/* Even where these fail, the head may be in runtime.pool. */
bool pool_map_file(int descriptor);
bool pool_map_segment(int segment);

/* pool.c */
enum { POOL_CONGESTED = -1, POOL_EXHAUSTED = -2 };
uint64_t pool_ticks(void);
uint32_t pool_new_id(void);
void pool_count_loss(enum loss_cause cause, uint64_t records);
void note_untraced(enum untraced_cause cause, const char *path);
/* Call it before that memory becomes executable. */
void pool_note_generated(uintptr_t start, size_t size);
/* The index of a chunk, or why there is none. */
int pool_claim(bool large);
/* Of a claimed chunk. It takes the page faults now, so that they do not fall inside calls. */
struct chunk *pool_prepare_chunk(uint32_t index);
void pool_hand_over(uint32_t index);
uint32_t pool_rounds(void);
/* Whether the recorder has since had time to free the chunks of dead threads. */
bool pool_has_been_collected(uint32_t since_round);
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

/* probes.c */
/* Returns 0 and the cause if there is no room. */
uint32_t pool_probe(struct probe probe, enum loss_cause *cause);
bool pool_probes_share_function(uint32_t one, uint32_t other);
/* Its item of the pool's `plans`, as it is now. */
uint32_t pool_plan_word(uint32_t probe);
/* All zero if it has none. The program stays in shared memory: check its bytes as they are read. */
struct plan pool_plan(uint32_t probe, const unsigned char **program);

/* clock.c: both give the recorder's CLOCK_MONOTONIC. */
uint64_t clock_convert(const struct timespec *time);
uint64_t clock_now_ns(void);

/* origin.c */
uint32_t origin_image(void);
/* It names a namespace. 0 if there is no such file. */
uint64_t inode_of(const char *path);
/* A process with this one's files mapped, by an id that means something to the recorder. */
int origin_pid_for_recorder(void);
/* Whether the recorder knows this process by another id. */
bool origin_is_foreign(int pid);
/* Fills in only where this thread's own stack is. */
void origin_find_stack(struct stream_origin *origin);
void origin_describe(struct stream_origin *origin, int tid);

/* compaction.c: fills in the copy's records, and what counts them. False if little would be gained.
 */
bool chunk_compact(const struct chunk *full, const struct stream_origin *origin,
                   struct chunk *copy);

/* ring.c */
/* The entries of the calls that were open at a thread's last fork. */
struct fork_calls {
    struct record *records; /* mapped at its first fork, and kept */
    uint32_t count;
};

struct ring {
    uint32_t count;
    uint32_t oldest;
    uint32_t newest;
    uint32_t before_newest;
    uint32_t sequence; /* of the next chunk */
    uint32_t original; /* the chunk that was last compacted; it is not among `count` */
    bool has_original;
    uint32_t full_since; /* the recorder's round */
    bool is_full;        /* of records that a snapshot wants */
    struct fork_calls inherited;
};

/* Whether a new chunk would cost records that a snapshot has yet to copy. */
bool ring_must_wait(struct ring *ring);
/* The parent may have written over its chunk by the time that the child first runs. In a guard. */
void ring_save_for_child(const struct ring *ring, const struct stream_origin *origin,
                         struct fork_calls *calls);
/* A new chunk, ready for records; null if there is none to be had. */
struct chunk *ring_advance(struct ring *ring, const struct stream_origin *origin, uint32_t turn);

/* stream.c */
/* What has been recorded so far, such as the calibration, goes to the recorder as usual. */
void streams_start_rings(void);
/* `ticks` is 0 for now. `size` bytes of whole records go in front. */
void stream_append(uint64_t ticks, uint32_t tag, uintptr_t value, const struct record *data,
                   size_t size);
/* The same for a hook, whose record may not be wanted. */
void stream_append_or_skip(uint32_t tag, uintptr_t value, const struct record *data, size_t size);
void stream_refresh_name(void);
/* Brackets the life of a child that shares this thread's memory and TLS. */
void stream_share(void);
void stream_unshare(void);
/* Whether the caller is such a child. */
bool thread_is_tls_sharer(void);
/* These two need a guard. The caller's stream, or null without memory. */
struct stream_writer *current_stream(void);
/* 0 while tracing is off. */
uint32_t current_epoch(void);

/* counts.c */
/* Null if there is none, or no memory to map it. */
uint64_t *pool_claim_row(uint32_t stream);
void stream_count_slowly(uint32_t column);

/* The probe itself, unless it is a site's. */
static inline uint32_t pool_hook_probe(uint32_t id)
{
    const struct probe *probe = lazy_item(&pool_arrays.probes, id % MAX_PROBES);

    return (probe && probe->hook ? probe->hook : id) % MAX_PROBES;
}

/* 0 unless its calls are to be counted. */
static inline uint32_t pool_probe_column(uint32_t probe)
{
    const uint16_t *column = runtime.settings.counts_calls
                                 ? lazy_item(&pool_arrays.probe_columns, pool_hook_probe(probe))
                                 : NULL;

    return column ? shared_load(column) % COUNT_COLUMNS : 0;
}

/* Adds 1 to that column of the caller's row, unless tracing is off. */
static inline void stream_count_call(uint32_t column)
{
    if (shared_load(&ftr_filter.counts_epoch) == shared_load(&ftr_process.epoch))
        arch_increment(&ftr_filter.counts[column]);
    else
        stream_count_slowly(column);
}

#pragma GCC visibility pop

#endif
