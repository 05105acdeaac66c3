/*
 * Callers whose stores an optimiser may leave out, as their callees do not read them. The program
 * prints each call as the source has it, without the addresses. Run it without arguments.
 */
#include <stdio.h>
#include <stdlib.h>

#define CALLEE static __attribute__((noinline))
#define CALLER __attribute__((noinline, used))
#define SAY(...) (printf(__VA_ARGS__), putchar('\n'))
#define PAIR "(p={used=%d, other=%d})"

struct pair {
    int used, other;
};
struct bits {
    unsigned used : 4, other : 4;
};
struct table {
    int before, items[4], after;
};
struct wide {
    long first, middle[4], last;
};

static volatile int sink;
static const void *volatile kept;
struct pair global, fixed = {7, 8};

#define GETTER(name)                                                                               \
    CALLEE int name(struct pair *p)                                                                \
    {                                                                                              \
        return p->used * 1000 + __LINE__;                                                          \
    }

GETTER(of_local)
GETTER(of_cleared)
GETTER(of_filled)
GETTER(of_global)
GETTER(of_global_in_loop)
GETTER(of_freed)
GETTER(of_element)
GETTER(of_either)
GETTER(of_relayed)
GETTER(of_reset)
GETTER(of_relayed_global)
GETTER(whole_fixed)

__attribute__((noinline)) int of_external(struct pair *p)
{
    return p->used * 1000;
}

CALLEE int of_printer(struct pair *p)
{
    int used = p->used;

    return getchar() + used;
}

CALLEE int of_unread(struct pair *p)
{
    return p == &global;
}

CALLEE void of_overwritten(struct pair *p)
{
    p->other = p->used;
}

CALLEE int relay(struct pair *p)
{
    return of_relayed(p) + 1;
}

CALLEE int relay_global(struct pair *p)
{
    return of_relayed_global(p) + 1;
}

CALLEE void reset(struct pair *p)
{
    p->other = 0;
}

CALLEE int of_bits(struct bits *p)
{
    return p->used;
}

CALLEE int of_table(struct table *p)
{
    return p->items[sink & 3];
}

CALLEE long of_wide(struct wide *p)
{
    return p->first + p->last;
}

CALLEE int of_text(const char *text)
{
    return text[0] * 1000;
}

CALLEE struct pair *of_returned(struct pair *p)
{
    sink = p->used;
    return p;
}

CALLEE int of_seventh(long a, long b, long c, long d, long e, long f, struct pair *p)
{
    return (int)(a + b + c + d + e + f) + p->used;
}

CALLEE int of_assigned(int n, int other)
{
    n = 42;
    sink = n;
    return other;
}

CALLEE int of_shifted(int unused, int a, int b)
{
    (void)unused;
    sink = a;
    return b * 1000;
}

CALLEE int whole_read(struct pair *p)
{
    return p->used * p->other;
}

CALLEE int whole_passed_on(struct pair *p)
{
    return (int)fwrite(p, sizeof *p, sink == -1, stderr) + 1;
}

CALLEE int whole_literal(const char *text)
{
    return text[1];
}

CALLEE int whole_scanned(const char *text)
{
    int sum = 0;

    while (*text)
        sum = sum * 3 + *text++;
    return sum;
}

static void fill(struct pair *p)
{
    *p = (struct pair){1, 2};
}

CALLER void locals(int n)
{
    void (*volatile unseen)(struct pair *) = fill;
    struct pair a = {n, n + 100}, b = {n, n + 101}, c = {n, n + 102}, d = {n, n + 103};
    struct pair e = {n, n + 104}, f = {n, n + 105}, g = {n, n + 106}, h = {n, n + 107};
    struct pair i = {n, n + 108}, j = {n, n + 109}, cleared = {0}, filled;

    sink = of_local(&a), SAY("of_local" PAIR, n, n + 100);
    sink = of_external(&b), SAY("of_external" PAIR, n, n + 101);
    sink = of_printer(&c), SAY("of_printer" PAIR, n, n + 102);
    sink = of_unread(&d), SAY("of_unread" PAIR, n, n + 103);
    of_overwritten(&e), sink = e.other, SAY("of_overwritten" PAIR, n, n + 104);
    sink = relay(&f), SAY("of_relayed" PAIR, n, n + 105);
    sink = of_either(n & 1 ? &g : &h), SAY("of_either" PAIR, n, n + 107 - (n & 1));
    sink = of_returned(&i)->used;
    SAY("of_returned" PAIR " = {used=%d, other=%d}", n, n + 108, n, n + 108);
    sink = of_seventh(n, n, n, n, n, n, &j);
    SAY("of_seventh(a=%d, b=%d, c=%d, d=%d, e=%d, f=%d, p={used=%d, other=%d})", n, n, n, n, n, n,
        n, n + 109);
    cleared.other = n + 110;
    sink = of_cleared(&cleared), SAY("of_cleared" PAIR, 0, n + 110);
    unseen(&filled);
    filled.other = n + 111;
    sink = of_filled(&filled), SAY("of_filled" PAIR, 1, n + 111);
}

