/* dlopen in tail position finds its RUNPATH by the return address of a traced function. */
#include "case.h"

#include <dlfcn.h>

void *load_in_library(const char *name);

KEEP void *load_from_program(const char *name)
{
    return dlopen(name, RTLD_NOW);
}

int main(void)
{
    void *red = load_from_program("libred.so"), *tan = load_in_library("libtan.so");

    CHECK(red && tan);
    call_times(dlsym(red, "red_step"), 100);
    call_times(dlsym(tan, "tan_step"), 100);
    puts("both found");
    return 0;
}
