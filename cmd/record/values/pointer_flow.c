/* A data-flow analysis: it sweeps over a function until nothing changes where its paths meet. */
#include "cmd/record/values/pointer_flow.h"

enum { SPILLS = 16, MOST_SWEEPS = 16, MOST_STEPS = 1 << 17 };
#define NO_STEP UINT32_MAX

struct flow_state {
    struct pointer registers[FLOW_REGISTERS];
    struct {
        int64_t place; /* in the frame; 0 for none */
        struct pointer value;
    } spills[SPILLS];
    uint32_t prepared;
};

struct flow_place {
    struct flow_state *state; /* at a step that is jumped to, once it has been reached */
    uint32_t target;          /* of a jump inside the function, or NO_STEP */
    uint32_t earliest_after;
    bool is_target;
};

struct flow_run {
    struct flow_code code;
    struct flow_place *places;     /* by step */
    struct flow_state *table_jump; /* at the jumps whose targets are not known */
    bool has_changed;
    struct pointer_flow *found; /* in the last sweep */
};

static struct pointer either(struct pointer a, struct pointer b)
{
    if (!same_base(a, b))
        return b.kind > a.kind ? b : a;
    if (!a.varies && (b.varies || a.offset != b.offset)) {
        a.offset = MIN(a.offset, b.offset);
        a.varies = true;
    }
    return a;
}

ALWAYS_INLINE void merge_pointer(struct flow_run *run, struct pointer *into, struct pointer from)
{
    struct pointer merged;

    if (likely(same_base(*into, from) && into->offset == from.offset &&
               into->varies == from.varies))
        return;
    merged = either(*into, from);
    run->has_changed |= !same_base(merged, *into) || merged.varies != into->varies;
    *into = merged;
}

static int find_spill(const struct flow_state *state, int64_t place)
{
    for (int i = 0; i < SPILLS; i++)
        if (state->spills[i].place == place)
            return i;
    return -1;
}

static void merge(struct flow_run *run, struct flow_state **place, const struct flow_state *from)
{
    struct flow_state *into = *place;

    if (!into) {
        *place = memcpy(allocate(1, sizeof *from), from, sizeof *from);
        run->has_changed = true;
        return;
    }
    for (int i = 0; i < FLOW_REGISTERS; i++)
        merge_pointer(run, &into->registers[i], from->registers[i]);
    for (int i = 0; i < SPILLS; i++) {
        int same = into->spills[i].place ? find_spill(from, into->spills[i].place) : -1;

        if (same >= 0)
            merge_pointer(run, &into->spills[i].value, from->spills[same].value);
    }
    run->has_changed |= into->prepared & ~from->prepared;
    into->prepared &= from->prepared;
}

static struct pointer value_of(const struct flow_state *state, int operand)
{
    return operand == NO_OPERAND ? (struct pointer){0} : state->registers[operand];
}

static struct pointer address_of(const struct flow_state *state, const struct flow_step *step)
{
    struct pointer at = value_of(state, step->base), index = value_of(state, step->index);

    /* Any number is of the kind BASE_OTHER, so that does not outweigh an array's address. */
    if (!step->is_scaled && index.kind > MAX(at.kind, BASE_OTHER))
        at = index;
    at.varies |= step->index != NO_OPERAND;
    at.offset = (int64_t)((uint64_t)at.offset + step->offset);
    return at;
}

static bool is_spill(struct pointer at, const struct flow_step *step)
{
    return at.kind == BASE_FRAME && !at.varies && step->size == POINTER_SIZE;
}

static struct pointer load(const struct flow_state *state, struct pointer at,
                           const struct flow_step *step, uint32_t number)
{
    int spill = is_spill(at, step) && at.offset < 0 ? find_spill(state, at.offset) : -1;

    if (spill >= 0)
        return state->spills[spill].value;
    if (is_spill(at, step) && at.offset >= 0)
        return (struct pointer){.kind = BASE_PARAMETER, .id = FLOW_REGISTERS + at.offset};
    return (struct pointer){.kind = BASE_OTHER, .id = number};
}

static void store(struct flow_state *state, struct pointer at, const struct flow_step *step)
{
    struct pointer value = value_of(state, step->operand);
    int spare;

    if (at.kind != BASE_FRAME || at.varies)
        return;
    for (int i = 0; i < SPILLS; i++)
        if ((uint64_t)state->spills[i].place - at.offset < step->size)
            state->spills[i].place = 0;
    if (is_spill(at, step) && value.kind > BASE_OTHER && (spare = find_spill(state, 0)) >= 0) {
        state->spills[spare].place = at.offset;
        state->spills[spare].value = value;
    }
}

static void set(const struct flow_run *run, struct flow_state *state, int operand,
                struct pointer value)
{
    if (operand == NO_OPERAND)
        return;
    /* As when it is aligned. */
    if (operand == run->code.stack_pointer && value.kind != BASE_FRAME)
        value = (struct pointer){state->registers[operand].offset, 0, BASE_FRAME, true};
    state->registers[operand] = value;
    state->prepared |= UINT32_C(1) << operand;
}

static void note_call(struct flow_run *run, const struct flow_state *state, uint32_t number)
{
    const struct flow_step *step = &run->code.steps.items[number];

    if (!run->found)
        return;
    array_add(
        &run->found->calls,
        {.address = step->address,
         .next = step->address + step->length,
         .target = step->offset,
         .step = number,
         .earliest_after = step->kind == STEP_CALL ? run->places[number].earliest_after : NO_STEP,
         .prepared = state->prepared});
    memcpy(array_last(&run->found->calls)->arguments, state->registers,
           sizeof run->found->calls.items->arguments);
}

