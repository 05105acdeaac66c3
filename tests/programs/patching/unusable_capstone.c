/* Stands in for a capstone that ftr cannot use. Whatever is called after the checks aborts. */
#include <capstone/capstone.h>
#include <stdlib.h>

#ifndef MAJOR
#define MAJOR CS_API_MAJOR
#endif
#ifndef SUPPORTED
#define SUPPORTED (query == CS_ARCH_X86)
#endif

unsigned cs_version(int *major, int *minor)
{
    *major = MAJOR;
    *minor = 0;
    return CS_MAKE_VERSION(*major, *minor);
}

bool cs_support(int query)
{
    return SUPPORTED;
}

static __attribute__((used)) void refuse(void)
{
    abort();
}

#define REFUSE(name) __asm__(".globl " #name "\n.set " #name ", refuse")

REFUSE(cs_open);
REFUSE(cs_close);
REFUSE(cs_option);
REFUSE(cs_malloc);
REFUSE(cs_free);
REFUSE(cs_disasm_iter);
REFUSE(cs_insn_group);
#ifndef INCOMPLETE
REFUSE(cs_regs_access);
#endif
