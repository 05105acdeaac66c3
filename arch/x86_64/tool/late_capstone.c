/*
 * Loads capstone at its first use. Linked in the usual way, its 77,000 relocations would add
 * milliseconds to every command, and few need it. If it is unusable, cs_open fails, and the other
 * functions must not be called.
 */
#include <capstone/capstone.h>
#include <dlfcn.h>
#include <pthread.h>

#include "arch/contract/tool/decoder.h"

#define TEXT_OF(number) #number
#define NAME_OF(version) "libcapstone.so." TEXT_OF(version)
#define LIBRARY NAME_OF(CS_API_MAJOR)

#define FUNCTIONS(each)                                                                            \
    each(cs_version) each(cs_support) each(cs_open) each(cs_close) each(cs_option) each(cs_malloc) \
        each(cs_free) each(cs_disasm_iter) each(cs_insn_group) each(cs_regs_access)
#define DECLARE(name) __typeof__(name) *(name);
#define FIND(name) real.name = find(library, #name, &missing);

static struct {
    FUNCTIONS(DECLARE)
} real;
static struct error failure;

static void *find(void *library, const char *name, const char **missing)
{
    void *found = dlsym(library, name);

    if (!found)
        *missing = name;
    return found;
}

static bool open_library(struct error *error)
{
    void *library = dlopen(LIBRARY, RTLD_NOW);
    const char *missing = NULL;
    int major, minor;

    if (!library)
        return fail(error, "%s", dlerror());
    FUNCTIONS(FIND)
    if (missing)
        return fail(error, LIBRARY " has no %s", missing);
    /* Structures and the numbers of instructions differ between major versions. */
    real.cs_version(&major, &minor);
    if (major != CS_API_MAJOR)
        return fail(error, LIBRARY " is version %d.%d", major, minor);
    if (!real.cs_support(CS_ARCH_X86))
        return fail(error, LIBRARY " was built without x86");
    if (real.cs_support(CS_SUPPORT_DIET) || real.cs_support(CS_SUPPORT_X86_REDUCE))
        return fail(error, LIBRARY " is a diet or reduced build");
    return true;
}

static void load(void)
{
    struct error cause;

    if (!open_library(&cause))
        error_set(&failure, "capstone is unusable (%s); install libcapstone %d, with all of x86",
                  cause.text, CS_API_MAJOR);
}

static bool is_usable(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load);
    return !*failure.text;
}

bool arch_load_decoder(struct error *error)
{
    return is_usable() || fail(error, "%s", failure.text);
}

const char *arch_decoder_failure(void)
{
    return *failure.text ? failure.text : NULL;
}

cs_err cs_open(cs_arch arch, cs_mode mode, csh *handle)
{
    return is_usable() ? real.cs_open(arch, mode, handle) : CS_ERR_ARCH;
}

cs_err cs_close(csh *handle)
{
    return real.cs_close(handle);
}

cs_err cs_option(csh handle, cs_opt_type type, size_t value)
{
    return real.cs_option(handle, type, value);
}

cs_insn *cs_malloc(csh handle)
{
    return real.cs_malloc(handle);
}

void cs_free(cs_insn *insn, size_t count)
{
    real.cs_free(insn, count);
}

bool cs_disasm_iter(csh handle, const uint8_t **code, size_t *size, uint64_t *address,
                    cs_insn *insn)
{
    return real.cs_disasm_iter(handle, code, size, address, insn);
}

bool cs_insn_group(csh handle, const cs_insn *insn, unsigned group_id)
{
    return real.cs_insn_group(handle, insn, group_id);
}

cs_err cs_regs_access(csh handle, const cs_insn *insn, cs_regs regs_read, uint8_t *regs_read_count,
                      cs_regs regs_write, uint8_t *regs_write_count)
{
    return real.cs_regs_access(handle, insn, regs_read, regs_read_count, regs_write,
                               regs_write_count);
}