static void jump(struct flow_run *run, const struct flow_state *state, uint32_t number)
{
    const struct flow_step *step = &run->code.steps.items[number];
    uint32_t target = run->places[number].target;

    if (target != NO_STEP)
        merge(run, &run->places[target].state, state);
    else if (!step->offset)
        merge(run, &run->table_jump, state);
    /* Through a register, it is a call only if the frame is gone. */
    if (target == NO_STEP && (step->offset || state->registers[run->code.stack_pointer].offset ==
                                                  run->code.entry_offset))
        note_call(run, state, number);
}

static void take_step(struct flow_run *run, struct flow_state *state, uint32_t number)
{
    const struct flow_step *step = &run->code.steps.items[number];
    bool has_address = step->kind >= STEP_ADDRESS && step->kind <= STEP_STORE;
    struct pointer at = has_address ? address_of(state, step) : (struct pointer){0};

    if (run->found &&
        (step->kind == STEP_STORE || (step->kind == STEP_LOAD && at.kind == BASE_PARAMETER)))
        array_add(&run->found->accesses, {at, number, step->size, step->kind == STEP_STORE});
    switch (step->kind) {
    case STEP_CLOBBER:
        set(run, state, step->operand, (struct pointer){.kind = BASE_OTHER, .id = number});
        break;
    case STEP_ADDRESS:
        set(run, state, step->operand, at);
        break;
    case STEP_CHOOSE:
        set(run, state, step->operand,
            either(value_of(state, step->base), value_of(state, step->index)));
        break;
    case STEP_LOAD:
        set(run, state, step->operand, load(state, at, step, number));
        break;
    case STEP_STORE:
        store(state, at, step);
        break;
    case STEP_CALL:
        /* The compiler uses no other register afterwards unless it knows that it is unchanged. */
        note_call(run, state, number);
        state->prepared = 0;
        set(run, state, run->code.result, (struct pointer){.kind = BASE_RESULT, .id = number});
        break;
    case STEP_BRANCH:
    case STEP_JUMP:
        jump(run, state, number);
        break;
    default:
        break;
    }
}

static struct flow_state entry_state(const struct flow_code *code)
{
    struct flow_state state = {0};

    for (unsigned i = 0; i < CALL_REGISTERS; i++)
        if (arch_is_argument_register(i))
            state.registers[i] = (struct pointer){.kind = BASE_PARAMETER, .id = i};
    state.registers[code->stack_pointer] =
        (struct pointer){.offset = code->entry_offset, .kind = BASE_FRAME};
    return state;
}

static void sweep(struct flow_run *run)
{
    struct flow_state state = entry_state(&run->code);
    bool is_reached = true, follows_jump = false;

    run->has_changed = false;
    for (uint32_t number = 0; number < run->code.steps.count; number++) {
        struct flow_place *place = &run->places[number];
        /* Code that nothing else leads to is taken to be a case of a switch. */
        const struct flow_state *known = follows_jump ? run->table_jump : NULL;
        uint8_t kind = run->code.steps.items[number].kind;

        if (place->is_target && is_reached)
            merge(run, &place->state, &state);
        known = place->is_target ? place->state : known;
        if (known)
            state = *known;
        is_reached |= known != NULL;
        if (is_reached)
            take_step(run, &state, number);
        follows_jump = kind == STEP_JUMP || kind == STEP_END;
        is_reached &= !follows_jump;
    }
}

static void find_places(struct flow_run *run, uint64_t start, uint64_t size)
{
    const struct flow_step *steps = run->code.steps.items;
    uint32_t count = run->code.steps.count, earliest = count;

    for (uint32_t number = count; number-- > 0;) {
        struct flow_place *place = &run->places[number];
        bool is_jump = steps[number].kind == STEP_BRANCH || steps[number].kind == STEP_JUMP;
        uint64_t target = steps[number].offset;

        place->target = is_jump && target - start < size
                            ? array_count_up_to(&run->code.steps, address, target - 1)
                            : NO_STEP;
        if (place->target < count)
            run->places[place->target].is_target = true;
        else
            place->target = NO_STEP;
        earliest = MIN(earliest, is_jump && !target ? 0 : MIN(number, place->target));
        place->earliest_after = earliest;
    }
    /* One jump back can lead to another. */
    for (uint32_t number = 0; number < count; number++)
        run->places[number].earliest_after =
            run->places[run->places[number].earliest_after].earliest_after;
}

void pointer_flow_init(struct pointer_flow *flow, const struct code *code, uint64_t start,
                       uint64_t size)
{
    struct flow_run run = {.has_changed = true};

    *flow = (struct pointer_flow){0};
    arch_read_flow(code, start, size, &run.code);
    run.code.steps.count = MIN(run.code.steps.count, MOST_STEPS);
    run.places = allocate(run.code.steps.count + 1, sizeof *run.places);
    find_places(&run, start, size);
    for (int i = 0; i < MOST_SWEEPS && run.has_changed; i++)
        sweep(&run);
    run.found = flow;
    sweep(&run);
    for (size_t i = 0; i < run.code.steps.count; i++)
        free(run.places[i].state);
    free(run.places);
    free(run.table_jump);
    array_free(&run.code.steps);
}

void pointer_flow_deinit(struct pointer_flow *flow)
{
    array_free(&flow->accesses);
    array_free(&flow->calls);
}
