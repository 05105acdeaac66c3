#include "cmd/record/kernel/sample_stacks.h"

#include "cmd/record/unwind/unwinder.h"
#include "utils/base/text.h"

enum {
    LARGEST_COPY = 32 << 10,
    SMALLEST_COPY = 512,
    /* The kernel's ring lasts 1/16 s, for a thread to be scheduled, and all the room 1/4 s. */
    RING_FILLS_A_SECOND = 16,
    ROOM_FILLS_A_SECOND = 4,
    LEAST_SAMPLES_IN_RING = 32,
};

size_t sample_stack_size(const struct perf_ring *ring, uint64_t sample_hz)
{
    uint64_t bytes_a_second =
        MIN(ring->size * RING_FILLS_A_SECOND, perf_ring_room(ring) * ROOM_FILLS_A_SECOND);
    size_t size = MIN(bytes_a_second / sample_hz, ring->size / LEAST_SAMPLES_IN_RING);

    if (!arch_unwinding.perf_registers)
        return 0;
    return MAX(MIN(size, LARGEST_COPY), SMALLEST_COPY) & -sizeof(uint64_t);
}

void sample_stack_request(struct perf_event_attr *attributes, size_t stack_size)
{
    if (!stack_size)
        return;
    attributes->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attributes->sample_regs_user = arch_unwinding.perf_registers;
    attributes->sample_stack_user = stack_size;
}

struct sampled_process {
    struct memory_map *memory;
    pid_t pid;
};

static struct unwind_rules *find_rules(void *context, uint64_t address, uint64_t *offset)
{
    const struct sampled_process *process = context;

    return memory_map_rules(process->memory, process->pid, address, offset);
}

static bool read_memory(void *context, uint64_t address, void *bytes, size_t size)
{
    const struct sampled_process *process = context;

    return process_read_memory(process->pid, address, bytes, size);
}

/* A stub never changes, so it is read from the process once. */
static uint64_t behind_stub(void *context, uint64_t address)
{
    struct memory_map *memory = ((struct sampled_process *)context)->memory;
    uint64_t *caller = map_get(&memory->stubs, address);
    struct stub_targets targets;

    if (!memory->runtime.end && !memory->ran_untraced)
        return 0;
    if (!caller) {
        caller = map_intern(&memory->stubs, address, sizeof *caller);
        if (arch_read_stub(read_memory, context, address, &targets) &&
            (memory->ran_untraced || memory_map_is_runtime(memory, targets.hook)))
            *caller = targets.caller;
    }
    return *caller;
}

/* False if the sample has no registers of a 64-bit program. */
static bool read_user_state(struct cursor *body, struct stack_sample *sample)
{
    uint64_t size;

    if (!arch_unwinding.perf_registers || cursor_word(body) != PERF_SAMPLE_REGS_ABI_64)
        return false;
    for (int i = 0; i < UNWIND_REGISTERS; i++)
        sample->registers[arch_unwinding.perf_order[i]] = cursor_word(body);
    sample->stack = cursor_take(body, cursor_word(body));
    size = sample->stack.left ? cursor_word(body) : 0; /* how much of that was filled */
    sample->stack.left = MIN(sample->stack.left, size);
    return true;
}

/* `chain` starts with the program counter. */
static size_t find_user_frames(struct sampled_process *process, struct cursor chain,
                               struct cursor *body, struct unwound_frame *frames, size_t most)
{
    struct stack_sample sample = {.chain = chain};
    size_t count = 0;

    if (read_user_state(body, &sample)) {
        cursor_word(&sample.chain);
        return unwind_stack(&sample, &(struct process_code){find_rules, behind_stub, process},
                            frames, most);
    }
    for (; chain.left && count < most; count++)
        frames[count] =
            (struct unwound_frame){.address = cursor_word(&chain), .is_return_address = count > 0};
    return count;
}

