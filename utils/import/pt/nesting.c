#include "utils/import/pt/nesting.h"

enum {
    MAX_TAIL_CALLS = 256, /* as when recording: past this many, each replaces the one before */
    DEEPEST_SEARCH = 1 << 14,
    SYSTEM_CALL_SIZE = 2,
};

enum frame_type {
    FRAME_CALL,
    FRAME_RESOLVER, /* the loader, which the function that it finds replaces */
    FRAME_HANDLER,
    /* These two are not shown. */
    FRAME_STUB,  /* a call that has not reached its function yet */
    FRAME_LOCAL, /* a call within a function, as a retpoline makes */
};

struct pt_frame {
    struct code_function *function; /* null if it is not shown */
    uint64_t return_address;        /* 0 if unknown; for a handler, where the signal came */
    enum frame_type type;
    uint16_t tail_calls; /* the frames below that return with it */
    bool is_kernel;
};

static struct pt_frame *top(const struct nesting *nesting)
{
    return nesting->frames.count ? array_last(&nesting->frames) : NULL;
}

static bool is_on_top(const struct nesting *nesting, enum frame_type type)
{
    return top(nesting) && top(nesting)->type == type;
}

static bool is_stub(const struct code_function *function)
{
    return function->role == CODE_STUB || function->role == CODE_LAZY_STUB ||
           function->role == CODE_RETURN_STUB;
}

static bool is_start(const struct place *place)
{
    return place->address == place->start &&
           (place->function->role == CODE_FUNCTION || place->function->role == CODE_SWITCH);
}

static void end_frames(struct nesting *nesting, size_t kept, enum call_end end)
{
    for (; nesting->frames.count > kept; nesting->frames.count--)
        if (top(nesting)->function)
            spool_add(&nesting->spool, (struct spooled){nesting->now_ns, {0}, SPOOLED_END, end});
}

static void forget_frames(struct nesting *nesting)
{
    end_frames(nesting, 0, CALL_UNFINISHED);
    spool_flush(&nesting->spool);
}

static void push(struct nesting *nesting, struct pt_frame frame, bool is_entered)
{
    if (nesting->frames.count == MAX_FRAMES)
        forget_frames(nesting);
    frame.is_kernel = nesting->is_in_kernel;
    array_add(&nesting->frames, frame);
    if (frame.function)
        spool_add(&nesting->spool, (struct spooled){nesting->now_ns,
                                                    {frame.function},
                                                    is_entered ? SPOOLED_ENTRY : SPOOLED_INHERIT,
                                                    0});
}

/* The number of frames below this one and those that tail-called it. */
static size_t chain_start(const struct nesting *nesting, size_t index)
{
    while (index && nesting->frames.items[index].tail_calls)
        index--;
    return index;
}

/* The innermost frame, on this side of the kernel's border, with the address or the function. */
static struct pt_frame *find_frame(const struct nesting *nesting, uint64_t return_address,
                                   const struct code_function *function)
{
    size_t least = nesting->frames.count - MIN(nesting->frames.count, DEEPEST_SEARCH);

    for (size_t i = nesting->frames.count; i-- > least;) {
        struct pt_frame *frame = &nesting->frames.items[i];

        if (frame->is_kernel != nesting->is_in_kernel)
            break;
        if (function ? code_belongs_to(function, frame->function)
                     : frame->return_address == return_address && frame->type != FRAME_HANDLER)
            return frame;
    }
    return NULL;
}

static bool return_to(struct nesting *nesting, uint64_t address)
{
    const struct pt_frame *frame = address ? find_frame(nesting, address, NULL) : NULL;
    size_t index;

    if (!frame)
        return false;
    index = frame - nesting->frames.items;
    end_frames(nesting, index + 1, CALL_UNWOUND);
    end_frames(nesting, chain_start(nesting, index), CALL_RETURNED);
    return true;
}

/* A longjmp, an exception, or the way back from code that the function had jumped to. */
static bool unwind_to(struct nesting *nesting, const struct place *place)
{
    const struct pt_frame *frame = find_frame(nesting, 0, place->function);
    size_t kept;

    if (!frame)
        return false;
    kept = frame - nesting->frames.items + 1;
    end_frames(nesting, kept,
               chain_start(nesting, nesting->frames.count - 1) < kept ? CALL_RETURNED
                                                                      : CALL_UNWOUND);
    return true;
}

