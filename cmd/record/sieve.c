#include "cmd/record/sieve.h"

static void on_entry(void *context, enum entry_type type, const void *any)
{
    const union any_entry *entry = any;
    struct sieve *sieve = context;

    if (type == ENTRY_MODULE)
        array_add(&sieve->module_paths, copy_text(entry->module.path));
    else if (type == ENTRY_FUNCTION)
        rulebook_add(&sieve->rules, &entry->function,
                     sieve->module_paths.items[entry->function.module]);
}

void sieve_init(struct sieve *sieve, struct record_options *options, struct trace_writer *writer,
                struct stream_context *context)
{
    *sieve = (struct sieve){.writer = writer};
    rulebook_init(&sieve->rules, &options->filters);
    writer->hooks = (struct writer_hooks){.context = sieve, .on_entry = on_entry};
    context->plans.options = options;
    context->plans.rules = &sieve->rules;
}

void sieve_deinit(struct sieve *sieve)
{
    sieve->writer->hooks = (struct writer_hooks){0};
    rulebook_deinit(&sieve->rules);
    texts_free(&sieve->module_paths);
}
