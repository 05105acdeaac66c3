#include "utils/import/pt/spool.h"

void spool_init(struct spool *spool, struct import_job *import, uint32_t thread, size_t *held)
{
    *spool = (struct spool){.import = import, .held = held};
    encoder_init(&spool->encoder, &import->writer, thread);
}

void spool_deinit(struct spool *spool)
{
    spool_flush(spool);
    encoder_deinit(&spool->encoder);
}

void spool_add_caller(struct spool *spool, uint64_t time_ns, struct code_function *function)
{
    if (spool->events.count && !spool->encoder.stack.calls.count &&
        spool->callers.count < MAX_FRAMES) {
        array_add(&spool->callers, function);
        return;
    }
    spool_flush(spool);
    spool_add(spool, (struct spooled){time_ns, {function}, SPOOLED_INHERIT, 0});
}

static void open_call(struct spool *spool, uint64_t time_ns, struct code_function *function,
                      enum spooled_type type)
{
    struct call_encoder *encoder = &spool->encoder;
    uint32_t id;

    if (!encoder->stack.calls.count)
        spool->is_in_user_call = !function->is_kernel;
    id = code_function_id(function, spool->import, spool->is_in_user_call);
    if (type == SPOOLED_INHERIT)
        encoder_inherit(encoder, time_ns, id);
    else if (function->is_kernel && spool->is_in_user_call)
        encoder_enter_kernel(encoder, time_ns, id);
    else
        encoder_enter(encoder, time_ns, id);
}

void spool_flush(struct spool *spool)
{
    struct call_encoder *encoder = &spool->encoder;

    for (size_t i = spool->callers.count; i--;)
        open_call(spool, spool->events.items[0].time_ns, spool->callers.items[i], SPOOLED_INHERIT);
    array_for_each(event, &spool->events) {
        if (event->type == SPOOLED_END)
            encoder_leave(encoder, event->time_ns, event->detail);
        else if (event->type == SPOOLED_GAP)
            encoder_gap(encoder, event->time_ns, 0);
        else if (event->type == SPOOLED_OFF_CPU)
            encoder_off_cpu(encoder, event->time_ns, event->end_ns,
                            import_schedule_function(spool->import, event->detail));
        else
            open_call(spool, event->time_ns, event->function, event->type);
    }
    *spool->held -= spool->events.count;
    array_free(&spool->events);
    array_free(&spool->callers);
}