/* With `has_returned`, no frame is left because the outermost known call has just returned. */
static void find_place(struct nesting *nesting, const struct place *place, bool has_returned)
{
    const struct pt_frame *innermost = top(nesting);
    struct pt_frame frame = {.function = place->function, .is_kernel = nesting->is_in_kernel};

    if (is_stub(place->function) || unwind_to(nesting, place) ||
        (place->function->role == CODE_UNKNOWN && innermost && !has_returned))
        return;
    if (!innermost && has_returned && !is_start(place)) {
        spool_add_caller(&nesting->spool, nesting->now_ns, place->function);
        array_add(&nesting->frames, frame);
        return;
    }
    /* The kernel stops and starts tracing deep in its scheduler, and then finds its way back. */
    if (!nesting->is_in_kernel)
        forget_frames(nesting);
    push(nesting, frame, is_start(place));
}

static void take_call(struct nesting *nesting, const struct place *place)
{
    struct pt_frame frame = {.return_address = nesting->next_address};

    if (!is_start(place) && place->address == nesting->next_address)
        return; /* it only wants to know where it is */
    if (!is_start(place) && place->function == nesting->function)
        frame.type = FRAME_LOCAL;
    else if (is_stub(place->function))
        frame.type = FRAME_STUB;
    else
        frame.function = place->function;
    push(nesting, frame, true);
}

static void take_tail_call(struct nesting *nesting, const struct place *place, bool is_entered)
{
    struct pt_frame frame = *top(nesting);
    bool replaces = frame.type == FRAME_STUB || frame.type == FRAME_RESOLVER ||
                    frame.tail_calls == MAX_TAIL_CALLS;

    if (replaces)
        end_frames(nesting, nesting->frames.count - 1, CALL_RETURNED);
    if (frame.type == FRAME_HANDLER)
        frame.return_address = 0;
    frame.function = place->function;
    frame.tail_calls += !replaces;
    frame.type = nesting->function->role == CODE_LAZY_STUB ? FRAME_RESOLVER : FRAME_CALL;
    push(nesting, frame, is_entered);
}

/*
 * A jump to the start of a function is a tail call, and so is a stub's jump to anywhere. A jump
 * into the middle of a function that is open unwinds to it. Code without symbols has no known
 * starts, so there a jump within one file is taken to stay in its function.
 */
static void take_jump(struct nesting *nesting, const struct place *place)
{
    const struct code_function *from = nesting->function, *to = place->function;

    if (to == from || is_stub(to))
        return;
    while (is_on_top(nesting, FRAME_LOCAL))
        nesting->frames.count--;
    if (!top(nesting) || top(nesting)->is_kernel != nesting->is_in_kernel) {
        find_place(nesting, place, false);
        return;
    }
    if (is_start(place) || is_on_top(nesting, FRAME_STUB) || is_on_top(nesting, FRAME_RESOLVER))
        take_tail_call(nesting, place, true);
    else if (to->role == CODE_UNKNOWN ? to->file == from->file && !is_stub(from)
                                      : unwind_to(nesting, place))
        return;
    else if (to->file == from->file || is_stub(from) || to->role == CODE_UNKNOWN)
        take_tail_call(nesting, place, is_stub(from));
    else
        find_place(nesting, place, false);
}

/*
 * A return to an address that no call pushed is a retpoline's jump, the end of a signal handler, or
 * the end of a call that began before the trace did.
 */
static void take_return(struct nesting *nesting, const struct place *place)
{
    struct pt_frame first;
    size_t start;

    if (return_to(nesting, place->address))
        return;
    while (nesting->function->role == CODE_RETURN_STUB && top(nesting) && !top(nesting)->function)
        nesting->frames.count--;
    if (is_on_top(nesting, FRAME_LOCAL)) {
        nesting->frames.count--;
        take_jump(nesting, place);
        return;
    }
    if (!top(nesting) || top(nesting)->is_kernel != nesting->is_in_kernel) {
        find_place(nesting, place, true);
        return;
    }
    start = chain_start(nesting, nesting->frames.count - 1);
    first = nesting->frames.items[start];
    end_frames(nesting, start, CALL_RETURNED);
    if (first.type == FRAME_HANDLER) {
        nesting->user_address = first.return_address;
        nesting->is_leaving_handler = true;
    } else {
        find_place(nesting, place, !first.return_address);
    }
}

static void leave_kernel(struct nesting *nesting)
{
    while (top(nesting) && top(nesting)->is_kernel)
        end_frames(nesting, nesting->frames.count - 1, CALL_RETURNED);
    nesting->is_in_kernel = false;
}

