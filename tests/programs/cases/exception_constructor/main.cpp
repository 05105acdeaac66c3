/* A constructor throws after building its members, both before main and during it. */
#include "case.h"

static int released;

KEEP void fail(int code)
{
    throw code;
}

KEEP void release()
{
    released++;
}

struct Member {
    ~Member()
    {
        release();
    }
};

struct Whole {
    Member first, second;
    KEEP Whole()
    {
        fail(1);
    }
};

KEEP long attempt(long total)
{
    try {
        delete new Whole;
    } catch (int code) {
        total += code;
    }
    return total;
}

static const long caught_early = attempt(0);

int main()
{
    call_times(attempt, 100);
    CHECK(caught_early == 1 && released == 202);
    printf("released %d\n", released);
}
