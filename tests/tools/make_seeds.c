/* Writes the inputs that a fuzzer starts from: make_seeds FUZZER FOLDER */
#include <stdio.h>

#include "tests/support/bare_trace.h"
#include "tests/support/memory_trace.h"
#include "tests/support/plain_pool.h"
#include "tests/support/pool_steps.h"

static bool save(const char *folder, size_t number, const void *data, size_t size)
{
    AUTO_FREE char *path = format_text("%s/seed-%zu", folder, number);
    FILE *file = fopen(path, "we");
    bool written = file && fwrite(data, 1, size, file) == size;

    if (file && fclose(file) == 0 && written)
        return true;
    perror(path);
    return false;
}

static bool save_traces(const char *folder)
{
    bytes_t file = sample_trace(), bare = trace_to_bare(&file);
    bool saved = save(folder, 0, file.items, file.count) && save(folder, 1, bare.items, bare.count);

    array_free(&file);
    array_free(&bare);
    return saved;
}

/* For each kind of record and each action, a run with that in a call and in a coroutine. */
static bool save_steps(const char *folder)
{
    const uint32_t own = plain_stack_top(0) - 64, other = 0x8000;
    bool saved = true;

    for (uint8_t kind = 1; saved && kind <= RECORD_THREAD_EXIT; kind++) {
        const struct pool_step steps[] = {
            {ACTION_RECORD, 0, RECORD_ENTER, 1, own},
            {ACTION_RECORD, 0, RECORD_ENTER, 2, own - 64},
            {ACTION_RECORD, 0, kind, 2, own - 64},
            {ACTION_RECORD, 0, RECORD_STACK, 255, other - 4096},
            {ACTION_RECORD, 0, RECORD_ENTER, 3, other},
            {ACTION_RECORD, 0, RECORD_SWITCH, 0, own - 80},
            {ACTION_ROUND, 0, 0, 0, 0},
            {ACTION_RECORD, 1, RECORD_ENTER_PAIRED, 4, other - 64},
            {kind % POOL_ACTIONS, 1, 0, 4, 5},
            {ACTION_RECORD, 1, kind, 3, other},
            {ACTION_RECORD, 0, RECORD_EXIT, 1, own},
        };

        saved = save(folder, kind, steps, sizeof steps);
    }
    return saved;
}

static bool save_values(const char *folder)
{
    static const char *const values[] = {"total, Self_Max,call", "+all,none", "+elapsed,addr,task",
                                         " 18446744073709551615 ", "it's \xc3\xa9\x1b\xff"};
    bool saved = true;

    for (size_t i = 0; saved && i < COUNT_OF(values); i++)
        saved = save(folder, i, values[i], strlen(values[i]));
    return saved;
}

int main(int argc, char **argv)
{
    if (argc == 3 && same_text(argv[1], "trace"))
        return !save_traces(argv[2]);
    if (argc == 3 && same_text(argv[1], "chunks"))
        return !save_steps(argv[2]);
    if (argc == 3 && same_text(argv[1], "options"))
        return !save_values(argv[2]);
    fputs("Usage: make_seeds trace|chunks|options FOLDER\n", stderr);
    return 2;
}