CALLER void shapes(int n)
{
    struct bits bits = {n, n + 5};
    struct table table = {n + 1, {n + 2, n + 3, n + 4, n + 5}, n + 6};
    struct wide wide = {0};
    struct pair pairs[3] = {{n, 200}, {n, 201}, {n, 202}};
    char text[] = "a text that is longer than a word";

    sink = of_bits(&bits), SAY("of_bits" PAIR, n, n + 5);
    sink = of_table(&table);
    SAY("of_table(p={before=%d, items={%d, %d, %d, %d}, after=%d})", n + 1, n + 2, n + 3, n + 4,
        n + 5, n + 6);
    wide.middle[2] = n;
    sink = (int)of_wide(&wide), SAY("of_wide(p={first=0, middle={0, 0, %d, 0}, last=0})", n);
    for (int i = 0; i < n; i++)
        sink = of_element(&pairs[i % 3]), SAY("of_element" PAIR, n, 200 + i);
    text[0] = (char)('a' + n);
    sink = of_text(text), SAY("of_text(text=\"%c text that is longer than a word\")", 'a' + n);
    sink = of_assigned(n, n + 1), SAY("of_assigned(n=%d, other=%d)", n, n + 1);
    sink = of_shifted(n + 70, n, n + 1), SAY("of_shifted(unused=%d, a=%d, b=%d)", n + 70, n, n + 1);
}

CALLER void lasting(int n, struct pair *owned)
{
    global = (struct pair){n, n + 300};
    sink = of_global(&global);
    global.other = 0;
    SAY("of_global" PAIR, n, n + 300);
    for (int i = 0; i < n; i++) {
        global.other = i + 310;
        sink = of_global_in_loop(&global);
    }
    for (int i = 0; i < n; i++)
        SAY("of_global_in_loop" PAIR, n, i + 310);
    global.other = n + 315;
    sink = relay_global(&global);
    global.other = 0;
    SAY("of_relayed_global" PAIR, n, n + 315);
    *owned = (struct pair){n, n + 320};
    sink = of_reset(owned);
    reset(owned);
    SAY("of_reset" PAIR, n, n + 320);
}

CALLER void frees(int n, struct pair *owned)
{
    *owned = (struct pair){n, n + 330};
    sink = of_freed(owned);
    free(owned);
    SAY("of_freed" PAIR, n, n + 330);
}

/* Nothing may be unknown in these. */
CALLER void wholes(int n)
{
    struct pair read = {n, n + 400}, passed = {n, n + 401};
    char text[] = "scanned";

    sink = whole_read(&read), SAY("whole_read" PAIR, n, n + 400);
    sink = whole_passed_on(&passed), SAY("whole_passed_on" PAIR, n, n + 401);
    sink = whole_fixed(n ? &fixed : NULL), SAY("whole_fixed" PAIR, 7, 8);
    sink = whole_literal(n & 1 ? "odd" : "even");
    SAY("whole_literal(text=\"%s\")", n & 1 ? "odd" : "even");
    sink = whole_scanned(text), SAY("whole_scanned(text=\"scanned\")");
}

int main(int one, char **argv)
{
    /* Under emulation, only the page of a call's frame can be read, so start at a page's top. */
    volatile char *padding = __builtin_alloca((unsigned long)__builtin_frame_address(0) % 4096 + 1);

    *padding = 0;
    (void)argv;
    for (int n = one; n <= 3 * one; n++) {
        locals(n);
        shapes(n);
        kept = calloc(1, sizeof global);
        lasting(n, (struct pair *)kept);
        frees(n, (struct pair *)kept);
        wholes(n);
    }
    return 0;
}
