/* Makes some calls, and says which libraries it was told to preload. */
#include "case.h"

COUNTED(child_step)

int main(void)
{
    call_times(child_step, 100);
    printf("child ran with %s\n", getenv("LD_PRELOAD") ? getenv("LD_PRELOAD") : "nothing");
    return 0;
}
