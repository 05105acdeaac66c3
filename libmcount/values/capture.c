#include "libmcount/abi/capture.h"
#include "libmcount/counters/counters.h"
#include "libmcount/values/values.h"

/* Up to this, copying takes less time than timing it would. */
enum { LONGEST_UNTIMED_TEXT = 128 };
/* On every architecture, those up to here are general ones. */
enum { ARGUMENT_REGISTERS = 10 };
/* What a step gives in place of its item's size. */
enum { FAILED = -1 };

struct capture_run {
    const struct hooked_call *call;
    struct payload *payload;
    unsigned char *items;
    uint16_t starts[MAX_CAPTURE_STEPS + 1]; /* of each item so far, and of the next */
};

/* From here on, the time is charged to no call. */
static void start_timing(const struct capture_run *run)
{
    if (!run->payload->start_ticks)
        run->payload->start_ticks = pool_ticks();
}

/* The first `count` items are there. */
static inline bool item_word(const struct capture_run *run, size_t count, struct item_word word,
                             uint64_t *value)
{
    size_t at;

    if (word.item >= count)
        return false;
    at = run->starts[word.item] + word.at;
    if (at + sizeof *value > run->starts[word.item + 1])
        return false;
    *value = *(const unaligned_word *)(run->items + at);
    return true;
}

/* A null pointer stays null, as a large offset could lead from it to memory that is there. */
static inline uintptr_t member_address(uint64_t pointer, int32_t offset)
{
    return pointer < ARCH_PAGE_SIZE ? 0 : pointer + offset;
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
        pages_learn(address, pages_generation());
        copy_bytes(to, (const void *)address, size);
        return true;
    }
    start_timing(run);
    return read(to, address, size);
}

/* These give the item's size, or FAILED. */
static long read_memory(struct capture_run *run, __typeof__(peek) *read, unsigned char *to,
                        uintptr_t address, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        part = within_page(address + done, size - done);
        if (!read_in_page(run, read, to + done, address + done, part))
            return FAILED;
    }
    return size;
}

static long end_text(unsigned char *item, size_t size, bool is_cut)
{
    *(unaligned_word *)item = size | (is_cut ? TEXT_CUT : 0);
    return TEXT_HEAD_SIZE + size;
}

/* Gives `end` or more if there is none before that. It reads whole words. */
static size_t find_nul(const unsigned char *text, size_t end)
{
    const uint64_t ones = UINT64_MAX / UINT8_MAX;

    for (size_t at = 0; at < end; at += sizeof ones) {
        uint64_t word = *(const unaligned_word *)(text + at);
        uint64_t zeros = (word - ones) & ~word & ones << 7;

        if (zeros)
            return at + __builtin_ctzll(zeros) / 8;
    }
    return end;
}

/* It has room for one byte more than `most`. */
static long read_text(struct capture_run *run, unsigned char *item, uintptr_t address, size_t most)
{
    unsigned char *to = item + TEXT_HEAD_SIZE;

    for (size_t done = 0, part; done <= most; done += part) {
        size_t length;

        part = within_page(address + done, most + 1 - done);
        if (!read_in_page(run, peek, to + done, address + done, part))
            return done ? end_text(item, done, true) : FAILED;
        length = find_nul(to + done, part);
        if (length < part)
            return end_text(item, done + length, false);
    }
    return end_text(item, most, true);
}

static long read_counted(struct capture_run *run, unsigned char *item, uintptr_t address,
                         size_t most, uint64_t length)
{
    size_t size = length < most ? length : most;

    return address && read_memory(run, peek, item + TEXT_HEAD_SIZE, address, size) != FAILED
               ? end_text(item, size, length > most)
               : FAILED;
}

/* Most function pointers lead into the program itself, and those then need no lock. */
static struct module module_of_code(const struct capture_run *run, uintptr_t address)
{
    static struct module program;
    struct module module;

    if (address < shared_load(&program.end) && address >= program.start)
        return program;
    start_timing(run);
    with_tables_locked() {
        module = module_known_at(address);
        if (module.end && module.start == runtime.program_start && !program.end) {
            program.start = module.start;
            program.binary = module.binary;
            shared_store(&program.end, module.end);
        }
    }
    return module;
}

/* Only now can an address be tied to a file: the library may be unloaded by the time it is read. */
static long place_code(struct capture_run *run, unsigned char *to, uintptr_t address)
{
    struct code_place place;
    struct module module;

    if (!address)
        return FAILED;
    module = module_of_code(run, address);
    place = (struct code_place){module.binary, address - module.start};
    copy_bytes(to, &place, sizeof place);
    return module.binary ? (long)sizeof place : FAILED;
}

