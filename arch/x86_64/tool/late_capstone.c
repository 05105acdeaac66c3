/*
 * Loads capstone at its first use. Linked in the usual way, its 77,000 relocations would add
 * milliseconds to every command, and few need it.
 */
#include <capstone/capstone.h>
#include <dlfcn.h>

#define TEXT_OF(number) #number
#define LIBRARY(version) "libcapstone.so." TEXT_OF(version)

static void *find(void **cache, const char *name)
{
    void *found = __atomic_load_n(cache, __ATOMIC_RELAXED), *library;

    if (!found && (library = dlopen(LIBRARY(CS_API_MAJOR), RTLD_NOW)))
        __atomic_store_n(cache, found = dlsym(library, name), __ATOMIC_RELAXED);
    return found;
}

#define FORWARD(name, failure, ...)                                                                \
    static void *cache;                                                                            \
    __typeof__(&(name)) real = find(&cache, #name);                                                \
                                                                                                   \
    return real ? real(__VA_ARGS__) : (failure)

cs_err cs_open(cs_arch arch, cs_mode mode, csh *handle)
{
    FORWARD(cs_open, CS_ERR_ARCH, arch, mode, handle);
}

cs_err cs_close(csh *handle)
{
    FORWARD(cs_close, CS_ERR_CSH, handle);
}

cs_err cs_option(csh handle, cs_opt_type type, size_t value)
{
    FORWARD(cs_option, CS_ERR_CSH, handle, type, value);
}

cs_insn *cs_malloc(csh handle)
{
    FORWARD(cs_malloc, NULL, handle);
}

void cs_free(cs_insn *insn, size_t count)
{
    FORWARD(cs_free, (void)0, insn, count);
}

bool cs_disasm_iter(csh handle, const uint8_t **code, size_t *size, uint64_t *address,
                    cs_insn *insn)
{
    FORWARD(cs_disasm_iter, false, handle, code, size, address, insn);
}

bool cs_insn_group(csh handle, const cs_insn *insn, unsigned group_id)
{
    FORWARD(cs_insn_group, false, handle, insn, group_id);
}

cs_err cs_regs_access(csh handle, const cs_insn *insn, cs_regs regs_read, uint8_t *regs_read_count,
                      cs_regs regs_write, uint8_t *regs_write_count)
{
    FORWARD(cs_regs_access, CS_ERR_CSH, handle, insn, regs_read, regs_read_count, regs_write,
            regs_write_count);
}
