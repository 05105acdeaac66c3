/* Functions whose DWARF does not say what they were called with. Run it without arguments. */
#define NOT_INLINED __attribute__((noinline))

static volatile long sink;

static NOT_INLINED int swapped(int a, int b)
{
    int first = a;

    a = b;
    b = first;
    return a * 7 - b;
}

static NOT_INLINED int lessened(int n, int unused, int factor)
{
    (void)unused;
    n--;
    return n * factor;
}

static NOT_INLINED long ignored(const char *label, int n)
{
    sink = (long)label + n;
    return sink * 3;
}

static NOT_INLINED int old_style(weight, n)
float weight;
int n;
{
    return (int)weight + n;
}

int main(int one, char **argv)
{
    int (*volatile unprototyped)() = old_style;

    (void)argv;
    sink = swapped(one, one + 1) + swapped(one + 2, one);
    sink = lessened(one + 9, one, one + 2) + lessened(one, 2, one);
    ignored("same", one);
    ignored("same", one + 1);
    sink = unprototyped(one + 1.5F, one);
    return 0;
}
