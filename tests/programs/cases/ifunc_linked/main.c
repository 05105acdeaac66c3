/* A linked library's ifunc resolver runs before any preloaded library is relocated. */
#include "case.h"

long library_step(long value);

int main(void)
{
    call_times(library_step, 100);
    puts("resolved");
    return 0;
}
