/* Spends CPU time under stacks of known shapes. The argument names one. */
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define SEEN __attribute__((noinline))
#define UNTRACED __attribute__((noinline, no_instrument_function))

enum { TURNS = 100000, LEVELS = 100, LEVEL_SIZE = 1024, BEYOND_ANY_COPY = 128 << 10 };

static volatile long sink;

/* It has no unwind table, and its frame pointer is its caller's. */
void without_table(long turns);
__asm__(".text\n"
        ".type without_table, @function\n"
        "without_table:\n"
        "    push %rdi\n"
        "1:  dec %rdi\n"
        "    jnz 1b\n"
        "    pop %rdi\n"
        "    ret\n"
        ".size without_table, . - without_table\n");

UNTRACED void spin(void)
{
    for (int i = 0; i < TURNS; i++)
        sink++;
}

UNTRACED void inner(void)
{
    spin();
    sink++;
}

/* The size of its frame is known only as it runs. */
UNTRACED void grows(size_t size)
{
    char room[size];

    memset(room, 1, size);
    __asm__ volatile("" : : "r"(room) : "memory");
    inner();
    sink += room[0];
}

SEEN void plain(void)
{
    grows(LEVEL_SIZE);
    sink++;
}

UNTRACED int compare(const void *left, const void *right)
{
    spin();
    return *(const int *)left - *(const int *)right;
}

SEEN void sorts(void)
{
    int numbers[] = {2, 1};

    qsort(numbers, 2, sizeof *numbers, compare);
    sink += numbers[0];
}

UNTRACED void handler(int number)
{
    spin();
    sink += number;
}

SEEN void signals(void)
{
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
    sink++;
}

SEEN void asks_time(void)
{
    struct timespec now;

    for (int i = 0; i < TURNS / 10; i++)
        clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

SEEN void large(void)
{
    grows(BEYOND_ANY_COPY);
    sink++;
}

UNTRACED void descend(int levels) /* NOLINT(misc-no-recursion) */
{
    char room[LEVEL_SIZE];

    memset(room, levels, sizeof room);
    __asm__ volatile("" : : "r"(room) : "memory");
    if (levels > 1)
        descend(levels - 1);
    else
        spin();
    sink += room[0];
}

SEEN void deep(void)
{
    descend(LEVELS);
    sink++;
}

SEEN void assembly(void)
{
    without_table(TURNS);
    sink++;
}

UNTRACED bool has_time(void)
{
    return clock() < CLOCKS_PER_SEC / 5;
}

SEEN void *in_thread(void *unused)
{
    while (has_time())
        inner();
    return unused;
}

SEEN void threads(void)
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, in_thread, NULL) || pthread_join(thread, NULL))
        abort();
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } shapes[] = {{"plain", plain},         {"sorts", sorts},    {"signals", signals},
                  {"asks_time", asks_time}, {"large", large},    {"deep", deep},
                  {"assembly", assembly},   {"threads", threads}};

    for (size_t i = 0; count > 1 && i < sizeof shapes / sizeof *shapes; i++)
        while (strcmp(words[1], shapes[i].name) == 0 && has_time())
            shapes[i].run();
    return 0;
}
