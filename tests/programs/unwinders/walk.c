/* Prints the callers' names as libunwind.so.8 finds them: by its fast way, and step by step. */
#include "case.h"

#include <dlfcn.h>
#include <signal.h>
#include <ucontext.h>

/* Its header conflicts with LLVM's, so this is what the header's macros come to. */
enum { MOST_FRAMES = 64, CURSOR_WORDS = 127, REGISTER_IP = 16 };
int unw_backtrace(void **frames, int size);
int get_context(ucontext_t *context) __asm__("_Ux86_64_getcontext");
int start_walk(long *cursor, ucontext_t *context) __asm__("_ULx86_64_init_local");
int step(long *cursor) __asm__("_ULx86_64_step");
int get_register(long *cursor, int number, void **value) __asm__("_ULx86_64_get_reg");

/* A stub's own frame has no name. */
static UNTRACED void print_name(void *address)
{
    Dl_info place;

    if (dladdr(address, &place) && place.dli_sname)
        printf("%s ", place.dli_sname);
}

KEEP void inner(int unused)
{
    void *frames[MOST_FRAMES], *address;
    long cursor[CURSOR_WORDS];
    ucontext_t context;

    (void)unused;
    for (int i = 0, count = unw_backtrace(frames, MOST_FRAMES); i < count; i++)
        print_name(frames[i]);
    CHECK(get_context(&context) == 0 && start_walk(cursor, &context) == 0);
    while (step(cursor) > 0 && get_register(cursor, REGISTER_IP, &address) == 0)
        print_name(address);
    puts("");
}

KEEP void middle(void)
{
    inner(0);
    CHECK(raise(SIGUSR1) == 0);
}

KEEP void outer(void)
{
    middle();
    EFFECT();
}

int main(void)
{
    stop_profiling_timer();
    CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = inner}, NULL) == 0);
    /* It caches what it has learnt of each address. */
    for (int round = 0; round < 3; round++)
        outer();
    return 0;
}
