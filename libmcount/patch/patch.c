/* Patches each module before any of its code runs. Only one thread at a time is here. */
#include <sys/auxv.h>
#include <sys/mman.h>

#include "arch/contract/wrapping.h"
#include "libmcount/patch/patch.h"

struct loaded {
    struct link_map *map; /* null in a free entry */
    struct extent extent;
    uint32_t binary;
    bool permanent;
    bool is_new;
    bool is_gone;
    bool is_replaced;    /* by a later entry; threads may still be in its trampolines */
    bool awaits_library; /* for a function that it calls and nothing defines yet */
    uint32_t set;
    uint32_t set_size; /* stored last, for those who read without the lock */
    uintptr_t set_start;
    struct patch_layout layout;
    struct generated_code code;
};

bool patches_have_wrappers;
static LAZY_ARRAY(struct loaded) loaded;
static uint32_t loaded_count;
static uint32_t needs;
static uintptr_t kernel_module;
static struct patch_request request;

_Static_assert(sizeof request <= REQUEST_DATA_SIZE, "a step is one exchange");

#define for_each_loaded(each)                                                                      \
    for (uint32_t each##_index = 0; each##_index < shared_load(&loaded_count); each##_index++)     \
        for (struct loaded * (each) = lazy_item(&loaded, each##_index); (each) && (each)->map;     \
             (each) = NULL)

#define for_each_map(map)                                                                          \
    for (const struct r_debug *state = loader_state(); state; state = next_namespace(state))       \
        for (struct link_map * (map) = state->r_map; (map); (map) = (map)->l_next)

/* Returns 0 if there is no answer. */
static uint32_t ask(enum patch_step step, uint32_t binary)
{
    request.step = step;
    request.binary = binary;
    request.has_python = runtime.has_python;
    request.answer = 0;
    return pool_exchange(REQUEST_PATCH, &request, sizeof request) ? request.answer : 0;
}

static void tell(uint32_t set, enum patch_outcome outcome)
{
    request.outcome = outcome;
    ask(PATCH_TELL_OUTCOME, set);
}

static struct loaded *set_around(uintptr_t address)
{
    for_each_loaded(each) {
        uint32_t size = shared_load(&each->set_size);

        if (address - each->set_start < size)
            return each;
    }
    return NULL;
}

bool patch_is_trampoline(uintptr_t address)
{
    return set_around(address);
}

static struct applied_set describe_set(const struct loaded *owner)
{
    return (struct applied_set){owner->map,
                                owner->extent.start,
                                owner->permanent,
                                (hook_t **)owner->set_start,
                                owner->layout.hook_count,
                                owner->is_replaced ? 0 : owner->layout.edit_count,
                                (const void *)(owner->set_start + owner->layout.edits)};
}

struct applied_set patch_set_at(uintptr_t trampoline)
{
    const struct loaded *owner = set_around(trampoline);

    return owner ? describe_set(owner) : (struct applied_set){0};
}

void patches_visit_sets(void (*visit)(const struct applied_set *set))
{
    for_each_loaded(each) {
        if (shared_load(&each->set_size)) {
            struct applied_set set = describe_set(each);

            visit(&set);
        }
    }
}

bool patch_has_moved_call(uintptr_t end)
{
    for_each_loaded(each) {
        struct applied_set set = describe_set(each);

        if (!each->set_size || !each->layout.has_wrappers || end < each->extent.start ||
            end > each->extent.end)
            continue;
        for (const struct code_edit *edit = set.edits; edit < set.edits + set.edit_count; edit++)
            if (edit->kind == EDIT_UNTIL_END &&
                end - 1 - (set.module_start + edit->offset) < 2 * MAX_EDIT_SIZE)
                return true;
    }
    return false;
}

struct module patch_module_at(uintptr_t address)
{
    const struct loaded *owner = set_around(address);

    if (owner)
        return (struct module){owner->set_start, owner->set_start + owner->set_size, owner->set,
                               owner->permanent};
    for_each_loaded(each)
        if (address >= each->extent.start && address < each->extent.end)
            return (struct module){each->extent.start, each->extent.end, each->binary,
                                   each->permanent};
    return (struct module){0};
}

bool patch_find_object(void *address, struct dl_find_object *found)
{
    const struct loaded *owner = set_around((uintptr_t)address);

    return owner && describe_object(found, owner->map, owner->set_start, owner->set_size,
                                    (const void *)(owner->set_start + owner->layout.unwind_table));
}

/* Only where the program's own instructions can fault. Most programs then see none. */
int patch_show_trampolines(module_visitor_t *visit, void *context)
{
    int result = 0;

    for_each_loaded(each) {
        if (!result && shared_load(&each->set_size) && each->layout.has_functions)
            result = show_as_module(visit, context, each->set_start, each->code.segments, 2);
    }
    return result;
}

static bool is_sound(const struct patch_layout *layout)
{
    return (uint64_t)layout->hook_count + SHARED_CELLS <= layout->code / sizeof(hook_t *) &&
           layout->code < layout->unwind_table && layout->unwind_table < layout->edits &&
           (layout->code | layout->edits) % ARCH_PAGE_SIZE == 0;
}

static bool fetch(const struct loaded *module, size_t size)
{
    /* Each piece takes two wake-ups, so a large set comes in pieces of a chunk's size. */
    int chunk = size > LARGE_CHUNK_SIZE / 4 ? pool_claim(true) : -1;
    const void *piece = chunk < 0 ? request.piece.bytes : (void *)pool_prepare_chunk(chunk);
    size_t piece_size = chunk < 0 ? PATCH_PIECE_SIZE : chunk_size(chunk), offset = 0;

    for (; offset < size; offset += piece_size) {
        request.piece.module_start = module->extent.start;
        request.piece.set_start = module->set_start;
        request.piece.offset = offset;
        request.piece.chunk = chunk;
        if (!ask(PATCH_ASK_PIECE, module->set))
            break;
        copy_bytes((void *)(module->set_start + offset), piece,
                   size - offset < piece_size ? size - offset : piece_size);
    }
    if (chunk >= 0)
        shared_store(&runtime.pool->states[chunk], CHUNK_FREE);
    return offset >= size;
}

static void skip_hook(void)
{
}

/* A thread can come back to any of the program's instructions, so only one store is safe. */
static void edit_by_single_stores(const struct loaded *module, bool applies)
{
    const struct code_edit *edits = (const void *)(module->set_start + module->layout.edits);

    with_lock(tables) {
        for (const struct code_edit *each = edits; each < edits + module->layout.edit_count; each++)
            if (!applies)
                edit_undo(module->extent.start, each, UNDO_AT_END);
            else if (!has_bytes(module->extent.start + each->offset, each->before, each->size) ||
                     !edit_redo(module->extent.start, each))
                ftr_injection.unmade_edits++;
        live_code_close();
    }
}

static bool leave_to_recorder(const struct loaded *module, int kind)
{
    bool is_made = kind == CHANGE_APPLY_SET && ftr_injection.has_hidden_frames;

    if (is_made)
        edit_by_single_stores(module, true);
    return running_change_add((struct running_change){
        kind, module->set, module->extent.start, module->set_start,
        module->set_start + module->layout.edits, is_made ? 0 : module->layout.edit_count,
        module->layout.hook_count});
}

/* The trampolines come first: where executable memory is refused, the module stays untouched. */
static enum patch_outcome fill_and_edit(struct loaded *module, size_t size)
{
    const struct patch_layout *layout = &module->layout;
    uintptr_t start = module->set_start;

    if (!is_sound(layout) || !fetch(module, size))
        return PATCH_CODE_DIFFERS;
    for (uint32_t i = 0; i < layout->hook_count; i++)
        ((hook_t **)start)[i] = is_helper() ? skip_hook : ftr_patched_entry;
    ((hook_t **)(start + layout->code))[-WRAPPER_CELL] = ftr_wrapper;
    ((hook_t **)(start + layout->code))[-SDT_CELL] = ftr_sdt_hook;
    patches_have_wrappers |= layout->has_wrappers;
    __builtin___clear_cache((char *)start + layout->code, (char *)start + layout->unwind_table);
    if (SYSCALL(mprotect, start + layout->code, layout->edits - layout->code,
                PROT_READ | PROT_EXEC))
        return PATCH_NOT_ALLOWED;
    if (is_helper())
        return leave_to_recorder(module, CHANGE_APPLY_SET) ? PATCH_APPLIED : PATCH_NO_ROOM;
    return extent_edit(&module->extent, (const void *)(start + layout->edits), layout->edit_count);
}

static enum patch_outcome apply(struct loaded *module)
{
    size_t size = module->layout.edits + module->layout.edit_count * sizeof(struct code_edit);
    size_t mapped = (size + ARCH_PAGE_SIZE - 1) & -(size_t)ARCH_PAGE_SIZE;
    enum patch_outcome outcome;

    if (!module->layout.hook_count)
        return PATCH_APPLIED;
    module->set_start = extent_map_near(&module->extent, mapped);
    if (!module->set_start)
        return PATCH_NO_ROOM;
    outcome = fill_and_edit(module, size);
    generated_code_describe(&module->code, module->layout.edits, module->layout.unwind_table);
    if (outcome == PATCH_APPLIED)
        shared_store(&module->set_size, mapped);
    else
        pages_unmap(module->set_start, mapped);
    return outcome;
}

/* The loader searches what came with the program, and then what came with the module. */
static void list_scope(void)
{
    request.set.scope_size = 0;
    for (int rank = 0; rank < 3; rank++) {
        for_each_loaded(each) {
            int own_rank = each->permanent ? 0 : 2 - each->is_new;

            if (own_rank == rank && !each->is_replaced && request.set.scope_size < MAX_PATCH_SCOPE)
                request.set.scope[request.set.scope_size++] = each->binary;
        }
    }
}

/* Null without memory. The entry counts once its map is stored. */
static struct loaded *add_entry(struct loaded module)
{
    struct link_map *map = module.map;
    struct loaded *place;
    uint32_t index = 0;

    while (index < loaded_count && lazy_item(&loaded, index)->map)
        index++;
    place = lazy_item(&loaded, index);
    if (!place)
        return NULL;
    module.map = NULL;
    *place = module;
    /* Last, as unwinders and hooks read the list without a lock. */
    shared_store(&place->map, map);
    if (index == loaded_count)
        shared_store(&loaded_count, loaded_count + 1);
    return place;
}

/* The old set moves to an entry of its own, so that the modules stay in the loader's order. */
static bool drop_set(struct loaded *module)
{
    struct loaded old = *module;

    old.is_replaced = true;
    old.is_new = old.awaits_library = false;
    with_lock(tables) {
        if (!add_entry(old))
            return false;
        shared_store(&module->set_size, 0);
    }
    if (ftr_injection.has_hidden_frames)
        edit_by_single_stores(&old, false);
    return leave_to_recorder(&old, CHANGE_UNDO_SET);
}

static void patch(struct loaded *module)
{
    bool is_wanted = needs & (module == loaded.first ? PATCH_NEEDS_PROGRAM : PATCH_NEEDS_LIBRARIES);
    uint32_t set;

    if (is_wanted)
        list_scope();
    set = is_wanted ? ask(PATCH_ASK_SET, module->binary) : 0;
    if (module->set_size && (set == module->set || !drop_set(module)))
        return;
    module->set = set;
    if (!set || set >= MAX_BINARIES)
        return;
    module->layout = request.set.layout;
    module->awaits_library = request.set.needs & PATCH_NEEDS_LOADS;
    needs |= request.set.needs & PATCH_NEEDS_LOADS;
    tell(module->set, apply(module));
}

/* A new library records these calls itself. Each store is safe while threads run the trampoline. */
static void take_out_doubled(const struct loaded *caller, const struct loaded *library)
{
    const size_t most = sizeof request.doubled.hooks / sizeof *request.doubled.hooks;
    uint32_t count;

    request.doubled.library = library->binary;
    count = ask(PATCH_ASK_DOUBLED, caller->set);
    for (uint32_t i = 0; i < count && i < most; i++)
        if (request.doubled.hooks[i] < caller->layout.hook_count)
            shared_store((hook_t **)caller->set_start + request.doubled.hooks[i], skip_hook);
}

static void scan(const struct extent *extent, uint32_t binary, bool permanent)
{
    uint32_t effects = ask(PATCH_ASK_CALLS, binary) ? request.calls.effects : CALLS_NOT_FOUND;

    if (effects & CALLS_INSTALL_FILTER)
        forbid_peeking();
    else if (effects & CALLS_ARE_PATCHED)
        pages_give_up(SLOW_CALLS_PATCHED, binary);
    else if (effects)
        pages_give_up(effects & CALLS_NOT_FOUND ? SLOW_CALLS_NOT_FOUND : SLOW_OWN_CALLS, binary);
    else if (request.calls.count && !permanent)
        pages_give_up(SLOW_SECOND_LIBC, 0);
    else if (request.calls.count && !(may_make_code() && mappings_watch(extent, &request.calls)))
        pages_give_up(SLOW_NOT_DIVERTED, binary);
}

static void add(struct link_map *map)
{
    struct loaded module = {map, .permanent = is_permanent(map), .is_new = true};

    if (map->l_ld == _DYNAMIC || (kernel_module && map->l_addr == kernel_module) ||
        map->l_addr == _r_debug.r_ldbase)
        return;
    if (!extent_find(&module.extent, map)) {
        pages_give_up(SLOW_LOADS_UNSEEN, 0);
        return;
    }
    module.binary = pool_ask(REQUEST_IDENTIFY, map->l_name, module.extent.start);
    if (!add_entry(module)) {
        pages_give_up(SLOW_LOADS_UNSEEN, 0);
        tell(0, PATCH_NO_ROOM);
    }
}

/* Entries are mostly in the loader's order, so the search goes on from the last one found. */
static struct loaded *find(const struct link_map *map)
{
    static uint32_t last_found;

    for (uint32_t i = 0; i < loaded_count; i++) {
        uint32_t index = (last_found + i) % loaded_count;

        if (lazy_item(&loaded, index)->map == map && !lazy_item(&loaded, index)->is_replaced)
            return lazy_item(&loaded, last_found = index);
    }
    return NULL;
}

/* A library that is on its way in is left to the thread that loads it. */
static void patch_new_modules(void)
{
    for_each_map(map)
        if (!find(map) && (!is_helper() || running_module(map).end))
            add(map);
    for_each_loaded(each) {
        if (!each->is_new)
            continue;
        patch(each);
        if (needs & PATCH_NEEDS_SCAN && !is_helper())
            scan(&each->extent, each->binary, each->permanent);
        for_each_loaded(caller)
            if (caller->awaits_library && caller->set_size && !caller->is_new)
                take_out_doubled(caller, each);
    }
    for_each_loaded(each)
        each->is_new = false;
}

/* libc unloads some libraries by itself, without a call of dlclose. */
bool patches_forget_unloaded(void)
{
    bool any = false;

    if (!loaded_count)
        return false;
    for_each_loaded(each)
        each->is_gone = true;
    for_each_map(map) {
        struct loaded *module = find(map);

        if (module)
            module->is_gone = false;
    }
    for_each_loaded(each)
        if (each->is_replaced)
            each->is_gone = find(each->map)->is_gone;
    /* Under the lock, as another thread may be switching one of these trampolines. */
    with_lock(tables) {
        for_each_loaded(each) {
            if (!each->is_gone)
                continue;
            any = true;
            pages_unmap(each->set_start, shared_swap(&each->set_size, 0));
            each->map = NULL;
        }
    }
    return any;
}

/* The system calls of another namespace's libc are not diverted. */
static void end_scan(void)
{
    if (!(needs & PATCH_NEEDS_SCAN))
        return;
    if (next_namespace(loader_state()))
        pages_give_up(SLOW_SECOND_LIBC, 0);
    mappings_settle();
}

void patches_add_loaded(void)
{
    if (!needs)
        return;
    patch_new_modules();
    end_scan();
}

static void scan_loader(void)
{
    const struct link_map *map = _r_debug.r_map;
    struct extent loader;

    while (map && map->l_addr != _r_debug.r_ldbase)
        map = map->l_next;
    if (map && extent_read(&loader, map->l_addr))
        scan(&loader, pool_ask(REQUEST_IDENTIFY, map->l_name, loader.start), true);
    else
        pages_give_up(SLOW_LOADS_UNSEEN, 0);
}

static uint32_t ask_for_needs(struct system_calls *filter_calls)
{
    uint32_t answer;

    kernel_module = NEXT(getauxval)(AT_SYSINFO_EHDR);
    if (!loaded_count)
        add(_r_debug.r_map);
    if (!loaded_count)
        return 0;
    answer = ask(PATCH_ASK_NEEDS, loaded.first->binary);
    *filter_calls = request.calls;
    return answer;
}

void patches_plan_for_running(struct system_calls *filter_calls)
{
    /* libc's system calls can be diverted only before it runs. */
    needs = (ask_for_needs(filter_calls) & ~PATCH_NEEDS_SCAN) | (needs & PATCH_NEEDS_SCAN);
    patches_forget_unloaded();
    for_each_loaded(each)
        each->is_new = !each->is_replaced;
    if (needs || loaded_count > 1)
        patch_new_modules();
}

void patches_list_for_undoing(void)
{
    for_each_loaded(each)
        if (each->set_size && !each->is_replaced)
            leave_to_recorder(each, CHANGE_UNDO_SET);
}

uint32_t patches_start(struct system_calls *filter_calls)
{
    needs = ask_for_needs(filter_calls);
    if (shared_load(&runtime.pool->sandboxed))
        needs &= ~PATCH_NEEDS_SCAN;
    if (needs)
        patch_new_modules();
    return needs;
}

void patches_finish_start(bool is_watched)
{
    if (!is_watched && needs & PATCH_NEEDS_LOADS)
        tell(0, PATCH_NO_LOADS);
    if (needs & PATCH_NEEDS_SCAN)
        scan_loader();
    if (!is_watched && needs & PATCH_NEEDS_SCAN)
        pages_give_up(SLOW_LOADS_UNSEEN, 0);
    end_scan();
}
