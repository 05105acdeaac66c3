#include "cmd/record/patch/jit.h"

#include "cmd/record/patch/outcome.h"

static bool makes_code(const char *name)
{
    return same_text(name, "mmap") || same_text(name, "mmap64") || same_text(name, "mprotect") ||
           same_text(name, "pkey_mprotect");
}

static bool is_of_v8(const char *name)
{
    return starts_with(name, "_ZN2v8");
}

static bool imports(const struct numbered_binary *binary, bool (*is_wanted)(const char *name))
{
    return numbered_is_intact(binary) && linkage_imports(&binary->linkage, is_wanted);
}

bool is_jit_code(struct numbered_binary *binary, uint64_t address)
{
    const struct unwind_index *index = unwind_index_of(&binary->file);
    struct frame_rule rule;

    return index && is_in_unwind_gap(index, address - binary->file.unwind_index) &&
           !loadable_frame_at(&binary->file, address, &rule) && imports(binary, makes_code);
}

static bool is_call_from_jit(const struct patcher *patcher, const struct caller_request *call,
                             const struct probe_target *callee)
{
    struct numbered_binary *caller = binaries_get(patcher->binaries, call->binary);
    const struct numbered_binary *patched =
        binaries_get(patcher->binaries, callee->probe.binary)->patched;
    const struct numbered_binary *home = patched ?: callee->binary;

    /*
     * A JIT reads the return addresses of its own helpers, and V8 those of its add-ons too. Whoever
     * builds a JIT with -pg wants to see its helpers, and most JITs do not mind.
     */
    if (!call->binary)
        return (patched && imports(home, makes_code)) || imports(home, is_of_v8);
    /* Instrumented code in the stretch shows that a compiler made it. */
    return caller && numbered_is_intact(caller) &&
           is_jit_code(caller, caller->file.base + call->offset) &&
           !(callee->binary == caller && is_jit_code(caller, callee->symbol.address));
}

bool jit_leaves_alone(struct patcher *patcher, const struct caller_request *call,
                      const struct probe_target *callee)
{
    if (!callee->binary || !is_call_from_jit(patcher, call, callee))
        return false;
    if (!map_put(&patcher->called_by_jit, call->probe, patcher))
        note_calls_from_jit(patcher, callee->binary, &callee->symbol);
    return true;
}
