#include "cmd/record/inject/injector.h"

bool injector_enter(struct injector *injector, pid_t pid, struct error *error)
{
    (void)injector, (void)pid;
    return fail(error, "this build cannot enter a process");
}

bool injector_leave(struct injector *injector, pid_t pid, struct error *error)
{
    (void)injector, (void)pid, (void)error;
    return true;
}

bool injector_update(struct injector *injector, pid_t pid, bool repatch, struct error *error)
{
    (void)repatch;
    return injector_enter(injector, pid, error);
}
