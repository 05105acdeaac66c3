/* What the kernel was asked to do: system calls, handlers and block requests. */
#include <inttypes.h>

#include "cmd/view/system/tables.h"
#include "utils/trace/kernel/description.h"

enum {
    CALL_TOTAL,
    CALL_AVERAGE,
    CALL_MOST,
    CALL_RUNNING,
    CALL_ASLEEP,
    CALL_PREEMPTED,
    CALL_INTERRUPTED,
    CALL_COUNT,
    CALL_UNTIMED,
    CALL_ERRORS,
    CALL_PID,
    CALL_TID,
    CALL_THREAD,
    CALL_NAME,
    CALL_CODES,
};

static const struct sheet_column call_columns[] = {
    {"Total", "total", VALUE_TIME, false},
    {"Avg", "avg", VALUE_TIME, false},
    {"Max", "max", VALUE_TIME, false},
    {"Running", "running", VALUE_TIME, false},
    {"Asleep", "sleep", VALUE_TIME, false},
    {"Pre-empted", "preempted", VALUE_TIME, true},
    {"Interrupted", "interrupted", VALUE_TIME, true},
    {"Calls", "calls", VALUE_COUNT, false},
    {"Untimed", "untimed", VALUE_COUNT, true},
    {"Errors", "errors", VALUE_COUNT, false},
    {NULL, "pid", VALUE_ID, false},
    {"TID", "tid", VALUE_ID, false},
    {"Thread", "thread", VALUE_TEXT, false},
    {"System call", "name", VALUE_TEXT, false},
    {"Error codes", "error-codes", VALUE_TEXT, true},
};

static struct sheet_cell error_codes(const struct system_call_row *call)
{
    struct sheet_cell cell = {.json = allocated(json_object())};

    array_for_each(error, &call->codes) {
        struct result_text result = system_call_result(-error->code);
        AUTO_FREE char *before = cell.text;

        json_set_count(cell.json, result.text + 1, error->count);
        cell.text = format_text("%s%s%s=%" PRIu64, before ? before : "", before ? " " : "",
                                result.text + 1, error->count);
    }
    return cell;
}

void show_system_calls(const struct system_view *view, const struct system_summary *summary)
{
    struct sheet sheet = SHEET_OF(call_columns);

    sheet_support(&sheet, CALL_INTERRUPTED, CALL_INTERRUPTED,
                  summary->recorded & HAS_HANDLERS & ~HAS_WORK);
    sheet_support(&sheet, CALL_PID, CALL_THREAD, summary->request.per == PER_THREAD);
    array_for_each(each, &summary->system_calls.rows) {
        const struct system_call_row *call = *each;
        const struct kernel_thread *thread = &summary->threads.items[call->task].thread;
        struct sheet_cell *row = sheet_add_row(&sheet);

        row[CALL_TOTAL] = number_cell(call->total_ns);
        set_average_and_most(&row[CALL_AVERAGE], &call->time);
        row[CALL_RUNNING] = number_cell(call->running_ns);
        row[CALL_ASLEEP] = number_cell(call->asleep_ns);
        row[CALL_PREEMPTED] = number_cell(call->preempted_ns);
        row[CALL_INTERRUPTED] = number_cell(call->interrupted_ns);
        row[CALL_COUNT] = number_cell(call->calls);
        row[CALL_UNTIMED] = number_cell(call->calls - call->time.count);
        row[CALL_ERRORS] = number_cell(call->errors);
        row[CALL_PID] = number_cell(thread->pid);
        row[CALL_TID] = number_cell(thread->tid);
        row[CALL_THREAD] = text_cell(copy_text(thread->name));
        row[CALL_NAME] = text_cell(copy_text(call->symbol->name));
        row[CALL_CODES] = error_codes(call);
    }
    sheet_rank(&sheet, CALL_TOTAL, view->most_rows);
    show_sheet(view, &sheet, "syscalls");
}

enum {
    HANDLER_TOTAL,
    HANDLER_SHARE,
    HANDLER_COUNT,
    HANDLER_LEAST,
    HANDLER_AVERAGE,
    HANDLER_MOST,
    HANDLER_LATENCY_AVERAGE,
    HANDLER_LATENCY_MOST,
    HANDLER_CPU,
    HANDLER_KIND,
    HANDLER_LINE,
    HANDLER_NAME,
};

