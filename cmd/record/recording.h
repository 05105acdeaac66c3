/*
 * One run: it gets a target, gives it a recorder, and awaits the end. The target is launched
 * (launched.c) or attached to (attached.c), and the steps that both take are here.
 */
#ifndef FTR_CMD_RECORD_RECORDING_H
#define FTR_CMD_RECORD_RECORDING_H

#include <pthread.h>
#include <semaphore.h>

#include "cmd/record/options.h"
#include "cmd/record/transport/session.h"

struct run_result {
    int status; /* for ftr to exit with */
    uint64_t calls;
    bool has_trace; /* with an end */
    bool interrupted;
    bool sched_refused;
    bool lacks_output; /* despite `keeps_output` */
};

/* Prints its own errors. */
struct run_result record_run(struct record_options *options, struct destination *destination);

struct recording {
    struct record_options *options;
    struct destination *destination;
    struct target_program target;
    struct session session;
    struct recorder *recorder;
    struct run_result result;
    pid_t own_pid;
    pthread_t drainer;
    sem_t drained; /* the draining has ended, or will never go on */
    uint32_t lacks_memory;
};

void record_launched(struct recording *recording);
void record_attached(struct recording *recording);

/* Makes the session and the recorder, or says why not. */
bool recording_open(struct recording *recording);
void recording_close(struct recording *recording);
/* Opens the trace and starts the draining thread. */
bool recording_start(struct recording *recording, struct error *error);
/* After drain_stop, waits for the draining thread. It exits if that has run out of memory. */
void recording_await_drainer(struct recording *recording);
/* Closes the trace and gives the summary. False if the trace could not be written. */
bool recording_finish(struct recording *recording, struct run_end end);
/*
 * Memory has run out on some thread, which may hold any lock, so nothing more can be written. This
 * returns only on the main thread; another one wakes that by SIGCHLD.
 */
void recording_give_up(struct recording *recording, bool releases_target);

#endif
