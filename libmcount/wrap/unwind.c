/*
 * Lets unwinders pass the stubs, and tells the recorder when they do.
 *
 * A stub's unwind table is the truth: a frame that takes no stack. But libgcc and LLVM know the
 * frame that catches an exception by its stack pointer, and would take the stub before it for that
 * frame. So while they search, the stubs' personality routine puts the real return address back,
 * and when they come again to unwind, that stub is gone. Each stub that proves not to be the last
 * is put in again, so that the end of its call is seen; but not for libunwind.so.8, which would
 * write a landing pad's address over the site's caller.
 */
#include <execinfo.h>
#include <unwind.h>

#include "libmcount/wrap/wrap.h"

enum { FRAMES_ON_STACK = 136 };

/* No epoch has this bit, so it sends the next record down the slow path. */
#define AFTER_LOOKUP 0x80000000

static void remove_stub(uintptr_t *slot, bool restores_last)
{
    struct unwinding *last = this_thread ? &this_thread->unwinding : &(struct unwinding){0};
    uintptr_t stub = *slot & -(uintptr_t)SITE_SIZE;

    /* The last may be from another exception, or on another stack. */
    if (restores_last && (void *)last->slot > __builtin_frame_address(0) && last->slot < slot &&
        *last->slot == stub_site(last->stub)->caller)
        *last->slot = last->stub;
    last->stub = stub;
    last->slot = slot;
    *slot = stub_site(stub)->caller;
}

/* This record says more than the look-up before it, so it need not take the slow path for that. */
static void record_unwound(uintptr_t *slot)
{
    uint32_t epoch = ftr_writer.epoch;

    if (epoch != NO_EPOCH && shared_replace(&ftr_writer.epoch, epoch, epoch & ~AFTER_LOOKUP))
        this_thread->unwinding.lookup_ticks = 0;
    record_hint(RECORD_UNWIND, (uintptr_t)slot);
}

_Unwind_Reason_Code ftr_stub_personality(int version, _Unwind_Action actions,
                                         _Unwind_Exception_Class class,
                                         struct _Unwind_Exception *exception,
                                         struct _Unwind_Context *context)
{
    bool writes_back;
    uintptr_t *slot = arch_unwound_slot(context, &writes_back);

    (void)version;
    (void)class;
    (void)exception;
    if (slot)
        filter_doubt((uintptr_t)(slot + 1));
    if (slot && actions & _UA_CLEANUP_PHASE)
        record_unwound(slot);
    if (slot && (actions & _UA_SEARCH_PHASE || writes_back))
        remove_stub(slot, !writes_back);
    return _URC_CONTINUE_UNWIND;
}

/* The last look-up comes just before the jump to a handler, so calls without a stub end there. */
static void note_lookup(void)
{
    if (runtime.phase != PHASE_RECORDING || !this_thread || !sites_exist())
        return;
    filter_doubt(0);
    counters_mark(false);
    this_thread->unwinding.lookup_ticks = pool_ticks();
    __atomic_or_fetch(&ftr_writer.epoch, AFTER_LOOKUP, __ATOMIC_RELAXED);
}

EXPORT int _dl_find_object(void *address, struct dl_find_object *found)
{
    note_lookup();
    return NEXT(_dl_find_object)(address, found) == 0 || copy_find_object(address, found) ||
                   stubs_find_object(address, found) || patch_find_object(address, found) ||
                   landing_pad_find_object(address, found) || bypass_find_object(address, found)
               ? 0
               : -1;
}

static int show_generated_code(module_visitor_t *visit, void *context)
{
    int result = stubs_show_blocks(visit, context);

    if (result)
        return result;
    shared_add(&ftr_injection.visitors, 1);
    result = patch_show_trampolines(visit, context);
    if (!result)
        result = bypasses_show(visit, context);
    if (!result)
        result = landing_pads_show(visit, context);
    shared_add(&ftr_injection.visitors, -1);
    return result;
}

static int show_runtime(module_visitor_t *visit, void *context)
{
    const ElfW(Ehdr) *own = (const void *)__ehdr_start;

    return show_as_module(visit, context, (uintptr_t)own,
                          (const void *)(__ehdr_start + own->e_phoff), own->e_phnum);
}

/* The loader lists the modules of its caller's namespace, so this must end in a jump. */
int iterate_in_other_namespace(module_visitor_t *visit, void *context)
{
    int result = show_runtime(visit, context);

    note_lookup();
    if (!result)
        result = show_generated_code(visit, context);
    return result ? result : NEXT(dl_iterate_phdr)(visit, context);
}

EXPORT int dl_iterate_phdr(module_visitor_t *visit, void *context)
{
    int result = NEXT(dl_iterate_phdr)(visit, context);

    note_lookup();
    if (!result && runtime.is_copy)
        result = show_runtime(visit, context);
    return result ? result : show_generated_code(visit, context);
}

/* The unwinder sees a stub as a frame of its own, above nearly every real one; a trampoline too. */
EXPORT int backtrace(void **frames, int size)
{
    size_t room = size > 0 ? 2 * (size_t)size + 2 : 0, bytes = room * sizeof *frames;
    void *nearby[FRAMES_ON_STACK], **found = room > FRAMES_ON_STACK ? map_private(bytes) : nearby;
    int count, kept = 0;

    if (!found) {
        found = nearby;
        room = FRAMES_ON_STACK;
    }
    /* The recorder may leave while the unwinder writes there. */
    if (found != nearby)
        own_mapping_forget((uintptr_t)found);
    count = NEXT(backtrace)(found, room < INT32_MAX ? room : INT32_MAX);
    /* The first frame is this function's. */
    for (int i = 1; i < count && kept < size; i++)
        if (!is_stub((uintptr_t)found[i]) && !patch_is_trampoline((uintptr_t)found[i]))
            frames[kept++] = arch_return_address(found[i]);
    if (found != nearby)
        pages_unmap((uintptr_t)found, bytes);
    return kept;
}
