/*
 * Obeys a command on each line of input, and answers each with a line, so that a test knows where
 * the program is without sleeping. It prints the number of every signal that it gets.
 */
#include "case.h"

#include <signal.h>

#include "find_pool.h"

#define PART(name, member)                                                                         \
    {                                                                                              \
        name, offsetof(struct pool, member), sizeof(((struct pool *)0)->member)                    \
    }

static const struct {
    const char *name;
    size_t offset, size;
} parts[] = {
    {"everything", 0, sizeof(struct pool)},
    {"futexes", offsetof(struct pool, doorbell),
     offsetof(struct pool, last_id) - offsetof(struct pool, doorbell)},
    PART("settings", settings),
    PART("alive", recorder_alive),
    PART("losses", lost),
    PART("states", states),
    PART("links", probe_links),
    PART("probes", probes),
    PART("chunk", small[0]),
    {"records", offsetof(struct pool, small) + sizeof(struct chunk),
     SMALL_CHUNK_SIZE - sizeof(struct chunk)},
};

COUNTED(step)
COUNTED(other_step)

KEEP void work(long (*counted)(long), long times)
{
    call_times(counted, times);
    EFFECT();
}

/* `fill` is a 32-bit word, or negative for the same random bytes every time. */
static UNTRACED void scribble(const char *name, long fill)
{
    uint64_t noise = 1;

    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        char *start;

        if (strcmp(parts[i].name, name) != 0)
            continue;
        start = (char *)find_pool() + parts[i].offset;
        for (size_t done = 0; done < parts[i].size; done += sizeof(uint32_t)) {
            noise = noise * 6364136223846793005 + 1442695040888963407;
            *(uint32_t *)(start + done) = fill < 0 ? noise >> 32 : (uint64_t)fill;
        }
        return;
    }
    abort();
}

static UNTRACED void print_signal(int number)
{
    char line[] = {'0' + number / 10, '0' + number % 10, '\n'};

    CHECK(write(STDOUT_FILENO, line, sizeof line) == sizeof line);
}

static UNTRACED void catch_signal(int number)
{
    struct sigaction action = {.sa_handler = print_signal, .sa_flags = SA_RESTART};

    sigfillset(&action.sa_mask);
    CHECK(sigaction(number, &action, NULL) == 0);
}

int main(void)
{
    char line[64];

    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("%d %d %s\n", getpid(), getppid(), getenv(SESSION_VARIABLE));
    while (fgets(line, sizeof line, stdin)) {
        char *rest = line;
        const char *command = strsep(&rest, " \n");
        long number = rest ? strtol(rest, NULL, 10) : 0;

        if (strcmp(command, "exit") == 0)
            return (int)number;
        if (strcmp(command, "calls") == 0) {
            work(step, number);
        } else if (strcmp(command, "other_calls") == 0) {
            work(other_step, number);
        } else if (strcmp(command, "announced_calls") == 0) {
            puts("started");
            work(step, number);
        } else if (strcmp(command, "catch") == 0) {
            catch_signal((int)number);
        } else if (strcmp(command, "daemon") == 0) {
            CHECK(daemon(1, 1) == 0);
        } else if (strcmp(command, "leave_group") == 0) {
            CHECK(setpgid(0, 0) == 0);
        } else {
            scribble(command, number);
        }
        puts("done");
    }
    return 0;
}
