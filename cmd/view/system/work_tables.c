/* What the kernel was asked to do: system calls, handlers and block requests. */
#include <inttypes.h>

#include "cmd/view/system/system_tables.h"
#include "utils/trace/kernel/description.h"

/* Adds "ENOENT=2 EINTR=1", and the same as an object for JSON. */
static void add_error_codes(struct table *table, const struct system_call_row *call)
{
    json_t *object = table_add_json(table, json_object);
    AUTO_FREE char *text = copy_text("");

    array_for_each(error, &call->codes) {
        struct number_text result = system_call_result(-error->code);
        AUTO_FREE char *before = text;

        if (object)
            json_set_count(object, result.text + 1, error->count);
        text = format_text("%s%s%s=%" PRIu64, before, *before ? " " : "", result.text + 1,
                           error->count);
    }
    table_add_text(table, text);
}

void show_system_calls(const struct system_view *view, const struct system_summary *summary)
{
    struct table table = table_start(&view->result, "syscalls");
    unsigned if_split = only_if(summary->request.per == PER_THREAD);

    table.most_rows = view->most_rows;
    table_add_column(&table, "Total", "total", VALUE_TIME, SORT_KEY);
    table_add_column(&table, "Avg", "avg", VALUE_TIME, 0);
    table_add_column(&table, "Max", "max", VALUE_TIME, 0);
    table_add_column(&table, "Running", "running", VALUE_TIME, 0);
    table_add_column(&table, "Asleep", "sleep", VALUE_TIME, 0);
    table_add_column(&table, "Pre-empted", "preempted", VALUE_TIME, RARE_IN_TEXT);
    table_add_column(&table, "Interrupted", "interrupted", VALUE_TIME,
                     RARE_IN_TEXT | only_if(summary->recorded & HAS_HANDLERS & ~HAS_WORK));
    table_add_column(&table, "Calls", "calls", VALUE_COUNT, 0);
    table_add_column(&table, "Untimed", "untimed", VALUE_COUNT, RARE_IN_TEXT);
    table_add_column(&table, "Errors", "errors", VALUE_COUNT, 0);
    table_add_column(&table, NULL, "pid", VALUE_ID, if_split);
    table_add_column(&table, "TID", "tid", VALUE_ID, if_split);
    table_add_column(&table, "Thread", "thread", VALUE_TEXT, if_split);
    table_add_column(&table, "System call", "name", VALUE_TEXT, 0);
    table_add_json_column(&table, "error-codes");
    table_add_column(&table, "Error codes", "error-codes", VALUE_TEXT, RARE_IN_TEXT | NO_JSON);
    array_for_each(each, &summary->system_calls.rows) {
        const struct system_call_row *call = *each;
        const struct kernel_thread *thread = &summary->threads.items[call->task].thread;

        table_add_number(&table, call->total_ns);
        add_average_and_most(&table, &call->time);
        table_add_number(&table, call->running_ns);
        table_add_number(&table, call->asleep_ns);
        table_add_number(&table, call->preempted_ns);
        table_add_number(&table, call->interrupted_ns);
        table_add_number(&table, call->calls);
        table_add_number(&table, call->calls - call->time.count);
        table_add_number(&table, call->errors);
        table_add_number(&table, thread->pid);
        table_add_number(&table, thread->tid);
        table_add_text(&table, thread->name);
        table_add_text(&table, call->symbol->name);
        add_error_codes(&table, call);
    }
    table_finish(&table);
}

void show_handlers(const struct system_view *view, const struct system_summary *summary)
{
    struct table table = table_start(&view->result, "handlers");
    /* What is raised in one task may be run in another. */
    unsigned if_all_tasks = only_if(summary->recorded & HAS_ALL_TASKS);

    table.most_rows = view->most_rows;
    table_add_column(&table, "Total", "total", VALUE_TIME, SORT_KEY);
    table_add_column(&table, "CPU %", "cpu", VALUE_PERCENT, if_all_tasks);
    table_add_column(&table, "Count", "count", VALUE_COUNT, 0);
    table_add_column(&table, "Min", "min", VALUE_TIME, 0);
    table_add_column(&table, "Avg", "avg", VALUE_TIME, 0);
    table_add_column(&table, "Max", "max", VALUE_TIME, 0);
    table_add_column(&table, "Latency avg", "latency-avg", VALUE_TIME, if_all_tasks);
    table_add_column(&table, "Latency max", "latency-max", VALUE_TIME, if_all_tasks);
    table_add_column(&table, "CPU", "cpu", VALUE_ID, 0);
    table_add_column(&table, "Kind", "kind", VALUE_TEXT, 0);
    table_add_column(&table, "Line", "irq", VALUE_ID, RARE_IN_TEXT);
    table_add_column(&table, "Handler", "name", VALUE_TEXT, 0);
    array_for_each(each, &summary->handlers.rows) {
        const struct handler_row *handler = *each;
        AUTO_FREE char *name = kernel_symbol_text(handler->symbol);

        table_add_number(&table, handler->total_ns);
        table_add_ratio(&table, 100.0L * handler->total_ns, summary->modes.covered_ns);
        table_add_number(&table, handler->count);
        table_add_known(&table, handler->time.count, handler->time.min_ns, CELL_BLANK);
        add_average_and_most(&table, &handler->time);
        add_average_and_most(&table, &handler->latency);
        table_add_number(&table, handler->cpu);
        table_add_words(&table, mode_name(handler->mode));
        table_add_known(&table, handler->has_line, handler->line, CELL_BLANK);
        table_add_text(&table, name);
    }
    table_finish(&table);
}

void show_devices(const struct system_view *view, const struct system_summary *summary)
{
    struct table table = table_start(&view->result, "devices");

    table.most_rows = view->most_rows;
    table_add_column(&table, "Busy", "busy", VALUE_TIME, SORT_KEY);
    table_add_column(&table, "Busy %", "busy", VALUE_PERCENT, 0);
    table_add_column(&table, "Reads", "reads", VALUE_COUNT, 0);
    table_add_column(&table, "Bytes read", "read-bytes", VALUE_COUNT, 0);
    table_add_column(&table, "Writes", "writes", VALUE_COUNT, 0);
    table_add_column(&table, "Bytes written", "written-bytes", VALUE_COUNT, 0);
    table_add_column(&table, "Others", "others", VALUE_COUNT, RARE_IN_TEXT);
    table_add_column(&table, "Errors", "errors", VALUE_COUNT, RARE_IN_TEXT);
    table_add_column(&table, "Latency avg", "latency-avg", VALUE_TIME, 0);
    table_add_column(&table, "Latency max", "latency-max", VALUE_TIME, 0);
    table_add_column(&table, "Device", "name", VALUE_TEXT, 0);
    array_for_each(each, &summary->devices.rows) {
        const struct device_row *device = *each;

        if (!device->latency.count && !device->busy_ns)
            continue;
        table_add_number(&table, device->busy_ns);
        table_add_ratio(&table, 100.0L * device->busy_ns, summary->modes.covered_ns);
        table_add_number(&table, device->requests[REQUEST_READ]);
        table_add_number(&table, device->bytes[REQUEST_READ]);
        table_add_number(&table, device->requests[REQUEST_WRITE]);
        table_add_number(&table, device->bytes[REQUEST_WRITE]);
        table_add_number(&table, device->requests[REQUEST_OTHER]);
        table_add_number(&table, device->errors);
        add_average_and_most(&table, &device->latency);
        table_add_text(&table, device->symbol->name);
    }
    table_finish(&table);
}
