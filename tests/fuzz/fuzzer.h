/* What libFuzzer calls, and how a fuzzer tells it of a broken promise. */
#ifndef FTR_TESTS_FUZZ_FUZZER_H
#define FTR_TESTS_FUZZ_FUZZER_H

#undef NDEBUG
#include <assert.h>
#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
