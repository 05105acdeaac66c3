/* Sleeps, without a call, on each side of a throw. */
#include "scenario.h"

#include <sys/syscall.h>
#include <time.h>

#define INLINED static inline UNTRACED __attribute__((always_inline))

/* By a system call of its own, which no tracer sees. */
INLINED void sleep_for(long ms)
{
    struct timespec time = {0, ms * 1000000};
    long result = SYS_nanosleep;

    __asm__ volatile("syscall" : "+a"(result) : "D"(&time), "S"(0) : "rcx", "r11", "memory");
}

struct SlowGuard {
    UNTRACED __attribute__((always_inline)) ~SlowGuard()
    {
        sleep_for(40);
    }
};

extern "C" {

KEEP void thrower()
{
    sleep_for(10);
    throw 1;
}

KEEP void guarded()
{
    SlowGuard guard;

    thrower();
}

KEEP void catch_directly()
{
    try {
        thrower();
    } catch (int) {
        EFFECT();
    }
    sleep_for(20);
}

KEEP void catch_guarded()
{
    try {
        guarded();
    } catch (int) {
        EFFECT();
    }
    sleep_for(20);
}
}
