/*
 * Unwinds a thread's stack, by the steps that the recorder has given for its return addresses.
 *
 * The thread keeps its last stack. Once a walk meets a frame of that, it only checks the words that
 * the rest of the walk would read. No check waits for another, so that is several times faster.
 */
#include "libmcount/resources/resources.h"

/* A stack that is deeper, or that meets a shortage, keeps only its innermost frames. */
enum { MOST_FRAMES = 1024, FEW_FRAMES = 8 };

struct walked_frame {
    const uintptr_t *slot;         /* of the return address into it */
    uintptr_t word;                /* that the slot has, which may be a stub */
    const uintptr_t *pointer_slot; /* where its callee has saved its frame pointer; or null */
    uintptr_t pointer;
    const struct known_address *known;
    uint32_t probe;
    bool needs_pointer; /* to unwind it or one of its callers */
    /* Its callee has realigned the stack. Then its slot can move and leave the old word behind. */
    bool can_move;
};

struct walk_memory {
    struct walked_frame last[MOST_FRAMES];  /* outermost first */
    struct walked_frame fresh[MOST_FRAMES]; /* innermost first */
};

struct walk {
    uintptr_t readable_end; /* from the innermost slot up to here */
    bool is_on_own_stack;
    bool has_passed_allocator;
    struct walked_frame *fresh;
    uint32_t room;
    uint32_t count;
    struct walked_frame *last;
    uint32_t shared; /* how many of those may still be a part of this stack */
};

/* Unwind tables can be wrong, most of all at the bottom of a coroutine's stack. */
static inline bool can_read(struct walk *walk, const uintptr_t *above, const uintptr_t *place)
{
    if (place <= above || (uintptr_t)place % sizeof *place)
        return false;
    if (__builtin_expect((uintptr_t)place < walk->readable_end, 1))
        return true;
    /* Page by page, so as to stop at the end of the stack's mapping. */
    for (; !walk->is_on_own_stack && arch_is_readable(walk->readable_end);
         walk->readable_end += ARCH_PAGE_SIZE)
        if ((uintptr_t)place < walk->readable_end + ARCH_PAGE_SIZE)
            return walk->readable_end += ARCH_PAGE_SIZE;
    return false;
}

/* Makes a frame that of its caller. */
static inline bool step_out(struct walk *walk, struct walked_frame *frame)
{
    const uintptr_t most_size = 1 << 24;
    struct frame_step step = frame->known->step;
    uintptr_t base = step.kind == STEP_FROM_STACK ? (uintptr_t)(frame->slot + 1) : frame->pointer;
    const uintptr_t *end = (const uintptr_t *)(base + step.end), *saved;

    if (step.kind == STEP_NONE || (uintptr_t)end - (uintptr_t)frame->slot > most_size)
        return false;
    saved = step.saved_pointer ? (const void *)((const char *)end + step.saved_pointer) : NULL;
    if (step.kind == STEP_REALIGNED) {
        saved = (const uintptr_t *)base;
        if (!can_read(walk, frame->slot, end) || *end - (uintptr_t)end > most_size)
            return false;
        end = (const uintptr_t *)*end;
    }
    if (!can_read(walk, frame->slot, end - 1) || (saved && !can_read(walk, frame->slot, saved)))
        return false;
    frame->slot = end - 1;
    frame->word = *frame->slot;
    frame->pointer_slot = saved;
    frame->pointer = saved ? *saved : frame->pointer;
    frame->can_move = step.kind == STEP_REALIGNED;
    return true;
}

/* Takes from a fresh walk how the frame was reached, which is what find_changed checks. */
static inline void note_callee(struct walked_frame *kept, const struct walked_frame *fresh)
{
    kept->pointer_slot = kept->needs_pointer || fresh->can_move ? fresh->pointer_slot : NULL;
    kept->can_move = fresh->can_move;
}

static inline bool is_same_frame(const struct walked_frame *old, const struct walked_frame *frame)
{
    return old->slot == frame->slot && old->word == frame->word &&
           (!old->needs_pointer || old->pointer == frame->pointer);
}

