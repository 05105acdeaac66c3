/* Preloaded, this leaves a -pg program with hooks that only return. */
__asm__(".globl mcount, __monstartup, _mcleanup\n"
        "mcount:\n"
        "__monstartup:\n"
        "_mcleanup:\n"
        "    ret\n");
