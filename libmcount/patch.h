/* Applies the recorder's plans: see abi/patch.h. */
#ifndef FTR_LIBMCOUNT_PATCH_H
#define FTR_LIBMCOUNT_PATCH_H

#include <link.h>

#include "arch/contract/patching.h"
#include "libmcount/runtime.h"

#pragma GCC visibility push(hidden)

/* A module's memory, from its first mapped byte. */
struct extent {
    uintptr_t start;
    uintptr_t end;
    uintptr_t bias; /* what the loader added to the file's addresses */
    const ElfW(Phdr) * segments;
    int segment_count;
};

/* patch.c */
/* Patches what is loaded, and what will be. Call it with signals blocked and only one thread. */
void patches_start(void);
void patches_follow_loader(void);
/* For an address in a plan, or in a module that has been numbered for one. */
bool patch_module_at(uintptr_t address, struct module *module);
bool patch_is_trampoline(uintptr_t address);
/* Says where a trampoline's unwind table is. */
bool patch_find_object(void *address, struct dl_find_object *found);
int patch_show_trampolines(module_visitor_t *visit, void *context);
/*
 * Makes a trampoline skip its hook, with one store that is safe while other threads run it. Open
 * calls still record their exits. False if `callee` is in no trampoline.
 */
bool patch_take_out(uintptr_t callee);

/* loader.c */
/* Of the first namespace, and of the one after another, or null. */
const struct r_debug *loader_state(void);
const struct r_debug *next_namespace(const struct r_debug *state);
/* Call it with the lock, or with only one thread. */
bool loader_watch(bool may_be_running);

/* code_memory.c */
/* False unless the page at `start` has an ELF header and the program headers. */
bool extent_read(struct extent *extent, uintptr_t start, uintptr_t bias);
/* For any layout. It may take the loader's lock, though not for the program. */
bool extent_find(struct extent *extent, const struct link_map *map);
/* Writable memory within ARCH_JUMP_REACH of all of a module; or 0. */
uintptr_t extent_map_near(const struct extent *extent, size_t size);
/* Where a policy refuses executable memory, code that is edited could not be made so again. */
bool may_make_code(void);
/* Changes a word while threads run. A page of code is writable and executable for that moment. */
bool extent_store(const struct extent *extent, uintptr_t *place, uintptr_t value);
/* Makes all of the edits or none, without that. No other thread may be running the module's code.
 */
enum patch_outcome extent_edit(const struct extent *extent, const struct code_edit *edits,
                               size_t count);
/* Likewise. See arch_divert_system_call. */
bool extent_divert(const struct extent *extent, const struct system_calls *calls,
                   call_handler_t *handler, call_handler_t *before_any);

static inline long make_call(long number, const long *arguments)
{
    return arch_syscall(number, arguments[0], arguments[1], arguments[2], arguments[3],
                        arguments[4], arguments[5]);
}

#pragma GCC visibility pop

#endif
