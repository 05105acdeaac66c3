#include "libmcount/abi/capture.h"
#include "libmcount/values/values.h"

typedef uint16_t unaligned_head __attribute__((aligned(1), may_alias));

/* Up to this, copying takes less time than timing it would. */
enum { LONGEST_UNTIMED_TEXT = 128 };
/* On every architecture, those up to here are general ones. */
enum { ARGUMENT_REGISTERS = 10 };

struct capture_run {
    const struct hooked_call *call;
    struct payload *payload;
    unsigned char *items;
    unsigned count;
    uint16_t starts[MAX_CAPTURE_STEPS + 1]; /* of each item's head, and of the next one's */
};

/* From here on, the time is charged to no call. */
static void start_timing(const struct capture_run *run)
{
    if (!run->payload->start_ticks)
        run->payload->start_ticks = pool_ticks();
}

static bool item_word(const struct capture_run *run, struct item_word word, uint64_t *value)
{
    size_t at;

    if (word.item >= run->count)
        return false;
    at = run->starts[word.item] + ITEM_HEAD_SIZE + word.at;
    if (at + sizeof *value > run->starts[word.item + 1])
        return false;
    *value = *(const unaligned_word *)(run->items + at);
    return true;
}

static size_t within_page(uintptr_t address, size_t size)
{
    size_t left = ARCH_PAGE_SIZE - address % ARCH_PAGE_SIZE;

    return size < left ? size : left;
}

/* The page that the call's frame starts in is in use, so it needs no asking about. */
static bool read_in_page(const struct capture_run *run, __typeof__(peek) *read, void *to,
                         uintptr_t address, size_t size)
{
    if (address < ARCH_PAGE_SIZE)
        return false;
    if (pages_read(to, address, size))
        return true;
    if ((address ^ (uintptr_t)run->call->slot) < ARCH_PAGE_SIZE) {
        copy_bytes(to, (const void *)address, size);
        return true;
    }
    start_timing(run);
    return read(to, address, size);
}

/* These give the item's head. */
static unsigned read_memory(struct capture_run *run, __typeof__(peek) *read, unsigned char *to,
                            uintptr_t address, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        part = within_page(address + done, size - done);
        if (!read_in_page(run, read, to + done, address + done, part))
            return ITEM_FAILED;
    }
    return size;
}

/* It has room for one byte more than `most`. */
static unsigned read_text(struct capture_run *run, unsigned char *to, uintptr_t address,
                          size_t most)
{
    for (size_t done = 0; done <= most;) {
        size_t end = done + within_page(address + done, most + 1 - done);

        if (!read_in_page(run, peek, to + done, address + done, end - done))
            return done ? done | ITEM_CUT : ITEM_FAILED;
        for (; done < end; done++)
            if (!to[done])
                return done;
    }
    return most | ITEM_CUT;
}

static unsigned read_counted(struct capture_run *run, unsigned char *to, uintptr_t address,
                             size_t most, struct item_word counter)
{
    uint64_t length;

    if (!address || !item_word(run, counter, &length))
        return ITEM_FAILED;
    return length > most ? read_memory(run, peek, to, address, most) | ITEM_CUT
                         : read_memory(run, peek, to, address, length);
}

/* Only now can an address be tied to a file: the library may be unloaded by the time it is read. */
static unsigned place_code(unsigned char *to, uintptr_t address)
{
    struct code_place place;
    struct module module;

    if (!address)
        return ITEM_FAILED;
    with_tables_locked()
        module = module_known_at(address);
    place = (struct code_place){module.binary, address - module.start};
    copy_bytes(to, &place, sizeof place);
    return module.binary ? sizeof place : ITEM_FAILED;
}

