/*
 * A unit of 2,000 functions, each with a library call. They are static, so the benchmark can link
 * it a hundred times over. Built with WITH_MAIN, it is a program that calls ten of them.
 */
#include <stdlib.h>

#define ONE(name)                                                                                  \
    static __attribute__((used, noinline)) long function_##name(const char *text)                  \
    {                                                                                              \
        return strtol(text, NULL, 10) + 0x##name;                                                  \
    }
/* clang-format off */
#define TEN(each, n) \
    each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) \
    each(n##5) each(n##6) each(n##7) each(n##8) each(n##9)
#define HUNDRED(n) \
    TEN(ONE, n##0) TEN(ONE, n##1) TEN(ONE, n##2) TEN(ONE, n##3) TEN(ONE, n##4) \
    TEN(ONE, n##5) TEN(ONE, n##6) TEN(ONE, n##7) TEN(ONE, n##8) TEN(ONE, n##9)
#define THOUSAND(n) \
    HUNDRED(n##0) HUNDRED(n##1) HUNDRED(n##2) HUNDRED(n##3) HUNDRED(n##4) \
    HUNDRED(n##5) HUNDRED(n##6) HUNDRED(n##7) HUNDRED(n##8) HUNDRED(n##9)

THOUSAND(1)
THOUSAND(2)
/* clang-format on */

#ifdef WITH_MAIN
#define CALL(name) sum += function_##name(argv[argc - 1]);

int main(int argc, char **argv)
{
    long sum = 0;

    TEN(CALL, 100)
    return sum == 0;
}
#endif
