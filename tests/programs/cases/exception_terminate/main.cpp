/* An exception that meets a noexcept frame runs the terminate handler. */
#include "case.h"

#include <exception>

COUNTED(step)

KEEP void on_terminate()
{
    call_times(step, 100);
    puts("terminated");
    exit(7);
}

KEEP void descend(int depth)
{
    if (depth == 0)
        throw 1;
    if (depth > 0)
        descend(depth - 1);
    EFFECT();
}

KEEP void sealed() noexcept
{
    descend(3);
}

int main()
{
    std::set_terminate(on_terminate);
    try {
        sealed();
    } catch (int) {
        return 1;
    }
}