static __attribute__((noinline)) unsigned
take_step(struct capture_run *run, struct capture_step step, unsigned char *to, size_t room)
{
    uint64_t pointer = 0;

    if (room < (is_text_step(&step) ? 1 : step.size) ||
        (step.kind >= CAPTURE_MEMORY && !item_word(run, step.pointer, &pointer)))
        return ITEM_FAILED;
    if (step.size > LONGEST_UNTIMED_TEXT || (step.kind == CAPTURE_CODE && pointer))
        start_timing(run);
    switch (step.kind) {
    case CAPTURE_REGISTER:
        return arch_read_register(run->call->registers, step.offset, to, step.size) ? step.size
                                                                                    : ITEM_FAILED;
    case CAPTURE_STACK:
        return read_memory(run, peek_stack, to, (uintptr_t)(run->call->slot + 1) + step.offset,
                           step.size);
    case CAPTURE_ADDRESS:
        if (step.size != sizeof pointer)
            return ITEM_FAILED;
        *(unaligned_word *)to = run->call->hook_return + step.offset;
        return step.size;
    case CAPTURE_MEMORY:
        return read_memory(run, peek, to, pointer, step.size);
    case CAPTURE_TEXT:
        return read_text(run, to, pointer, step.size < room ? step.size : room - 1);
    case CAPTURE_COUNTED:
        return read_counted(run, to, pointer, step.size < room ? step.size : room, step.length);
    case CAPTURE_CODE:
        return step.size == sizeof(struct code_place) ? place_code(to, pointer) : ITEM_FAILED;
    default:
        return ITEM_FAILED;
    }
}

struct capture_program capture_program_of(const struct hooked_call *call)
{
    const volatile struct capture_header *shared = (const void *)call->program;
    struct capture_header header;
    size_t first, count;

    if (call->plan.program_size < sizeof header)
        return (struct capture_program){0};
    header = *shared;
    first = call->is_entry || !header.entry ? 0 : header.entry - 1;
    count = call->is_entry ? header.entry : header.exit;
    if (!count-- || count > MAX_CAPTURE_STEPS ||
        sizeof header + (first + count) * sizeof(struct capture_step) > call->plan.program_size)
        return (struct capture_program){0};
    return (struct capture_program){(const volatile struct capture_step *)(shared + 1) + first,
                                    count};
}

/* The usual step. `struct arch_registers` starts with these, by their DWARF numbers. */
static bool is_general_register(struct capture_step step)
{
    return step.kind == CAPTURE_REGISTER && step.size == sizeof(uint64_t) &&
           (uint32_t)step.offset < ARGUMENT_REGISTERS;
}

/* Steps that find no room for their head add nothing. */
void capture_values(const struct hooked_call *call, struct capture_program program,
                    struct payload *payload)
{
    size_t room = (payload->end - payload->next) & -PART_ALIGNMENT, used = 0;
    const unaligned_word *registers = (const void *)call->registers;
    /* They are written first, just past where the part's header then goes. */
    unsigned char *items = payload->next + sizeof(struct part_header);
    struct capture_run run;

    if (!program.steps || room < sizeof(struct part_header))
        return;
    room -= sizeof(struct part_header);
    run.call = call;
    run.payload = payload;
    run.items = items;
    run.starts[0] = 0;
    for (size_t i = 0; i < program.count && used + ITEM_HEAD_SIZE <= room; i++) {
        const volatile struct capture_step *shared = &program.steps[i];
        struct capture_step step = {shared->kind, shared->size, .offset = shared->offset};
        unsigned char *bytes = items + used + ITEM_HEAD_SIZE;
        unsigned head = sizeof(uint64_t);

        if (is_general_register(step) && used + ITEM_HEAD_SIZE + head <= room) {
            *(unaligned_word *)bytes = registers[step.offset];
        } else {
            run.count = i;
            head = take_step(&run, *shared, bytes, items + room - bytes);
        }
        *(unaligned_head *)(items + used) = head;
        used += ITEM_HEAD_SIZE + (head & ITEM_SIZE_MASK);
        run.starts[i + 1] = used;
    }
    payload_add(payload, PART_VALUES, used);
}

static bool records_result(struct plan plan, const unsigned char *program)
{
    return plan.program_size >= sizeof(struct capture_header) &&
           ((const volatile struct capture_header *)program)->exit;
}

bool capture_needs_exit_of(uint32_t caller_probe, uint32_t callee_probe)
{
    const unsigned char *caller_program = NULL, *callee_program = NULL;
    struct plan caller, callee;

    if (runtime.phase != PHASE_RECORDING)
        return false;
    caller = pool_plan(caller_probe, &caller_program);
    callee = pool_plan(callee_probe, &callee_program);
    return records_result(caller, caller_program) && !records_result(callee, callee_program) &&
           !(callee.actions & ACTION_TIMED);
}
