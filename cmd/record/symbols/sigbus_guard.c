#include "cmd/record/symbols/sigbus_guard.h"

#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

static void on_bus_error(int number, siginfo_t *fault, void *context)
{
    void *page = (void *)((uintptr_t)fault->si_addr & -(uintptr_t)getpagesize());

    (void)context;
    if (fault->si_code == BUS_ADRERR &&
        mmap(page, getpagesize(), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
            page)
        return;
    signal(number, SIG_DFL);
    raise(number);
}

void sigbus_guard_install(void)
{
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO},
              NULL);
}
