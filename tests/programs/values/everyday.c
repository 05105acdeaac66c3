/* Calls with the kinds of values that programs have, and with the ones that they should not. */
#include "../recording/scenario.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#define USE(value) __asm__ volatile("" : : "g"(value))

enum mode { LAX, STRICT };
enum style { BOLD = 1, ITALIC = 2, UNDERLINE = 4 };
struct point {
    int x, y;
};
struct label {
    const char *text;
    char code[4];
    struct point at;
};
struct large {
    long words[20];
};

KEEP int parse(const char *text, size_t len, enum mode mode)
{
    USE(text);
    USE(len);
    USE(mode);
    return 0;
}

KEEP const char *echo(const char *text)
{
    EFFECT();
    return text;
}

KEEP void draw(const struct label *label, enum style style,
               int (*hit)(const char *, size_t, enum mode))
{
    USE(label);
    USE(style);
    USE(hit);
}

KEEP double scale(double factor, int times, float bias)
{
    EFFECT();
    return factor * times + bias;
}

KEEP long sum(int count, ...)
{
    EFFECT();
    return count;
}

KEEP struct large copy(struct large from, struct large *other)
{
    USE(other);
    return from;
}

KEEP long eight(long a, long b, long c, long d, long e, long f, long g, long h)
{
    EFFECT();
    return a + b + c + d + e + f + g + h;
}

KEEP __attribute__((ms_abi)) int windows(int first, int second)
{
    EFFECT();
    return first - second;
}

KEEP void ordinary(void)
{
    struct label label = {"hi", "ab", {1, -2}};
    struct large large = {{1, 2, 3, 4, 5, 6, 7, 8, 9}};

    USE(parse("a,b", 3, STRICT));
    USE(parse(NULL, -1, 7));
    draw(&label, BOLD | UNDERLINE, parse);
    draw(NULL, ITALIC | 64, NULL);
    USE(scale(0.1, 3, 0.1F) > 0);
    USE(scale(INFINITY, -1, 1e30F) > 0);
    USE(sum(2, 10L, 0.5, "more"));
    USE(copy(large, NULL).words[0]);
    USE(eight(1, 2, 3, 4, 5, 6, 7, -8));
    CHECK(windows(5, 3) == 2);
}

KEEP long negated(int number, const char *parity, enum mode mode)
{
    USE(parity);
    USE(mode);
    return -number;
}

KEEP void counts_up(void)
{
    for (int number = 0; number < 20000; number++)
        USE(negated(number, number % 3 ? number % 2 ? "odd" : "even" : NULL, STRICT));
}

KEEP void counts_up_twice(void)
{
    counts_up();
    CHECK(getchar() == '\n');
    counts_up();
}

KEEP void strings(void)
{
    for (char **text = arguments; *text; text++)
        USE(echo(*text));
}

KEEP void bad_pointers(void)
{
    char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *edge = pages + 4096;

    CHECK(mprotect(edge, 4096, PROT_NONE) == 0);
    errno = EDOM;
    USE(echo((char *)0x10000));
    USE(echo((char *)-1));
    edge[-3] = edge[-2] = 'z';
    USE(echo(edge - 3));
    edge[-1] = 'z';
    USE(echo(edge - 3));
    draw((struct label *)0x20000, BOLD, (int (*)(const char *, size_t, enum mode))0x30000);
    draw((struct label *)(edge - 8), BOLD, NULL);
    CHECK(errno == EDOM);
}

static char *flickering;
static int is_over;

static UNTRACED void *flicker(void *unused)
{
    for (int on = 0; !__atomic_load_n(&is_over, __ATOMIC_RELAXED); on = !on)
        mprotect(flickering, 4096, on ? PROT_READ : PROT_NONE);
    return unused;
}

/* A check that a page is there would be out of date by the time it is read. */
KEEP void vanishing_page(void)
{
    pthread_t thread;

    flickering = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pthread_create(&thread, NULL, flicker, NULL) == 0);
    for (int i = 0; i < 20000; i++)
        USE(echo(flickering));
    __atomic_store_n(&is_over, 1, __ATOMIC_RELAXED);
    pthread_join(thread, NULL);
}

KEEP const char *relay(const char *text)
{
    return echo(text + 1);
}

KEEP void tail_call(void)
{
    USE(relay("abc"));
}

KEEP void library_calls(void)
{
    struct timespec moment = {0, 1000};
    int descriptor = open("/dev/null", O_WRONLY | O_CLOEXEC);

    USE(write(descriptor, "one\0two and more", 7));
    USE(lseek(descriptor, 0, SEEK_END));
    USE(nanosleep(&moment, NULL));
    USE(strtod(arguments[0], NULL) > 0);
    USE(strlen(arguments[0]));
    USE(printf("%d\n", descriptor));
}

KEEP void plugin(void)
{
    void *library = dlopen("./libplugin.so", RTLD_NOW);
    int (*area)(struct point) = library ? (int (*)(struct point))dlsym(library, "area") : NULL;

    CHECK(area && area((struct point){3, 4}) == 12 && dlclose(library) == 0);
}
