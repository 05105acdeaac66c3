#include "cmd/record/resources/stack_writer.h"

#include "utils/symbol/name.h"

/* The call sites by which a place leads to one function. Each is 1 more than its id, or 0. */
struct known_call {
    const struct called_function *called;
    /* The function that is really called there, if that has gone on by a jump; else null. */
    struct called_function *jumper;
    uint32_t jumper_site;
    uint32_t site;
};

struct return_place {
    struct numbered_binary *binary; /* null in the runtime, and where that is not known */
    uint32_t offset;
    struct called_function *function;
    struct map calls; /* by the id of the function */
};

static void place_destroy(void *place)
{
    map_clear(&((struct return_place *)place)->calls, free);
    free(place);
}

void stack_writer_deinit(struct stack_writer *stacks)
{
    array_free(&stacks->frames);
    map_clear(&stacks->places, place_destroy);
}

static struct probe_target target_of(struct numbered_binary *binary, uint32_t offset)
{
    const struct trampoline *trampoline = array_at_or_below(&binary->trampolines, callee, offset);
    uint64_t address = binary->module.base + offset - 1;
    struct probe_target target = {FUNCTION_OTHER, binary, .symbol = {address, 0, "", "", false}};

    if (binary->patched)
        return trampoline && !trampoline->import
                   ? (struct probe_target){FUNCTION_OTHER, trampoline->binary,
                                           .symbol = trampoline->symbol}
                   : (struct probe_target){0};
    if (numbered_symbols(binary))
        target.symbol = binary_function_at(binary->symbols, address);
    return target;
}

static struct return_place *place_of(struct stack_writer *stacks, struct probe frame)
{
    uint64_t key = (uint64_t)frame.binary << 32 | frame.offset;
    struct return_place *place = map_get(&stacks->places, key);
    struct numbered_binary *binary = binaries_get(stacks->probes->binaries, frame.binary);
    struct probe_target target;

    if (place)
        return place;
    place = map_intern(&stacks->places, key, sizeof *place);
    if (!binary || !frame.binary || same_text(basename(binary->module.path), RUNTIME_NAME))
        return place;
    target = target_of(binary, frame.offset);
    if (target.binary)
        *place = (struct return_place){binary, frame.offset,
                                       .function = probes_called_function(stacks->probes, &target)};
    return place;
}

/* `number` is what the site writer has just given. */
static uint32_t last_site(const struct site_writer *sites, uint16_t number)
{
    return number ? sites->sites.count : 0;
}

static const struct known_call *call_from(struct stack_writer *stacks, struct return_place *place,
                                          struct called_function *called)
{
    struct known_call *call = map_intern(&place->calls, called->id, sizeof *call);
    struct site_writer *sites = &stacks->probes->sites;
    struct probe_target jumper = {FUNCTION_OTHER, .binary = place->binary};

    if (call->called)
        return call;
    call->called = called;
    /* A piece that the compiler has split off is still the function that was called. */
    if (find_jumping_function(place->binary, place->offset, called, &jumper.symbol) &&
        !have_same_stem(jumper.symbol.name, called->symbol.name)) {
        call->jumper = probes_called_function(stacks->probes, &jumper);
        call->jumper_site = last_site(
            sites, site_writer_add_call(sites, call->jumper, place->binary, place->offset));
        call->site =
            last_site(sites, site_writer_add_jump(sites, called, place->binary, jumper.symbol));
    } else {
        call->site =
            last_site(sites, site_writer_add_call(sites, called, place->binary, place->offset));
    }
    return call;
}

static uint32_t write_entry(struct stack_writer *stacks, uint32_t parent,
                            const struct called_function *function, uint32_t site)
{
    trace_writer_add(stacks->probes->writer, ENTRY_STACK,
                     &(struct stack_entry){++stacks->entries, parent, function->id, site});
    return stacks->entries;
}

static struct written_frame write_frame(struct stack_writer *stacks, struct written_frame outer,
                                        struct return_place *place)
{
    const struct known_call *call;

    if (!place->binary)
        return outer.entry ? outer : (struct written_frame){0, place};
    if (!outer.entry)
        return (struct written_frame){write_entry(stacks, 0, place->function, 0), place};
    call = call_from(stacks, outer.place, place->function);
    if (call->jumper)
        outer.entry = write_entry(stacks, outer.entry, call->jumper, call->jumper_site);
    return (struct written_frame){write_entry(stacks, outer.entry, place->function, call->site),
                                  place};
}

uint32_t stack_writer_add(struct stack_writer *stacks, uint32_t frame)
{
    struct pool *pool = stacks->probes->pool;
    ARRAY(struct probe) unwritten = {0};
    struct written_frame written = {0};

    if (frame >= MAX_PROBES || frame > shared_load(&pool->last_probe))
        return 0;
    array_extend(&stacks->frames, frame + 1);
    stacks->has_cut_stacks |= frame >= LAST_FRAME_PROBE;
    /* A frame is made after the one outside it, so this ends whatever the pool holds. */
    while (!stacks->frames.items[frame].place) {
        struct probe probe = *(volatile struct probe *)&pool->probes[frame];
        uint32_t outer = probe.hook;

        if (probe.form != SITE_OF_FRAME)
            break;
        probe.hook = frame;
        array_add(&unwritten, probe);
        frame = outer < frame ? outer : 0;
    }
    for (written = stacks->frames.items[frame]; unwritten.count; unwritten.count--) {
        struct probe probe = *array_last(&unwritten);

        written = write_frame(stacks, written, place_of(stacks, probe));
        stacks->frames.items[probe.hook] = written;
    }
    array_free(&unwritten);
    return written.entry;
}
