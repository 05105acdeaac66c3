/* Calls library.c. */
#include "case.h"

#include <dlfcn.h>

long plain(long value), pointed_to(long value), calls_libc(long value), dispatched(long value);
long versioned(long value), old_versioned(long value);
void *address_in_library(void), *who_called(void);
__asm__(".symver old_versioned, versioned@V1");

KEEP long in_tail_position(long value)
{
    return plain(value);
}

/* Without a PLT, clang keeps the address in a register for this. */
KEEP long in_a_loop(long times)
{
    long total = 0;

    while (times--)
        total = plain(total);
    return total;
}

static void check_no_writable_code(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    static char text[1 << 16];

    /* In one call, as tests compare call counts and the number of lines varies. */
    CHECK(fread(text, 1, sizeof text - 1, maps) > 0 && feof(maps));
    CHECK(!strstr(text, " rwx"));
}

int main(int argc, char **argv)
{
    void *volatile own_pointer = (void *)pointed_to;
    long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 10;
    Dl_info caller;

    /* A library that is built with -pg finds the stub, so the test then gives an argument. */
    CHECK(argc > 1 || (dladdr(who_called(), &caller) && strstr(caller.dli_fname, "app")));
    CHECK(own_pointer == address_in_library() && own_pointer == dlsym(RTLD_DEFAULT, "pointed_to"));
    CHECK(in_a_loop(rounds) == rounds && in_tail_position(1) == 2);
    CHECK(versioned(1) == 201 && old_versioned(1) == 101);
    CHECK(dispatched(1) == 8 && calls_libc(1) == 2);
    check_no_writable_code();
    puts("ran");
    return 0;
}
