/* A SIGSEGV handler throws through the signal frame and the function that faulted. */
#include "case.h"

#include <signal.h>

COUNTED(caught)

KEEP void on_fault(int signo)
{
    throw signo;
}

KEEP int load(const volatile int *address)
{
    return *address;
}

KEEP long attempt(long total)
{
    /* Clang would conclude that a direct call cannot throw. */
    int (*volatile call)(const volatile int *) = load;

    try {
        return call(nullptr);
    } catch (int) {
        return caught(total);
    }
}

int main()
{
    struct sigaction action = {};

    action.sa_handler = on_fault;
    action.sa_flags = SA_NODEFER;
    CHECK(sigaction(SIGSEGV, &action, nullptr) == 0);
    call_times(attempt, 100);
    puts("all caught");
}
