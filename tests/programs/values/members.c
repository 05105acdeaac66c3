/* Members that specs reach by a path. Only hidden.c defines struct hidden. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define KEPT __attribute__((noinline))

enum kind { GET, SET, SORT };

typedef struct command {
    char padding[5000];
    const char *fullname;
    enum kind kind;
    int (*run)(int);
} command_t;

struct point {
    int x;
    double y;
};

struct word {
    size_t length;
    char text[];
};

typedef const struct client {
    int id;
    unsigned flag : 1;
    int level : 5;
    const command_t *const cmd;
    union {
        struct {
            short low;
            short high;
        };
        const char *either;
    };
    struct point at;
    char name[8];
    struct word *words[2];
    void *data;
    struct hidden *hidden;
    struct nowhere *nowhere;
    char far[70000];
    long last;
} * client_t;

struct large {
    long numbers[20];
    const char *label;
};

struct hidden *hidden_object(void);
volatile long sink;

KEPT int twice(int number)
{
    return 2 * number;
}

KEPT const command_t *call(client_t c, int flags)
{
    __asm__ volatile("" : : "r"(c), "r"(flags) : "memory");
    return flags ? NULL : c->cmd;
}

KEPT void by_value(struct point small, struct large large)
{
    __asm__ volatile("" : : "r"(&small), "r"(&large) : "memory");
}

KEPT int scale(int count, double factor, float bias)
{
    sink = twice(count);
    return count * factor + bias;
}

KEPT int read_x(const struct point *point)
{
    return point->x;
}

static struct client *client_with(const command_t *command)
{
    struct word *word = malloc(sizeof *word + sizeof "key");
    struct client model = {7,
                           1,
                           -3,
                           command,
                           .low = 1,
                           .high = 2,
                           .at = {4, 0.5},
                           .name = {'e', 'i', 'g', 'h', 't', 'e', 'e', 'n'},
                           .words = {NULL, word},
                           .data = word->text,
                           .hidden = hidden_object(),
                           .last = 99};

    memcpy(word->text, "key", sizeof "key");
    return memcpy(malloc(sizeof model), &model, sizeof model);
}

int main(int count, char **arguments)
{
    static const command_t commands[] = {{"", "get", GET, twice}, {"", "sort", SORT, NULL}};
    void *gone = mmap(NULL, 1 << 16, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    static client_t clients[5];

    clients[0] = client_with(commands);
    clients[1] = client_with(commands + 1);
    clients[2] = client_with(NULL);
    clients[3] = client_with(gone);
    for (int round = count > 1 ? (int)strtol(arguments[1], NULL, 10) : 1; round; round--)
        for (int i = 0; i < 5; i++)
            sink = (long)call(clients[i], i == 4);
    by_value((struct point){1, 2.5}, (struct large){{[19] = 19}, "large"});
    for (int i = 0; i < 4; i++)
        sink = scale(i + (int)(sink & 0), i / 2.0, 0.1f * (float)(i + (sink & 0)));
    sink = read_x(&(struct point){count, count});
    return puts("done") < 0;
}
