#include "utils/import/import.h"

#include <stdarg.h>
#include <stdio.h>

#include "utils/base/activity.h"
#include "utils/trace/kernel/event.h"

enum { MAX_WARNINGS = 100 };

void import_begin(struct import_job *import, const struct run_start *start)
{
    trace_writer_init(&import->writer, import->descriptor, start);
    activity_begin("importing", 0);
}

bool import_end(struct import_job *import, const struct run_end *end, struct error *error)
{
    array_for_each(warning, &import->warnings)
        trace_writer_add(
            &import->writer, ENTRY_FACT,
            &(struct fact_entry){.topic = "import", .name = "warning", .text = *warning});
    trace_writer_deinit(&import->writer, end);
    return !import->writer.failure ||
           fail(error, "cannot write the converted trace: %s", strerror(import->writer.failure));
}

void import_warn(struct import_job *import, const char *format, ...)
{
    struct error warning;
    va_list arguments;

    if (import->warnings.count > MAX_WARNINGS)
        return;
    va_start(arguments, format);
    vsnprintf(warning.text, sizeof warning.text, format, arguments);
    va_end(arguments);
    array_for_each(known, &import->warnings)
        if (same_text(*known, warning.text))
            return;
    array_add(&import->warnings,
              copy_text(import->warnings.count < MAX_WARNINGS ? warning.text
                                                              : "further warnings are left out"));
}

void import_loss(struct import_job *import, uint64_t records, const char *cause)
{
    trace_writer_add(&import->writer, ENTRY_LOSS, &(struct loss_entry){records, cause});
    import->has_losses = true;
}

uint32_t import_schedule_function(struct import_job *import, enum function_kind kind)
{
    if (!import->schedule_functions) {
        struct function_entry entry = {.symbol = SCHEDULE_SYMBOL, .kind = FUNCTION_ASLEEP};

        entry.module =
            trace_writer_add_module(&import->writer, (struct module_entry){.path = KERNEL_MODULE});
        trace_writer_add_function(&import->writer, entry);
        entry.kind = FUNCTION_PREEMPTED;
        import->schedule_functions = trace_writer_add_function(&import->writer, entry);
    }
    return import->schedule_functions - (kind == FUNCTION_ASLEEP);
}