/* 0 if the frame's return address is still there, and nothing else of it needs checking. */
static inline uintptr_t doubt_about(const struct walked_frame *frame)
{
    return (*frame->slot ^ frame->word) | (uintptr_t)frame->pointer_slot;
}

/* The innermost of the frames before `end` that may no longer be on the stack, or null. */
static inline const struct walked_frame *find_changed(const struct walked_frame *first,
                                                      const struct walked_frame *end)
{
    /* One branch serves four frames, which deep stacks gain from. */
    while (end >= first + 4 && !(doubt_about(end - 1) | doubt_about(end - 2) |
                                 doubt_about(end - 3) | doubt_about(end - 4)))
        end -= 4;
    while (end-- > first)
        if (__builtin_expect(*end->slot != end->word, 0) ||
            (__builtin_expect(end->pointer_slot != NULL, 0) &&
             (*end->pointer_slot != end->pointer || end->can_move)))
            return end;
    return NULL;
}

/* Whether the last stack is still there, from this frame outwards. */
static inline bool joins_last(struct walk *walk, const struct walked_frame *frame)
{
    struct walked_frame *old = walk->last + walk->shared;
    const struct walked_frame *changed;

    while (old > walk->last && old[-1].slot < frame->slot)
        old--;
    walk->shared = old - walk->last;
    if (old-- == walk->last || !is_same_frame(old, frame))
        return false;
    changed = find_changed(walk->last, old);
    if (changed)
        walk->shared = changed - walk->last;
    else
        note_callee(old, frame);
    return !changed;
}

static inline const struct known_address *look_up(uintptr_t address)
{
    const struct known_address *known = address_find(address);

    if (known || !address)
        return known;
    while (is_stub(address))
        address = stub_site(address)->caller;
    return address_find(address) ?: address_learn(address);
}

/* Collects the frames that the last stack lacks. False if it has stopped inside an allocator. */
static inline bool collect(struct walk *walk, const uintptr_t *link, bool is_allocation)
{
    struct walked_frame frame = {link + 1, link[1], .pointer = link[0]};

    do {
        uintptr_t address = arch_plain_address(frame.word);

        if (joins_last(walk, &frame))
            return true;
        frame.known = look_up(address);
        if (frame.known && frame.known->address == (uintptr_t)ftr_wrapped_return) {
            if (is_allocation)
                return false;
            walk->has_passed_allocator = true;
        }
        if (!frame.known || !frame.known->binary)
            break;
        walk->fresh[walk->count++] = frame;
    } while (walk->count < walk->room && step_out(walk, &frame));
    walk->shared = 0;
    return true;
}

/* The innermost frames alone, and the very innermost if there is no room even for those. */
static uint32_t number_few(const struct walk *walk, const struct known_address *callee)
{
    for (uint32_t count = walk->count < FEW_FRAMES ? walk->count : FEW_FRAMES;; count /= 2) {
        uint32_t frame = 0, left = count;

        while (left && (frame = frame_of(frame, walk->fresh[left - 1].known, false)))
            left--;
        frame = left ? 0 : frame_of(frame, callee, true);
        if (frame || !count)
            return frame;
    }
}

/* Puts the new frames after the shared ones. Gives the innermost's probe; 0 without room. */
static inline uint32_t number_all(struct walk *walk, const struct known_address *callee)
{
    struct walked_frame *next = walk->last + walk->shared;
    uint32_t probe = walk->shared ? next[-1].probe : 0;
    bool needs_pointer = walk->shared && next[-1].needs_pointer;

    if (walk->shared + walk->count >= MOST_FRAMES)
        return 0;
    for (uint32_t i = walk->count; i-- > 0; next++) {
        struct frame_step step = walk->fresh[i].known->step;

        needs_pointer = step.kind > STEP_FROM_STACK || (needs_pointer && !step.saved_pointer);
        probe = frame_of(probe, walk->fresh[i].known, false);
        if (!probe)
            return 0;
        *next = walk->fresh[i];
        next->probe = probe;
        next->needs_pointer = needs_pointer;
        note_callee(next, &walk->fresh[i]);
    }
    return frame_of(probe, callee, true);
}

