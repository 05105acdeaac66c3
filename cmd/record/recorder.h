/*
 * The owner of the recorder's parts. It builds them, lowest first, and hands each the parts that it
 * uses: in a part's struct, those are the members before the first blank line, and the rest start
 * as zero. No part includes this file, or reaches a part through another.
 *
 * It knows nothing of how the target was started, or of how its end is awaited.
 */
#ifndef FTR_CMD_RECORD_RECORDER_H
#define FTR_CMD_RECORD_RECORDER_H

#include <sys/utsname.h>

#include "cmd/record/controller.h"
#include "cmd/record/inject/injector.h"
#include "cmd/record/options.h"
#include "cmd/record/output/record_filter.h"
#include "cmd/record/ring/snapshots.h"
#include "cmd/record/target/target.h"
#include "cmd/record/unwind/context_finder.h"

struct recorder {
    struct record_options *options;
    struct session *session;
    struct destination *destination;
    struct run_start start;
    struct utsname system;
    uint64_t stopped_ns; /* if a limit has ended the recording before the program */

    struct trace_writer writer;
    struct timebase timebase;
    struct workers workers;
    struct losses losses;
    struct binaries binaries;
    struct probes probes;
    struct patcher patcher;
    struct values values;
    struct resources resources;
    struct step_finder steps;
    struct rule_table rules;
    struct plans plans;
    struct muting muting;
    struct switches switches;
    struct record_filter filter;
    struct series series;
    struct feed feed;
    struct injector injector;
    struct streams streams;
    struct context_finder context;
    struct kernel_recorder kernel;
    struct pool_source chunks;
    struct ring_source rings;
    struct mute_sampler sampler;
    struct disk_work disk;
    struct retention retention;
    struct snapshots snapshots;
    struct drain drain;
    struct controller controller;
};

/* What the session must tell the runtime, for these options. */
struct pool_settings recorder_settings(const struct record_options *options);
/* A ring may leave out the calls that are shorter: see ring/short_calls.h. */
uint64_t recorder_compacts_under_ns(const struct record_options *options);

/* Before the target runs. `program` is its path, or null. Null after saying why it is of no use. */
struct recorder *recorder_create(struct record_options *options, struct session *session,
                                 struct destination *destination, const char *program);
/* Opens the trace, once the target runs and before it has been given the pool. */
void recorder_start(struct recorder *recorder, const struct target_program *target);
/* The draining thread: until drain_stop, or a limit. */
void recorder_run(struct recorder *recorder);
/* Closes the trace. Without an end, the run reads as cut short. */
void recorder_finish(struct recorder *recorder, const struct run_end *end);
/* Tells the user how it went (summary.c). False if the trace could not be written. */
bool recorder_summarise(const struct recorder *recorder, const struct target_program *target,
                        const struct run_end *end);
/* For the caller to free. Null if the trace is not kept. */
char *recorder_trace_path(const struct recorder *recorder);
void recorder_destroy(struct recorder *recorder);

#endif
