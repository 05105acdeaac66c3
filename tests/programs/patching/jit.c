/*
 * A runtime that finds its frames by their return addresses, as a JIT's collector does. Its code is
 * copied to new memory or, with an argument, runs where it is in the file, as V8's built-ins do.
 */
#include "case.h"

#include <search.h>
#include <sys/mman.h>

typedef long entry_t(long (*helper)(void), void ***frame);
extern const char generated[], generated_end[];

/* It notes where the helper's return address will be. The first stretch stands for the C++ part. */
__asm__(".text\n"
        ".cfi_startproc\n"
        ".skip 1 << 20\n"
        ".cfi_endproc\n"
        ".cfi_startproc\n"
        "nop\n"
        ".cfi_endproc\n"
        ".type generated, @function\n"
        "generated:\n"
        "push %rbx\n"
        "lea -8(%rsp), %rax\n"
        "mov %rax, (%rsi)\n"
        "call *%rdi\n"
        "pop %rbx\n"
        "ret\n"
        "generated_end:\n"
        ".size generated, . - generated\n"
        ".skip 600 << 10\n"
        ".cfi_startproc\n"
        "nop\n"
        ".cfi_endproc\n");

static const char *code;
static void **last_frame;

KEEP int collect(const void *key, const void *item)
{
    const char *caller = *last_frame;

    CHECK(caller > code && caller < code + (generated_end - generated));
    return key != item;
}

KEEP long allocate(void)
{
    return collect(NULL, NULL) + 1;
}

/* The library call takes over the helper's return address. */
KEEP long by_tail_call(void)
{
    static size_t count = 1;

    return (long)lfind(&count, &count, &count, sizeof count, collect);
}

int main(int argc, char **argv)
{
    size_t size = generated_end - generated;
    char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    (void)argv;
    memcpy(copy, generated, size);
    CHECK(mprotect(copy, size, PROT_READ | PROT_EXEC) == 0);
    code = argc > 1 ? generated : copy;
    for (int i = 0; i < 10; i++)
        CHECK(((entry_t *)code)(allocate, &last_frame) &&
              ((entry_t *)code)(by_tail_call, &last_frame));
    puts("ran");
    return 0;
}
