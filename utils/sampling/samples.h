/*
 * The samples of one run, by thread, with their frames as functions of the trace. A function or
 * a thread that only samples have seen gets an id after the run's own.
 */
#ifndef FTR_UTILS_SAMPLING_SAMPLES_H
#define FTR_UTILS_SAMPLING_SAMPLES_H

#include "utils/sampling/source_frames.h"
#include "utils/trace/kernel/reader.h"

/* Functions of the run, outermost first. Equal stacks are one object. */
struct sampled_stack {
    struct rb_node node;
    const uint32_t *frames;
    size_t count;
};

enum sample_place { IN_PROGRAM, IN_RUNTIME, IN_GENERATED_CODE };

struct timer_sample {
    uint64_t time_ns;
    const struct sampled_stack
        *stack; /* of the program's frames; null if it is all the runtime's */
    enum sample_place place;
};
typedef ARRAY(struct timer_sample) samples_t;

struct sampled_thread {
    samples_t samples; /* in order */
    /* Of the run's threads that have had its id, as an exec makes a new one. */
    uint32_t first;
    uint32_t last;
};

struct library_samples {
    uint64_t all;
    uint64_t uncounted; /* in calls from code that is not traced */
};

struct run_samples {
    const struct trace *trace;
    const struct run *run;
    bool has_only_samples; /* so all of them are used */
    bool has_python;
    struct map by_tid;
    struct map pids; /* of the run's threads */
    struct rb_tree stacks;
    ARRAY(struct thread_entry) new_threads;
    ARRAY(struct module_entry) new_modules;
    ARRAY(struct function_entry) new_functions;
    ARRAY(uint32_t) by_symbol; /* a function plus 1, by the symbol's index */
    uint32_t *by_address;      /* the run's functions, in two orders */
    uint32_t *by_name;
    ARRAY(struct library_samples) library_samples; /* by function */
    struct source_frames source;
    frame_list_t frames; /* of the sample that is being added */
};

void run_samples_init(struct run_samples *samples, const struct trace *trace, uint32_t run,
                      enum frame_kind finest);
void run_samples_deinit(struct run_samples *samples);
/* Takes the run's events in order, from one reader. */
void run_samples_add(struct run_samples *samples, const struct kernel_event *event);

static inline const struct thread_entry *run_samples_thread(const struct run_samples *samples,
                                                            uint32_t id)
{
    struct id_range known = samples->run->threads;

    return id < known.count ? &samples->trace->threads.items[known.first + id].entry
                            : &samples->new_threads.items[id - known.count];
}

/* Whether a library function's time is notably also that of calls which no hook has seen. */
bool run_samples_exceed_calls(const struct run_samples *samples, uint32_t function);

/* What only samples have seen is FUNCTION_OTHER. */
static inline enum function_kind run_samples_kind(const struct run_samples *samples,
                                                  uint32_t function)
{
    struct id_range known = samples->run->functions;

    return function < known.count ? samples->trace->functions.items[known.first + function].kind
                                  : FUNCTION_OTHER;
}

static inline bool is_traced(enum function_kind kind)
{
    return kind != FUNCTION_OTHER && kind != FUNCTION_LIBRARY;
}

/* Its module counts from the run's first. */
struct function_entry run_samples_function(const struct run_samples *samples, uint32_t function);
/* Finds a function that has hooks, or a clone of it. */
bool run_samples_find_named(const struct run_samples *samples, const char *module,
                            const char *symbol, uint32_t *function);

static inline uint32_t run_samples_function_count(const struct run_samples *samples)
{
    return samples->run->functions.count + samples->new_functions.count;
}

#endif
