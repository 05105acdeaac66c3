#include "cmd/record/inject/stacks.h"

#include <sys/ptrace.h>
#include <sys/uio.h>

enum { MOST_READ = 256 << 10, MOST_READS = 36, FRAME_ALIGNMENT = 16 };

/* glibc puts a thread's descriptor just above its stack. Any other stack is read to its end. */
static size_t read_stack(const struct stopped_thread *thread, uint64_t from, uint8_t *bytes)
{
    size_t size = MIN(REGISTER(thread->registers, thread_pointer) - from, MOST_READ);
    struct iovec local = {bytes, size}, remote = {(void *)from, size};

    return MAX(process_vm_readv(thread->tid, &local, 1, &remote, 1, 0), 0);
}

/* While a handler runs, its signal is blocked, unless it has asked for that not to be. */
static bool may_be_in_handler(const struct stopped_thread *thread)
{
    uint64_t mask = 0;

    ptrace(PTRACE_GETSIGMASK, thread->tid, sizeof mask, &mask);
    return mask;
}

/* Gives the stack pointer that an interrupted thread had on another stack, or 0. */
static uint64_t find_signal_frames(struct stopped_thread *thread, uint64_t start,
                                   const uint8_t *bytes, size_t size, resume_points_t *points)
{
    struct signal_frame frame;
    uint64_t other_stack = 0;

    for (size_t at = -start % FRAME_ALIGNMENT; at + SIGNAL_FRAME_SIZE <= size;
         at += FRAME_ALIGNMENT) {
        if (!arch_read_signal_frame(bytes + at, start + at, &frame))
            continue;
        array_add(points, {thread, frame.program_counter, start + at + frame.program_counter_at});
        if (!other_stack && frame.stack_pointer - start >= size)
            other_stack = frame.stack_pointer;
    }
    return other_stack;
}

static void keep_stack(const struct stopped_thread *thread, const uint8_t *bytes, size_t size,
                       thread_stacks_t *stacks)
{
    struct thread_stack stack = {.tid = thread->tid};

    for (int i = 0; i < UNWIND_REGISTERS; i++)
        stack.registers[i] = REGISTER(thread->registers, by_dwarf_number[i]);
    bytes_put(&stack.bytes, bytes, size);
    array_add(stacks, stack);
}

void stacks_read(struct pause *pause, resume_points_t *points, thread_stacks_t *stacks)
{
    static uint8_t bytes[MOST_READ];

    array_for_each(thread, &pause->threads) {
        uint64_t start = REGISTER(thread->registers, stack_pointer);

        array_add(points, {thread, .address = REGISTER(thread->registers, program_counter)});
        for (int i = 0; start && i < MOST_READS; i++) {
            size_t size = read_stack(thread, start, bytes);
            uint64_t other;

            if (stacks && !i)
                keep_stack(thread, bytes, size, stacks);
            other = find_signal_frames(thread, start, bytes, size, points);
            if (!other && size == MOST_READ && may_be_in_handler(thread))
                start += MOST_READ - SIGNAL_FRAME_SIZE;
            else
                start = other;
        }
    }
}

void stacks_free(thread_stacks_t *stacks)
{
    array_for_each(stack, stacks)
        array_free(&stack->bytes);
    array_free(stacks);
}

bool resume_point_move(const struct pause *pause, const struct resume_point *point,
                       uint64_t address)
{
    if (point->saved_at)
        return remote_write(pause->remote, point->saved_at, &address, sizeof address);
    if (point->thread->state == STOP_IN_KERNEL)
        return false;
    REGISTER(point->thread->registers, program_counter) = address;
    return thread_store_registers(point->thread);
}
