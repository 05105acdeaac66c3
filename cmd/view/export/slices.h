/*
 * A trace as timeline viewers see it: nested slices, instants and counters on threads. Slices have
 * their real times, so time that is charged to no call is a slice of its own, "ftr:stall".
 */
#ifndef FTR_CMD_VIEW_EXPORT_SLICES_H
#define FTR_CMD_VIEW_EXPORT_SLICES_H

#include "cmd/view/export/export.h"
#include "utils/trace/kernel/event.h"

/* Ids count from 0. The text is printable. */
struct slice_name {
    uint32_t id;
    const char *text;
    const char *category; /* null for the program's own functions */
};

struct slice_thread {
    uint32_t index;
    uint32_t run;
    uint32_t pid;
    uint32_t tid;
    const char *name; /* only while it is being started */
    bool is_idle;     /* no thread, but what a CPU does while it has none */
    uint32_t idle_cpu;
    uint32_t side; /* from 1 for a further track of the thread, which has its own name */
    void *state;   /* the writer's */
};

typedef ARRAY(uint64_t) flows_t;

/* A flow leads from the start of one slice to the end of another, which has the same id. */
struct linked_slice {
    const char *name;
    struct cursor values;
    uint64_t start_ns;
    uint64_t end_ns;
    bool is_target;
    flows_t flows;
};

/* Values are lists of fields, each with a name. A thread may be started again after its end. */
struct slice_writer {
    void (*start_thread)(void *self, struct slice_thread *thread, uint64_t time_ns);
    void (*end_thread)(void *self, struct slice_thread *thread);
    void (*begin)(void *self, struct slice_thread *thread, uint64_t time_ns,
                  const struct slice_name *name, struct cursor values);
    void (*end)(void *self, struct slice_thread *thread, uint64_t time_ns, struct cursor values);
    void (*instant)(void *self, struct slice_thread *thread, uint64_t time_ns, const char *name,
                    struct cursor values);
    void (*count)(void *self, struct slice_thread *thread, uint64_t time_ns, uint32_t counter,
                  const char *name, uint64_t value);
    /* Null where the format has no CPUs. A thread's tid is 0 for none. */
    void (*switch_cpu)(void *self, uint32_t cpu, uint64_t time_ns, const struct kernel_thread *last,
                       enum kernel_event_kind why, const struct kernel_thread *next);
    void (*wake)(void *self, const struct kernel_event *event, uint64_t time_ns);
    /* Null where a thread has only one track. */
    void (*put_linked)(void *self, struct slice_thread *thread, const struct linked_slice *slice);
};

enum { MOST_SLICE_COUNTERS = 64 };

void write_slices(struct export_job *job, const struct slice_writer *writer, void *self);

/* Its later parts. Each run's times are moved by its shift. */
void write_kernel_slices(const struct export_job *job, const struct slice_writer *writer,
                         void *self, const uint64_t *shifts_ns);
void write_lock_slices(struct export_job *job, const struct slice_writer *writer, void *self,
                       const uint64_t *shifts_ns);

struct slice_thread slice_thread_of(const struct trace *trace, uint32_t index);

/* Its text says no more than its number does. */
bool is_plain_number(const struct field *field);

#endif