static inline struct walk walk_from(const uintptr_t *link, const struct stack_walker *walker)
{
    bool is_own = (uintptr_t)link - walker->low < walker->high - walker->low;

    return (struct walk){is_own ? walker->high : ((uintptr_t)(link + 1) | (ARCH_PAGE_SIZE - 1)) + 1,
                         .is_on_own_stack = is_own};
}

static __attribute__((noinline)) uint32_t
walk_few(const uintptr_t *link, const struct known_address *callee, bool is_allocation)
{
    struct walked_frame frames[FEW_FRAMES];
    struct walk walk = walk_from(link, &this_thread->walker);

    walk.fresh = walk.last = frames;
    walk.room = FEW_FRAMES;
    return collect(&walk, link, is_allocation) ? number_few(&walk, callee) : INSIDE_ALLOCATOR;
}

static __attribute__((noinline)) bool prepare(void)
{
    struct stream_origin origin;
    struct stack_walker *walker;

    if (!addresses_refresh() || !thread_obtain())
        return false;
    walker = &this_thread->walker;
    if (!walker->high) {
        origin_find_stack(&origin);
        walker->low = origin.stack_low;
        walker->high = origin.stack_high;
        with_guard()
            walker->memory = walker->memory ?: map_private(sizeof *walker->memory);
    }
    walker->count = 0;
    walker->unloads = shared_load(&address_table->unloads);
    return true;
}

/* A signal handler may have interrupted a walk, and may never go back to it. */
static inline bool is_in_use(const struct stack_walker *walker, const struct walk *walk,
                             const uintptr_t *link)
{
    return walker->user && !(walk->is_on_own_stack && link >= walker->user);
}

static __attribute__((noinline)) uint32_t walk_anew(const uintptr_t *link, const void *callee,
                                                    bool is_allocation)
{
    struct thread *thread = this_thread;
    const struct known_address *known;
    struct stack_walker *walker;
    struct walk walk;
    uint32_t frame;

    if ((!thread || !thread->walker.high || thread->walker.unloads != shared_load(&unload_count)) &&
        !prepare())
        return 0;
    walker = &this_thread->walker;
    known = look_up((uintptr_t)callee);
    if (!known)
        return 0;
    walk = walk_from(link, walker);
    if (!walker->memory || is_in_use(walker, &walk, link))
        return walk_few(link, known, is_allocation);
    walk.shared = walk.is_on_own_stack && !walker->user ? walker->count : 0;
    walker->user = link;
    walker->walks++;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    walk.fresh = walker->memory->fresh;
    walk.last = walker->memory->last;
    walk.room = MOST_FRAMES;
    frame = INSIDE_ALLOCATOR;
    if (collect(&walk, link, is_allocation)) {
        walker->frame = frame = number_all(&walk, known);
        walker->callee = callee;
        walker->count = frame && walk.is_on_own_stack && !walk.has_passed_allocator
                            ? walk.shared + walk.count
                            : 0;
    }
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    walker->user = NULL;
    return frame ?: walk_few(link, known, is_allocation);
}

/* By a signal handler that has made a walk of its own. */
static inline bool was_interrupted(const struct stack_walker *walker, uint32_t walks)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return shared_load(&walker->walks) != walks;
}

/* A loop comes here with the very same stack again and again. */
uint32_t stack_walk(const uintptr_t *link, const void *callee, bool is_allocation)
{
    const struct stack_walker *walker = this_thread ? &this_thread->walker : NULL;
    uint32_t walks = walker ? shared_load(&walker->walks) : 0, count = walker ? walker->count : 0;

    if (count && walker->callee == callee && !walker->user &&
        walker->unloads == shared_load(&unload_count)) {
        const struct walked_frame *last = walker->memory->last, *innermost = last + count - 1;
        uint32_t frame = walker->frame;

        if (is_same_frame(innermost, &(struct walked_frame){link + 1, link[1], .pointer = *link}) &&
            !find_changed(last, innermost) && !was_interrupted(walker, walks))
            return frame;
    }
    return walk_anew(link, callee, is_allocation);
}