static void add_frame(struct perf_decoder *decoder, struct kernel_event *event, uint64_t address,
                      struct kernel_symbol *symbol, uint32_t site)
{
    if (!event->stack_size) {
        event->address = address;
        event->symbol = symbol;
    }
    decoder->stack_sites[event->stack_size] = site;
    decoder->stack[event->stack_size++] = symbol;
}

/*
 * A sample in a PLT entry is named after it. So is a frame that --profile adds between a library
 * call and the code that it has led to, if that has another name, as the choice of an ifunc does.
 */
static struct kernel_symbol *find_plt_frame(struct perf_decoder *decoder,
                                            struct sampled_process *process,
                                            const struct unwound_frame *frame,
                                            const struct kernel_symbol *symbol,
                                            const struct kernel_event *event)
{
    const struct kernel_symbol *callee =
        frame->is_return_address ? decoder->stack[event->stack_size - 1] : NULL;
    uint64_t offset;
    struct unwind_rules *rules;
    AUTO_FREE char *name = NULL;
    const char *import;

    if (callee ? !event->sites || same_text(callee->module, symbol->module) : *symbol->name)
        return NULL;
    rules = find_rules(process, frame->address - frame->is_return_address, &offset);
    import = rules ? unwind_import_at(rules, offset, callee) : NULL;
    if (!import || (callee && same_text(callee->name, import)))
        return NULL;
    name = format_text("%s" PLT_SUFFIX, import);
    return kernel_symbol_add(&decoder->names.symbols,
                             (struct kernel_symbol){.name = name, .module = symbol->module});
}

static void add_user_frames(struct perf_decoder *decoder, struct known_thread *known,
                            struct cursor chain, struct cursor *body, struct kernel_event *event)
{
    struct sampled_process process = {threads_memory(&decoder->threads, known), known->thread.pid};
    struct kernel_symbols *symbols = &decoder->names.symbols;
    struct unwound_frame frames[MOST_STACK_FRAMES];
    size_t count =
        find_user_frames(&process, chain, body, frames, MOST_STACK_FRAMES - event->stack_size);

    event->stack_pointer = count ? frames->stack_pointer : 0;
    for (const struct unwound_frame *frame = frames;
         frame < frames + count && event->stack_size < MOST_STACK_FRAMES; frame++) {
        uint64_t address = frame->address - frame->is_return_address;
        struct kernel_symbol *symbol =
                                 memory_map_symbol(process.memory, process.pid, address, symbols),
                             *plt;

        if (!symbol && frame->is_return_address)
            break;
        if (!symbol)
            symbol = kernel_symbol_add(symbols,
                                       (struct kernel_symbol){.name = "", .module = "[unknown]"});
        if (frame->was_stub && !event->value)
            event->value = event->stack_size;
        plt = find_plt_frame(decoder, &process, frame, symbol, event);
        if (plt && !frame->is_return_address)
            symbol = plt;
        else if (plt && event->stack_size + 1 < MOST_STACK_FRAMES)
            add_frame(decoder, event, frame->address, plt, 0);
        add_frame(decoder, event, frame->address, symbol,
                  event->sites
                      ? memory_map_site(process.memory, process.pid, address, &decoder->sites)
                      : 0);
    }
}

void sample_stack_decode(struct perf_decoder *decoder, struct known_thread *known,
                         struct cursor *body, struct kernel_event *event)
{
    struct cursor chain = cursor_take(body, cursor_word(body) * sizeof(uint64_t));

    event->kind = KERNEL_SAMPLE;
    event->stack = decoder->stack;
    event->sites = decoder->wants_sites ? decoder->stack_sites : NULL;
    while (chain.left && event->stack_size < MOST_STACK_FRAMES) {
        uint64_t address = cursor_word(&chain);

        if (address == PERF_CONTEXT_USER) {
            add_user_frames(decoder, known, chain, body, event);
            return;
        }
        if (address >= PERF_CONTEXT_MAX)
            continue;
        add_frame(decoder, event, address,
                  names_function(&decoder->names, address - (event->stack_size > 0)), 0);
        event->id++;
    }
}