static const struct sheet_column handler_columns[] = {
    {"Total", "total", VALUE_TIME, false},
    {"CPU %", "cpu", VALUE_PERCENT, false},
    {"Count", "count", VALUE_COUNT, false},
    {"Min", "min", VALUE_TIME, false},
    {"Avg", "avg", VALUE_TIME, false},
    {"Max", "max", VALUE_TIME, false},
    {"Latency avg", "latency-avg", VALUE_TIME, false},
    {"Latency max", "latency-max", VALUE_TIME, false},
    {"CPU", "cpu", VALUE_ID, false},
    {"Kind", "kind", VALUE_TEXT, false},
    {"Line", "irq", VALUE_ID, true},
    {"Handler", "name", VALUE_TEXT, false},
};

void show_handlers(const struct system_view *view, const struct system_summary *summary)
{
    struct sheet sheet = SHEET_OF(handler_columns);
    bool has_all = summary->recorded & HAS_ALL_TASKS;

    /* What is raised in one task may be run in another. */
    sheet_support(&sheet, HANDLER_LATENCY_AVERAGE, HANDLER_LATENCY_MOST, has_all);
    sheet_support(&sheet, HANDLER_SHARE, HANDLER_SHARE, has_all);
    array_for_each(each, &summary->handlers.rows) {
        const struct handler_row *handler = *each;
        struct sheet_cell *row = sheet_add_row(&sheet);

        row[HANDLER_TOTAL] = number_cell(handler->total_ns);
        row[HANDLER_SHARE] = ratio_cell(100.0L * handler->total_ns, summary->modes.covered_ns);
        row[HANDLER_COUNT] = number_cell(handler->count);
        if (handler->time.count)
            row[HANDLER_LEAST] = number_cell(handler->time.min_ns);
        set_average_and_most(&row[HANDLER_AVERAGE], &handler->time);
        set_average_and_most(&row[HANDLER_LATENCY_AVERAGE], &handler->latency);
        row[HANDLER_CPU] = number_cell(handler->cpu);
        row[HANDLER_KIND] = text_cell(copy_text(mode_name(handler->mode)));
        if (handler->has_line)
            row[HANDLER_LINE] = number_cell(handler->line);
        row[HANDLER_NAME] = text_cell(kernel_symbol_text(handler->symbol));
    }
    sheet_rank(&sheet, HANDLER_TOTAL, view->most_rows);
    show_sheet(view, &sheet, "handlers");
}

enum {
    DEVICE_BUSY,
    DEVICE_SHARE,
    DEVICE_READS,
    DEVICE_READ_BYTES,
    DEVICE_WRITES,
    DEVICE_WRITTEN_BYTES,
    DEVICE_OTHERS,
    DEVICE_ERRORS,
    DEVICE_LATENCY_AVERAGE,
    DEVICE_LATENCY_MOST,
    DEVICE_NAME,
};

static const struct sheet_column device_columns[] = {
    {"Busy", "busy", VALUE_TIME, false},
    {"Busy %", "busy", VALUE_PERCENT, false},
    {"Reads", "reads", VALUE_COUNT, false},
    {"Bytes read", "read-bytes", VALUE_COUNT, false},
    {"Writes", "writes", VALUE_COUNT, false},
    {"Bytes written", "written-bytes", VALUE_COUNT, false},
    {"Others", "others", VALUE_COUNT, true},
    {"Errors", "errors", VALUE_COUNT, true},
    {"Latency avg", "latency-avg", VALUE_TIME, false},
    {"Latency max", "latency-max", VALUE_TIME, false},
    {"Device", "name", VALUE_TEXT, false},
};

void show_devices(const struct system_view *view, const struct system_summary *summary)
{
    struct sheet sheet = SHEET_OF(device_columns);

    array_for_each(each, &summary->devices.rows) {
        const struct device_row *device = *each;
        struct sheet_cell *row;

        if (!device->latency.count && !device->busy_ns)
            continue;
        row = sheet_add_row(&sheet);
        row[DEVICE_BUSY] = number_cell(device->busy_ns);
        row[DEVICE_SHARE] = ratio_cell(100.0L * device->busy_ns, summary->modes.covered_ns);
        row[DEVICE_READS] = number_cell(device->requests[REQUEST_READ]);
        row[DEVICE_READ_BYTES] = number_cell(device->bytes[REQUEST_READ]);
        row[DEVICE_WRITES] = number_cell(device->requests[REQUEST_WRITE]);
        row[DEVICE_WRITTEN_BYTES] = number_cell(device->bytes[REQUEST_WRITE]);
        row[DEVICE_OTHERS] = number_cell(device->requests[REQUEST_OTHER]);
        row[DEVICE_ERRORS] = number_cell(device->errors);
        set_average_and_most(&row[DEVICE_LATENCY_AVERAGE], &device->latency);
        row[DEVICE_NAME] = text_cell(copy_text(device->symbol->name));
    }
    sheet_rank(&sheet, DEVICE_BUSY, view->most_rows);
    show_sheet(view, &sheet, "devices");
}
