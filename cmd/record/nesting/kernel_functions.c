#include "cmd/record/nesting/kernel_functions.h"

#include "utils/analysis/system/mode_names.h"

struct kernel_function *kernel_function_of(struct kernel_functions *functions,
                                           const struct mode_frame *frame)
{
    enum function_kind kind = frame_function_kind(frame);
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

static void write_function(struct kernel_function *function, struct trace_writer *writer)
{
    struct kernel_functions *owner = function->owner;
    AUTO_FREE char *name = kernel_function_name(function->mode, function->symbol);
    struct function_entry entry = {.symbol = name, .kind = function->kind};

    if (!owner->module)
        owner->module =
            trace_writer_add_module(writer, (struct module_entry){.path = KERNEL_MODULE}) + 1;
    entry.module = owner->module - 1;
    /* Without its address, which differs from boot to boot. */
    if (function->mode == MODE_FUNCTION)
        entry.size = function->symbol->size;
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
    map_clear(&functions->all, free);
}
