/* Checks that each call of shared_call.S arrives where it should. */
#include "case.h"

int call_chosen(long choice);
int tail_call(void);
int call_by_link(void);

static int own(void)
{
    return -7;
}

int main(void)
{
    int pid = call_chosen(0), parent = call_chosen(1);

    CHECK(pid > 0 && parent > 0 && pid != parent);
    CHECK(call_chosen((long)own) == -7);
    CHECK(tail_call() == pid);
    CHECK(call_by_link() >= 0);
    return 0;
}