/* It writes item number `index`, for which there is `room`. */
static __attribute__((noinline)) long take_step(struct capture_run *run, size_t index,
                                                const volatile struct capture_step *shared,
                                                size_t room)
{
    struct capture_step step = *shared;
    unsigned char *to = run->items + run->starts[index];
    uint64_t pointer = 0, length;

    if (room < (is_text_step(&step) ? TEXT_HEAD_SIZE + 1 : step.size) ||
        (step.kind >= CAPTURE_MEMORY && !item_word(run, index, step.pointer, &pointer)))
        return FAILED;
    if (step.size > LONGEST_UNTIMED_TEXT)
        start_timing(run);
    room -= TEXT_HEAD_SIZE;
    switch (step.kind) {
    case CAPTURE_REGISTER:
        return arch_read_register(run->call->registers, step.offset, to, step.size) ? step.size
                                                                                    : FAILED;
    case CAPTURE_STACK:
        return read_memory(run, peek_stack, to, (uintptr_t)(run->call->slot + 1) + step.offset,
                           step.size);
    case CAPTURE_ADDRESS:
        if (step.size != sizeof pointer)
            return FAILED;
        *(unaligned_word *)to = run->call->hook_return + step.offset;
        return step.size;
    case CAPTURE_MEMORY:
        return read_memory(run, peek, to, member_address(pointer, step.offset), step.size);
    case CAPTURE_TEXT:
        return read_text(run, to, member_address(pointer, step.offset),
                         step.size < room ? step.size : room - 1);
    case CAPTURE_COUNTED:
        return item_word(run, index, step.length, &length)
                   ? read_counted(run, to, pointer, step.size < room ? step.size : room, length)
                   : FAILED;
    case CAPTURE_CODE:
        return step.size == sizeof(struct code_place) ? place_code(run, to, pointer) : FAILED;
    default:
        return FAILED;
    }
}

static inline struct capture_program program_of(const struct hooked_call *call)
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
static inline bool copy_register(const struct capture_run *run,
                                 const volatile struct capture_step *step, unsigned char *to)
{
    uint32_t number = step->offset;

    if (step->kind != CAPTURE_REGISTER || number >= ARGUMENT_REGISTERS)
        return false;
    *(unaligned_word *)to = ((const unaligned_word *)run->call->registers)[number];
    return true;
}

/* The next most usual: an object in a known page. Gives its size, or 0 for take_step to try. */
static inline size_t copy_object(const struct capture_run *run, size_t index,
                                 const volatile struct capture_step *step, unsigned char *to,
                                 size_t room)
{
    struct item_word word = {step->pointer.item, step->pointer.at};
    size_t size = padded_item(step->size);
    uint64_t pointer;

    if (step->kind != CAPTURE_MEMORY || size - 1 >= room || !item_word(run, index, word, &pointer))
        return 0;
    pointer = member_address(pointer, step->offset);
    return within_page(pointer, size) == size && pages_read(to, pointer, size) ? size : 0;
}

/* Adds PART_VALUES. */
static inline void capture_values(const struct hooked_call *call, struct capture_program program,
                                  struct payload *payload)
{
    /* They are written first, just past where the part's header then goes. */
    unsigned char *items = payload->next + sizeof(struct part_header);
    long room = (payload->end - items - (long)sizeof(step_set_t)) & -ITEM_ALIGNMENT;
    step_set_t missing = 0;
    struct capture_run run;
    size_t used = 0;

    if (!program.steps || room < 0)
        return;
    run.call = call;
    run.payload = payload;
    run.items = items;
    for (size_t i = 0; i < program.count; i++) {
        const volatile struct capture_step *step = &program.steps[i];
        long size;

        run.starts[i] = used;
        if ((long)used < room && copy_register(&run, step, items + used))
            used += sizeof(uint64_t);
        else if ((size = copy_object(&run, i, step, items + used, room - used)) ||
                 (size = take_step(&run, i, step, room - used)) != FAILED)
            used += padded_item(size);
        else
            missing |= (step_set_t)1 << i;
    }
    if (missing >= MORE_MISSING) {
        *(step_set_t *)(items + used) = missing;
        used += sizeof missing;
        missing = MORE_MISSING;
    }
    *(struct part_header *)payload->next = (struct part_header){PART_VALUES, used, missing};
    payload->next = items + used;
}

/* A frame of its own, so that a plan without a payload needs little stack. */
static __attribute__((noinline)) void record_with_payload(const struct hooked_call *call,
                                                          struct capture_program program)
{
    size_t count = records_for(call->plan.payload_size);
    struct record records[count];
    struct payload payload = untimed_payload(records, count);

    if (counter_count()) {
        payload.start_ticks = pool_ticks();
        counters_add(&payload);
    }
    capture_values(call, program, &payload);
    payload_record(&payload, call->tag, (uintptr_t)call->slot);
}

void capture_record(const struct hooked_call *call)
{
    struct capture_program program = program_of(call);

    if (call->plan.program_size && !call->plan.actions && !counter_count())
        capture_compile(call, program);
    if (call->plan.payload_size && (program.steps || counter_count()))
        record_with_payload(call, program);
    else
        ftr_record(call->tag, (uintptr_t)call->slot);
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
