/*
 * What a trace says besides its calls. Each entry is a list of numbers and texts. A later release
 * may add fields at the end: a reader skips those it does not know, and reads missing ones as zero
 * or empty. Ids count from 0 in each run. A text is any bytes but NUL, and never null once read.
 */
#ifndef FTR_UTILS_TRACE_ENTRY_H
#define FTR_UTILS_TRACE_ENTRY_H

#include "utils/base/bytes.h"
#include "utils/trace/format.h"

struct run_start {
    uint64_t start_ns; /* CLOCK_MONOTONIC, as all times are */
    uint64_t date_ns;  /* the same moment, since 1970 */
    const char *recorder;
    const char *command;
    const char *host;
    const char *kernel;
    const char *architecture;
    uint64_t cpus;
    const char *clock;
    uint64_t has_switches; /* time off the CPU was recorded */
};

enum run_outcome { RUN_UNKNOWN, RUN_EXITED, RUN_KILLED };

struct run_end {
    uint64_t end_ns;
    uint64_t outcome;
    uint64_t code; /* the exit status or the signal */
};

struct module_entry {
    uint64_t id;
    const char *path;
    const char *build_id;
    uint64_t base; /* the address of its first mapped byte, in its own terms */
    uint64_t is_program;
};

struct function_entry {
    uint64_t id;
    uint64_t module;
    uint64_t address;
    uint64_t size;
    const char *symbol; /* empty in stripped code */
    uint64_t is_local;
    const char *file;
    uint64_t line;       /* 0 if the file comes from the symbol table, or is empty */
    uint64_t kind;       /* enum function_kind */
    const char *aliases; /* its other symbols, one a line */
    uint64_t is_fortran;
};

struct thread_entry {
    uint64_t id;
    uint64_t pid;
    uint64_t tid;
    const char *name;
    uint64_t parent_pid; /* of its nearest traced ancestor, or 0 */
};

struct loss_entry {
    uint64_t records; /* 0 if there is no telling how many */
    const char *cause;
};

/* What tracing adds to each call of one kind of function, in picoseconds. */
struct hook_cost {
    uint64_t kind;
    uint64_t inside_ps;  /* between the call's entry and exit */
    uint64_t outside_ps; /* to its caller */
    uint64_t nested_ps;  /* more for a return that follows another, which is not predicted */
    uint64_t bare_ps;    /* of a call of an empty function with no hooks */
};

/* Anything else that a run has to say. doc/format.md lists the topics. */
struct fact_entry {
    const char *topic;
    const char *name;
    const char *text;
    uint64_t number;
};

struct trait_entry {
    uint64_t function;
    uint64_t trait; /* enum trait */
    uint64_t value;
};

/* Of a packed field. */
struct pattern_entry {
    uint64_t id;
    uint64_t goes_on; /* the pattern with the next id is for the note's next field */
    uint64_t position;
    uint64_t has_number; /* from its first conversion */
    const char *name;
    const char *pattern;
};

/* Of a call that a ring's window inherits: the outermost of its function there. */
struct early_call_entry {
    uint64_t thread;
    uint64_t function;
    uint64_t inherited_ns;
    uint64_t age_ns; /* how long it had lasted by then */
};

/* So many more calls of a muted function, which no block of calls has. */
struct count_entry {
    uint64_t thread;
    uint64_t function;
    uint64_t calls;
};

/*
 * A site is an address that samples have met. Its first entry is for the function that has the
 * code, and each further one for a function that is inlined into the one before. The lines of a
 * call site are the same, with its id and no address.
 */
struct site_entry {
    uint64_t id;
    const char *file;
    uint64_t line; /* 0 if the code is of no line */
    /* An inlined function, and where it is defined. */
    const char *symbol;
    const char *function_file;
    uint64_t function_line;
    uint64_t address;
};

/* A place from which a function is called. A repeated id replaces the entry. */
struct call_site_entry {
    uint64_t id;
    uint64_t function;
    uint64_t number; /* among that function's, from 1, as its calls have it */
    uint64_t is_tail;
    /* The function that has the place. */
    const char *module; /* without its folder */
    const char *symbol;
    uint64_t start;  /* from the module's first byte */
    uint64_t offset; /* of the return address, from there; 0 if that is not known */
};

/* A call in the stack of an allocation or a lock. Ids rise from 1. */
struct stack_entry {
    uint64_t id;
    uint64_t parent; /* a lower id, or 0 */
    uint64_t function;
    uint64_t site; /* 1 more than the id of its call site, or 0 */
};

/* The variable that a lock is in. */
struct variable_entry {
    uint64_t program; /* as struct image_ids has it */
    uint64_t address; /* of the lock */
    const char *symbol;
    uint64_t offset; /* of the lock, in the variable */
    uint64_t size;
};

/* Of the fact that counts a run's dropped snapshots. A later one replaces it. */
#define DROPPED_TOPIC "dropped"

/* Of the fact that marks a stretch of a longer run. A thread's first block may have any number. */
#define EXCERPT_TOPIC "excerpt"

/* Of the fact that marks --profile. Its number is the time between samples, or 0 without any. */
#define PROFILE_TOPIC "profile"
#define PROFILE_WITH_COUNTS "counts" /* its name, if muted functions are counted */
#define PROFILE_OF_SAMPLES "samples" /* its name, if nothing is traced */

/* Of the facts that mark what `ftr control` has changed. Their numbers are times, and never fall.
 */
#define CONTROL_TOPIC "control"
#define CONTROL_ON "on"
#define CONTROL_OFF "off"
#define CONTROL_FILTER "filter" /* its text has the options that hold from then on */

/* Of the facts that say when the wall clock was set. The name is the date, and the number the time.
 */
#define CLOCK_STEP_TOPIC "clock step"

struct clock_step {
    uint64_t time_ns;
    uint64_t date_ns; /* the same moment, since 1970 */
};

union any_entry {
    struct stack_entry stack;
    struct variable_entry variable;
    struct site_entry site;
    struct call_site_entry call_site;
    struct count_entry count;
    struct early_call_entry early_call;
    struct pattern_entry pattern;
    struct fact_entry fact;
    struct trait_entry trait;
    struct hook_cost hook_cost;
    struct run_start run_start;
    struct run_end run_end;
    struct module_entry module;
    struct function_entry function;
    struct thread_entry thread;
    struct loss_entry loss;
};

/* `entry` is the struct that goes with the type. Null texts are written as empty ones. */
void entry_put(bytes_t *out, enum entry_type type, const void *entry);
/* Gives the type, or 0 for one that is unknown. A malformed entry fails the cursor. */
enum entry_type entry_read(struct cursor *cursor, union any_entry *entry);
/* Frees the texts of an entry that was read. */
void entry_free(enum entry_type type, void *entry);

#endif
