/* dlsym(RTLD_NEXT) in tail position starts after the library that it returns to. */
#include "case.h"

long answer(long value);

int main(void)
{
    for (long i = 0; i < 100; i++)
        CHECK(answer(i) == 2 * (i + 1));
    puts("the answer was wrapped");
    return 0;
}
