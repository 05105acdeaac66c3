/* Copied and built twice, with -DENTRY=left and -DENTRY=main, for two statics of one name. */
#include "case.h"

#ifndef ENTRY
#define ENTRY main
#define CALLS 1
#endif

int left(void) __attribute__((weak));

static COUNTED(helper)

    int ENTRY(void)
{
    call_times(helper, CALLS);
    return ENTRY == left ? 0 : left();
}
