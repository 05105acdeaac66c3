/* The recorder's side of --counter: names, the trial before the program starts, and the notes. */
#ifndef FTR_CMD_RECORD_COUNTERS_COUNTERS_H
#define FTR_CMD_RECORD_COUNTERS_COUNTERS_H

#include "libmcount/abi/pool.h"
#include "utils/base/bytes.h"
#include "utils/base/error.h"

struct trace_writer;
struct tracker;

enum { COUNTER_NAME_SIZE = 32 };

/* All zero is none. */
struct counter_choice {
    struct counter_settings settings;
    char names[MAX_COUNTERS][COUNTER_NAME_SIZE];
};

/* Adds those of "NAME[:u|:k],...". */
bool counters_choose(struct counter_choice *choice, const char *list, struct error *error);
/* For --help. The caller frees it. */
char *counter_names(void);
/* Fails, with the cause, unless all of them count here at once. */
bool counters_try(struct counter_choice *choice, struct error *error);

/* Of the room in a payload. */
static inline size_t counters_part_size(const struct counter_choice *choice)
{
    size_t count = choice->settings.count;

    return count ? sizeof(struct part_header) + count * sizeof(struct counter_reading) : 0;
}

void counters_write_facts(const struct counter_choice *choice, struct trace_writer *writer);
/* Says why, if some thread could not open its counters. */
void counters_warn(const struct pool *pool);

struct thread_counters {
    bool has_last;
    struct counter_reading last[MAX_COUNTERS];
};

/* Takes a PART_COUNTERS. False if it is malformed. */
bool counters_take(struct thread_counters *counters, struct tracker *tracker, uint64_t ns,
                   struct cursor part);

#endif
