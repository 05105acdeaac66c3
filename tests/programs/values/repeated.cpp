// Makes the same calls many times with changing values, and prints each as ftr should show it.
#include "case.h"

#include <csignal>
#include <cstring>
#include <string>
#include <string_view>
#include <sys/mman.h>
#include <sys/time.h>

#define USE(value) ({ __asm__ volatile("" : : "g"(value) : "memory"); })

enum { PAGE = 4096, MOST_SHOWN = 64 };
enum colour { RED, GREEN, A_COLOUR_WHOSE_NAME_IS_TOO_LONG_FOR_ANY_CACHE_TO_KEEP };

struct item {
    const char *name;
    int count;
    unsigned low : 3;
    int high : 7;
};

struct block {
    long a, b, c, d, e, f, g;
    bool last;
};

struct words {
    const char *of[8];
};

static UNTRACED void ignore(const void *)
{
}

// All that this is given may be read, so the compiler must have stored it.
static void (*volatile unseen)(const void *) = ignore;

extern "C" {
KEEP long numbers(int a, long b, short c, unsigned d, long e, long f, long g, int h)
{
    USE(a), USE(b), USE(c), USE(d), USE(e), USE(f), USE(g), USE(h);
    return b + 1;
}

KEEP double reals(double a, float b, int c)
{
    USE(c);
    return a + b;
}

KEEP colour scalars(colour a, bool b, char c)
{
    USE(b), USE(c);
    return a;
}

KEEP const item *object(const item *a, int b)
{
    unseen(a), USE(b);
    return a;
}

KEEP void blocks(const block *a, const block *b)
{
    unseen(a), unseen(b), USE(0);
}

KEEP void text(const char *a, std::string_view b, const std::string &c)
{
    unseen(a), unseen(b.data()), USE(b.size()), unseen(&c), USE(0);
}

KEEP void many(const words *a, const words *b, const words *c, const words *d)
{
    unseen(a), unseen(b), unseen(c), unseen(d), USE(0);
}

KEEP int callback(void (*a)(const block *, const block *), int b)
{
    USE(a);
    return b;
}

KEEP int jumps(int a)
{
    return callback(a % 2 ? blocks : nullptr, a);
}

KEEP int in_handler(const char *a, int b)
{
    USE(a);
    return b;
}
}

static UNTRACED void on_alarm(int number)
{
    USE(in_handler("tick", number));
}

static UNTRACED std::string shown(const char *text)
{
    if (!text)
        return "NULL";
    return '"' + std::string(text).substr(0, MOST_SHOWN) +
           (strlen(text) > MOST_SHOWN ? "\"..." : "\"");
}

static UNTRACED void call_with_scalars(int i)
{
    static const char *const colours[] = {"RED", "GREEN",
                                          "A_COLOUR_WHOSE_NAME_IS_TOO_LONG_FOR_ANY_CACHE_TO_KEEP"};
    const char *colour_name = colours[i % 3], *function = i % 2 ? "&blocks" : "NULL";

    printf("numbers(a=%d, b=%ld, c=%d, d=%u, e=5, f=6, g=%d, h=%d) = %ld;\n", -i, 3L * i, i % 99,
           -i, i, -i, numbers(-i, 3L * i, i % 99, -i, 5, 6, i, -i));
    printf("reals(a=%g, b=0.5, c=%d) = %g;\n", i / 4.0, i, reals(i / 4.0, 0.5F, i));
    USE(scalars(colour(i % 3), i % 2, 'a' + i % 26));
    printf("scalars(a=%s, b=%s, c='%c') = %s;\n", colour_name, i % 2 ? "true" : "false",
           'a' + i % 26, colour_name);
    printf("jumps(a=%d) = %d;\ncallback(a=%s, b=%d) = %d;\n", i, i, function, i, jumps(i));
}

static UNTRACED void call_with_objects(int i, const char *name)
{
    const item made = {name, i, i % 8U, i % 64 - 32};
    const block first = {i, 2, 3, 4, 5, 6, 7, i % 2 == 1};
    const char *last = i % 2 ? "true" : "false";
    char expected[2 * PAGE] = "NULL";

    if (i % 3)
        sprintf(expected, "ADDRESS {name=%s, count=%d, low=%d, high=%d}", shown(name).c_str(), i,
                made.low, made.high);
    USE(object(i % 3 ? &made : nullptr, i));
    printf("object(a=%s, b=%d) = %s;\n", expected, i, expected);
    sprintf(expected, "ADDRESS {a=%d, b=2, c=3, d=4, e=5, f=6, g=7, last=%s}", i, last);
    blocks(&first, i % 5 ? &first : nullptr);
    printf("blocks(a=%s, b=%s);\n", expected, i % 5 ? expected : "NULL");
}

// More steps than the header of a payload has bits for.
static UNTRACED void call_with_many(int i)
{
    words all[4];

    printf("many(");
    for (int word = 0; word < 32; word++) {
        all[word / 8].of[word % 8] = word == i % 33 ? nullptr : "w";
        if (word % 8 == 0)
            printf("%s%c=ADDRESS {of={", word ? ", " : "", 'a' + word / 8);
        printf("%s%s", shown(all[word / 8].of[word % 8]).c_str(), word % 8 == 7 ? "}}" : ", ");
    }
    printf(");\n");
    many(all, all + 1, all + 2, all + 3);
}

// repeated ROUNDS
int main(int, char **argv)
{
    const itimerval often = {{0, 100}, {0, 100}};
    char *page = static_cast<char *>(
        mmap(nullptr, 2L * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));

    CHECK(mprotect(page + PAGE, PAGE, PROT_NONE) == 0);
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &often, nullptr);
    for (int i = 0; i < strtol(argv[1], nullptr, 10); i++) {
        const size_t length = i % 71;
        // Some end on the last byte that can be read.
        char *letters = page + PAGE - 1 - length - i % 101;
        const char *name = i % 7 ? letters : nullptr;

        memset(letters, 'a' + i % 26, length);
        letters[length] = '\0';
        call_with_scalars(i);
        call_with_objects(i, name);
        call_with_many(i);
        text(name, letters, letters);
        printf("text(a=%s, b=%s, c=%s);\n", shown(name).c_str(), shown(letters).c_str(),
               shown(letters).c_str());
    }
    signal(SIGALRM, SIG_IGN);
}
