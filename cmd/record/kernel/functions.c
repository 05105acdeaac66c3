#include "cmd/record/kernel/functions.h"

#include "utils/trace/kernel/description.h"

static enum function_kind kind_of(const struct mode_frame *frame)
{
    switch (frame->mode) {
    case MODE_ASLEEP:
        return FUNCTION_ASLEEP;
    case MODE_PREEMPTED:
        return FUNCTION_PREEMPTED;
    case MODE_SYSCALL:
        return FUNCTION_SYSCALL;
    case MODE_FAULT:
        return FUNCTION_FAULT;
    case MODE_FUNCTION:
        return FUNCTION_KERNEL;
    default:
        return frame->state == STATE_IRQ ? FUNCTION_IRQ : FUNCTION_SOFTIRQ;
    }
}

struct kernel_function *kernel_function_of(struct kernel_functions *functions,
                                           const struct mode_frame *frame)
{
    enum function_kind kind = kind_of(frame);
    uint64_t key =
        (uint64_t)(frame->symbol ? frame->symbol->index : 0) << 16 | frame->mode << 8 | kind;
    struct kernel_function *function = map_get(&functions->all, key);

    if (!function) {
        function = allocate(1, sizeof *function);
        *function = (struct kernel_function){functions, frame->symbol, frame->mode, kind, 0};
        map_put(&functions->all, key, function);
    }
    return function;
}

char *kernel_function_name(enum mode mode, const struct kernel_symbol *symbol)
{
    AUTO_FREE char *name = symbol ? kernel_symbol_text(symbol) : copy_text(SCHEDULE_SYMBOL);

    if (mode == MODE_FAULT)
        return format_text(KERNEL_MARK_PREFIX "%s", name);
    if (mode >= MODE_IRQ && mode <= MODE_WORK)
        return format_text("%s:%s", mode_name(mode), name);
    return copy_text(name);
}

static void write_function(struct kernel_function *function, struct trace_writer *writer)
{
    struct kernel_functions *owner = function->owner;
    AUTO_FREE char *name = kernel_function_name(function->mode, function->symbol);
    struct function_entry entry = {.symbol = name, .kind = function->kind};

    if (!owner->module)
        owner->module =
            trace_writer_add_module(writer, (struct module_entry){.path = KERNEL_MODULE}) + 1;
    entry.module = owner->module - 1;
    if (function->mode == MODE_FUNCTION) {
        entry.address = function->symbol->address;
        entry.size = function->symbol->size;
    }
    function->id = trace_writer_add_function(writer, entry) + 1;
}

uint32_t kernel_function_id(struct kernel_function *function, struct trace_writer *writer)
{
    if (!function->id)
        write_function(function, writer);
    return function->id - 1;
}

void kernel_functions_deinit(struct kernel_functions *functions)
{
    for (struct kernel_function *function; (function = map_pop(&functions->all));)
        free(function);
}