/* No packet marks a signal. It shows as a return to the start of a function instead. */
static void resume_user(struct nesting *nesting, const struct place *place)
{
    bool was_in_kernel = nesting->is_in_kernel;

    leave_kernel(nesting);
    nesting->is_leaving_handler = false;
    /* A system call that is restarted goes back a step. */
    if (top(nesting) && (place->address == nesting->user_address ||
                         place->address == nesting->user_address - SYSTEM_CALL_SIZE))
        return;
    if (top(nesting) && is_start(place))
        push(nesting,
             (struct pt_frame){place->function, nesting->user_address, FRAME_HANDLER, 0, 0}, true);
    else if (!top(nesting) || top(nesting)->return_address != place->address ||
             !return_to(nesting, place->address))
        find_place(nesting, place, was_in_kernel && !top(nesting));
}

static void resume_kernel(struct nesting *nesting, const struct place *place)
{
    bool is_trap = nesting->departure == LEFT_BY_TRAP;
    bool was_in_kernel = nesting->is_in_kernel;

    nesting->is_in_kernel = true;
    if (is_trap || !was_in_kernel)
        push(nesting,
             (struct pt_frame){place->function, was_in_kernel ? nesting->next_address : 0,
                               FRAME_CALL, 0, 0},
             is_trap || is_start(place) || place->function->role == CODE_UNKNOWN);
    else if (nesting->departure == LEFT_BY_FAR_RETURN ? !return_to(nesting, place->address)
                                                      : place->address != nesting->next_address)
        find_place(nesting, place, nesting->departure == LEFT_BY_FAR_RETURN && !top(nesting));
}

static void advance(struct nesting *nesting, uint64_t time_ns)
{
    struct off_cpu_stretch stretch;

    while (nesting->task && task_take_off_cpu(nesting->task, nesting->now_ns, time_ns, &stretch))
        if (top(nesting))
            spool_add(&nesting->spool, (struct spooled){stretch.start_ns,
                                                        {.end_ns = stretch.end_ns},
                                                        SPOOLED_OFF_CPU,
                                                        stretch.kind});
    nesting->now_ns = MAX(nesting->now_ns, time_ns);
}

static void show_gap(struct nesting *nesting)
{
    spool_add(&nesting->spool, (struct spooled){nesting->now_ns, {0}, SPOOLED_GAP, 0});
    spool_flush(&nesting->spool);
    nesting->has_gap = false;
}

void nesting_arrive(struct nesting *nesting, uint64_t time_ns, const struct place *place)
{
    bool is_kernel = is_kernel_address(place->address);
    enum departure departure =
        is_kernel == nesting->is_in_kernel ? nesting->departure : LEFT_UNSEEN;

    if (time_ns > nesting->now_ns)
        advance(nesting, time_ns);
    if (unlikely(nesting->has_gap))
        show_gap(nesting);
    if (departure == LEFT_BY_JUMP)
        take_jump(nesting, place);
    else if (departure == LEFT_BY_CALL)
        take_call(nesting, place);
    else if (departure == LEFT_BY_RETURN)
        take_return(nesting, place);
    else if (departure != LEFT_NOT && is_kernel)
        resume_kernel(nesting, place);
    else if (departure != LEFT_NOT)
        resume_user(nesting, place);
    nesting->function = place->function;
    nesting->departure = LEFT_NOT;
}

void nesting_depart(struct nesting *nesting, enum departure departure, uint64_t next_address)
{
    nesting->departure = departure;
    nesting->next_address = next_address;
    if (departure == LEFT_BY_TRAP && !nesting->is_in_kernel && !nesting->is_leaving_handler)
        nesting->user_address = next_address;
}

void nesting_pause(struct nesting *nesting, uint64_t time_ns, const struct place *place)
{
    enum departure departure = nesting->departure;

    advance(nesting, time_ns);
    if (departure == LEFT_BY_FAR_RETURN)
        leave_kernel(nesting);
    else if (place->function && departure != LEFT_BY_TRAP && departure != LEFT_UNSEEN)
        nesting_arrive(nesting, time_ns, place);
    nesting->departure = LEFT_UNSEEN;
}

void nesting_gap(struct nesting *nesting, uint64_t time_ns)
{
    forget_frames(nesting);
    advance(nesting, time_ns);
    nesting->departure = LEFT_UNSEEN;
    nesting->is_in_kernel = nesting->is_leaving_handler = false;
    nesting->has_gap = true;
}

void nesting_deinit(struct nesting *nesting)
{
    end_frames(nesting, 0, CALL_UNFINISHED);
    if (nesting->has_gap)
        show_gap(nesting);
    spool_deinit(&nesting->spool);
    array_free(&nesting->frames);
}
