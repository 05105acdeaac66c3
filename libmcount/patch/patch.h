/*
 * Changes the program's code as it is loaded: applies the recorder's patch sets (abi/patch.h), and
 * diverts the system calls that the runtime must know of.
 *
 * A module is edited before any of its code runs, so an edit can be of several bytes, and no page
 * is writable and executable at once. Once threads may be running there, only one store at a time
 * is safe: that of module_store, or that of live_code.c. Other edits wait for the recorder to stop
 * every thread, and are its work.
 */
#ifndef FTR_LIBMCOUNT_PATCH_PATCH_H
#define FTR_LIBMCOUNT_PATCH_PATCH_H

#include "libmcount/transport/transport.h"

#pragma GCC visibility push(hidden)

/* A module's memory, from its first mapped byte. */
struct extent {
    uintptr_t start;
    uintptr_t end;
    uintptr_t bias; /* what the loader added to the file's addresses */
    const ElfW(Phdr) * segments;
    int segment_count;
};

/* What an address is in, by the recorder's number for it: a binary or a patch set. */
struct module {
    uintptr_t start;
    uintptr_t end;
    uint32_t binary;
    bool permanent; /* loaded with the program, so never unloaded */
};

/* Code with an .eh_frame_hdr, which dl_iterate_phdr lists as if it were a module. */
struct generated_code {
    ElfW(Phdr) segments[2];
};

typedef int module_visitor_t(struct dl_phdr_info *module, size_t size, void *context);

/* A patch set that has been applied. */
struct applied_set {
    const struct link_map *map; /* of its module; null for none */
    uintptr_t module_start;
    bool permanent;
    hook_t **hooks;
    uint32_t hook_count;
    uint32_t edit_count;
    const struct code_edit *edits;
};

/* patch.c: call these four with signals blocked, and from one thread at a time. */
/* Patches what is loaded. Gives enum patch_needs, and the program's calls that install filters. */
uint32_t patches_start(struct system_calls *filter_calls);
/* Call it once the loader is watched, or has turned out not to be. */
void patches_finish_start(bool is_watched);
/* When the loader's list has changed. The first returns whether any module has gone. */
bool patches_forget_unloaded(void);
void patches_add_loaded(void);
/* For a helper that holds the loader: these add running changes, and edit nothing themselves. */
/* Asks for each module's set anew, in place of any that it has. */
void patches_plan_for_running(struct system_calls *filter_calls);
void patches_list_for_undoing(void);
/* For an address in a patch set, or in a module that has been numbered for one; else zero. */
struct module patch_module_at(uintptr_t address);
bool patch_is_trampoline(uintptr_t address);
/* Whether the call of a hook that ends there may lie under the patch of a wrapped function. */
bool patch_has_moved_call(uintptr_t end);
extern bool patches_have_wrappers;
/* These two need the lock. */
struct applied_set patch_set_at(uintptr_t trampoline);
void patches_visit_sets(void (*visit)(const struct applied_set *set));
/* Says where a trampoline's unwind table is. */
bool patch_find_object(void *address, struct dl_find_object *found);
int patch_show_trampolines(module_visitor_t *visit, void *context);

/* loaded.c */
/* Of the first namespace, and of the one after another, or null. */
const struct r_debug *loader_state(void);
const struct r_debug *next_namespace(const struct r_debug *state);
/* For a helper: a module with no number, which is zero until the loader has relocated it. */
struct module running_module(const struct link_map *map);
/* Leaves a change to the recorder's next pause. False without memory. */
bool running_change_add(struct running_change change);
/* Fills in an answer of _dl_find_object, and returns true. */
bool describe_object(struct dl_find_object *found, const struct link_map *map, uintptr_t start,
                     size_t size, const void *unwind_table);
ElfW(Phdr) code_segment(size_t offset, size_t size);
ElfW(Phdr) unwind_segment(size_t offset, size_t size);
void generated_code_describe(struct generated_code *code, size_t size, size_t unwind_table);
/* Shows code to a caller of dl_iterate_phdr, as a module with the runtime's name. */
int show_as_module(module_visitor_t *visit, void *context, uintptr_t start,
                   const ElfW(Phdr) * segments, int count);

/* extent.c */
/* False unless the page at `start` has an ELF header and the program headers. */
bool extent_read(struct extent *extent, uintptr_t start);
/* For any layout. It may take the loader's lock, though not for the program. */
bool extent_find(struct extent *extent, const struct link_map *map);
static inline bool is_in_reach(uintptr_t start, uintptr_t end, uintptr_t other, size_t size)
{
    return other < start ? end - other < ARCH_JUMP_REACH : other + size - start < ARCH_JUMP_REACH;
}
/* Writable memory within ARCH_JUMP_REACH of all of a module; or 0. */
uintptr_t extent_map_near(const struct extent *extent, size_t size);
/* Whether a page of the runtime's there would leave the main thread's stack room to grow. */
bool is_clear_of_stack(uintptr_t address);
/* Where a policy refuses executable memory, code that is edited could not be made so again. */
bool may_make_code(void);
/* Changes a word while threads run. A page of code is writable and executable for that moment. */
bool module_store(uintptr_t start, uintptr_t *place, uintptr_t value);
/* Makes all of the edits or none. No other thread may be running the module's code. */
enum patch_outcome extent_edit(const struct extent *extent, const struct code_edit *edits,
                               size_t count);
/* Likewise. See arch_divert_system_call. */
bool extent_divert(const struct extent *extent, const struct system_calls *calls,
                   call_handler_t *handler, call_handler_t *before_any);

/* live_code.c: for code that threads may be running. Each needs the lock. */
/* Makes one store. The page stays writable, for the next, until live_code_close. */
bool live_code_store(uintptr_t place, const void *bytes, size_t size);
void live_code_close(void);
bool has_bytes(uintptr_t place, const uint8_t *bytes, size_t size);
/* False if something else is there. */
bool landing_pad_place(uintptr_t pad, const uint8_t *code, size_t size);
enum undoing { UNDO_WHILE_OFF, UNDO_TO_MUTE, UNDO_AT_END };
/* Gives the program its own bytes back; while off, only where the edit is sure to be made again. */
void edit_undo(uintptr_t module_start, const struct code_edit *edit, enum undoing reason);
/* False if it has been undone, and cannot be made again. */
bool edit_redo(uintptr_t module_start, const struct code_edit *edit);
/* These two need no lock. */
bool landing_pad_find_object(void *address, struct dl_find_object *found);
int landing_pads_show(module_visitor_t *visit, void *context);

/* bypasses.c: each needs the lock. */
/* Their address, or 0. */
uintptr_t bypasses_near(struct module module);
/* One that is the same, or a new one; or 0. */
uintptr_t counting_bypass_near(struct module module, struct counting_bypass bypass);
/* They then serve the threads whose filters are for that gate. None is for GATE_OFF. */
void bypasses_set_gate(uint32_t gate);
/* These two need no lock. */
bool bypass_find_object(void *address, struct dl_find_object *found);
int bypasses_show(module_visitor_t *visit, void *context);

/* mappings.c */
/* Diverts the calls of libc or the loader. Call it with only one thread. */
bool mappings_watch(const struct extent *extent, const struct system_calls *calls);
/* Every module that is loaded has been watched, or scanned for calls of its own. */
void mappings_settle(void);

#pragma GCC visibility pop

#endif
