/* For the compilers. It has no includes, so that cc1 needs no search path. */
int printf(const char *format, ...);

static int fibonacci(int n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

int main(void)
{
    printf("%d\n", fibonacci(15));
    return 0;
}
