/* Prints the date before and after each call of `logged`. In between, it waits for input. */
#include <stdio.h>
#include <time.h>

static void print_date(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    printf("%ld.%06ld\n", now.tv_sec, now.tv_nsec / 1000);
}

__attribute__((noinline)) void logged(void)
{
    __asm__ volatile("");
}

int main(void)
{
    for (int round = 0; round < 2; round++) {
        print_date();
        logged();
        print_date();
        fflush(stdout);
        if (round == 0 && getchar() == EOF)
            return 1;
    }
    return 0;
}
