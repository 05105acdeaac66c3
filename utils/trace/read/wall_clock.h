/*
 * Converts between a run's times and dates. The wall clock keeps pace with CLOCK_MONOTONIC, also
 * while NTP slews it, so the run's start relates the two. That holds until the wall clock is set or
 * the machine sleeps, which the recorder notes as a *clock step*.
 */
#ifndef FTR_UTILS_TRACE_READ_WALL_CLOCK_H
#define FTR_UTILS_TRACE_READ_WALL_CLOCK_H

#include "utils/trace/read/trace.h"

/* Ignores a fact that is no clock step, or is malformed. */
void run_add_clock_step(struct run *run, const struct fact_entry *fact);
/* 0 if the run does not say. */
uint64_t run_date_ns(const struct run *run, uint64_t time_ns);
/* Fails unless every run says when it was. */
bool check_dates(const struct trace *trace, struct error *error);
/* Turns a range of BOUND_WALL into one of BOUND_DATE, on the day on which it meets the trace. */
bool trace_settle_range(struct trace *trace, struct error *error);

#endif
