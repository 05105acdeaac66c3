/* The input of the fuzzer of chunks: a list of things that a program does to its pool. */
#ifndef FTR_TESTS_SUPPORT_POOL_STEPS_H
#define FTR_TESTS_SUPPORT_POOL_STEPS_H

#include <stdint.h>

enum pool_action {
    ACTION_RECORD,
    ACTION_ROUND,
    ACTION_END_CHUNK,
    ACTION_SCRIBBLE_CHUNK,
    ACTION_SCRIBBLE_STATE,
    ACTION_SCRIBBLE_PROBE,
    ACTION_SCRIBBLE_HEADER,
    POOL_ACTIONS,
};

struct pool_step {
    uint8_t action;
    uint8_t target; /* a thread, chunk or probe */
    uint8_t kind;   /* of a record */
    uint8_t detail; /* of a record; for a scribble, which word */
    uint32_t value;
};

#endif
