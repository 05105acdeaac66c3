/*
 * Calls the functions of prologues.S that it is given the names of, and prints their results. With
 * STEP set it also unwinds the stack after every instruction, which must lead back to `run`.
 */
#include "case.h"

#include <dlfcn.h>
#include <signal.h>
#include <unwind.h>

typedef long function_t(long, long (*)(long));

static volatile long steps, unwound;

COUNTED(callback)

static KEEP long run(function_t *function, long value, long trap_flag)
{
    long result;

    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | trap_flag);
    result = function(value, callback);
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() & ~trap_flag);
    return result;
}

static _Unwind_Reason_Code on_frame(struct _Unwind_Context *context, void *unused)
{
    (void)unused;
    unwound += _Unwind_GetRegionStart(context) == (_Unwind_Ptr)run;
    return _URC_NO_REASON;
}

static void on_step(int number)
{
    (void)number;
    steps++;
    _Unwind_Backtrace(on_frame, NULL);
}

int main(int argc, char **argv)
{
    long trap_flag = getenv("STEP") ? 0x100 : 0;

    signal(SIGTRAP, on_step);
    for (int i = 1; i < argc; i++) {
        function_t *function = dlsym(RTLD_DEFAULT, argv[i]);

        CHECK(function);
        for (long value = 0; value < 3; value++)
            printf("%s(%ld) = %ld\n", argv[i], value, run(function, value, value ? trap_flag : 0));
        CHECK(steps == unwound && (steps > 0) == (trap_flag != 0));
    }
    return 0;
}
