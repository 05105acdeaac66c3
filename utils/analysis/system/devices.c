#include "utils/analysis/system/devices.h"

/* The requests in flight at one sector, as a ring in which the newest leads to the oldest. */
struct block_request {
    struct block_request *next;
    uint64_t issued_ns;
    uint64_t bytes;
    enum block_request_kind kind;
};

static struct device_row *row_of(struct devices *devices, const struct kernel_symbol *symbol)
{
    struct device_row *row = map_intern(&devices->by_symbol, symbol->index, sizeof *row);

    if (!row->symbol) {
        row->symbol = symbol;
        array_add(&devices->rows, row);
    }
    return row;
}

static void issue(struct device_row *row, const struct kernel_event *event)
{
    struct block_request *request = allocate(1, sizeof *request);
    struct block_request *newest = map_put(&row->in_flight, event->id, request);

    *request = (struct block_request){newest ? newest->next : request, event->time_ns, event->value,
                                      event->flags & FLAG_READ    ? REQUEST_READ
                                      : event->flags & FLAG_WRITE ? REQUEST_WRITE
                                                                  : REQUEST_OTHER};
    if (newest)
        newest->next = request;
}

/* Ends come in order, so a new span can only swallow the last ones. */
static void add_busy_time(struct device_row *row, struct busy_time span)
{
    while (row->spans.count && array_last(&row->spans)->end_ns >= span.start_ns) {
        struct busy_time last = row->spans.items[--row->spans.count];

        row->busy_ns -= last.end_ns - last.start_ns;
        span.start_ns = MIN(span.start_ns, last.start_ns);
    }
    row->busy_ns += span.end_ns - span.start_ns;
    array_add(&row->spans, span);
    if (map_is_empty(&row->in_flight))
        row->spans.count = 0;
}

static void count_request(struct device_row *row, const struct block_request *request,
                          const struct kernel_event *done)
{
    row->requests[request->kind]++;
    row->bytes[request->kind] += request->bytes;
    row->errors += done->value != 0;
    spread_add(&row->latency, done->time_ns - request->issued_ns);
}

static void finish(struct device_row *row, const struct kernel_event *event, struct window window)
{
    struct block_request *newest = map_get(&row->in_flight, event->id), *oldest;

    if (!newest)
        return;
    oldest = newest->next;
    newest->next = oldest->next;
    if (oldest == newest)
        map_remove(&row->in_flight, event->id);
    if (!(event->flags & FLAG_REQUEUED)) {
        if (window_has(window, oldest->issued_ns))
            count_request(row, oldest, event);
        add_busy_time(row, (struct busy_time){window_clamp(window, oldest->issued_ns),
                                              window_clamp(window, event->time_ns)});
    }
    free(oldest);
}

static void forget_in_flight(struct devices *devices)
{
    array_for_each(row, &devices->rows) {
        for (struct block_request *newest; (newest = map_pop(&(*row)->in_flight));) {
            struct block_request *request = newest->next;

            newest->next = NULL;
            for (struct block_request *next; request; request = next) {
                next = request->next;
                free(request);
            }
        }
        array_free(&(*row)->spans);
    }
}

void devices_add(struct devices *devices, const struct kernel_event *event, struct window window)
{
    if (event->kind == KERNEL_STOP ||
        (event->kind == KERNEL_LOST && event->mode != MODE_FUNCTION)) {
        forget_in_flight(devices);
        devices->lost_until_ns =
            event->kind == KERNEL_LOST ? MAX(devices->lost_until_ns, event->id) : 0;
    } else if (event->kind == KERNEL_BLOCK_DONE && event->symbol) {
        finish(row_of(devices, event->symbol), event, window);
    } else if (event->kind == KERNEL_BLOCK_ISSUE && event->symbol &&
               event->time_ns >= devices->lost_until_ns) {
        issue(row_of(devices, event->symbol), event);
    }
}

void devices_deinit(struct devices *devices)
{
    forget_in_flight(devices);
    map_clear(&devices->by_symbol, free);
    array_free(&devices->rows);
}
