#include "cmd/record/kernel/tracepoints.h"

#include "cmd/record/kernel/raw_fields.h"

enum { HI_SOFTIRQ = 0, TIMER_SOFTIRQ = 1, TASKLET_SOFTIRQ = 6, SECTOR_SIZE = 512 };
/* In common_flags: a hard irq, a soft irq or an NMI. */
enum { INTERRUPT_CONTEXTS = 0x08 | 0x10 | 0x40 };

static const struct tracepoint_row {
    const char *pattern;
    uint32_t categories;
    enum kernel_event_kind kind;
    enum mode mode;
    const char *id;
    const char *value;
    const char *subject;
    uint32_t flags;
    bool is_optional;
} rows[] = {
    {"raw_syscalls:sys_enter", CATEGORY_SYSCALL, KERNEL_ENTER, MODE_SYSCALL, .id = "id"},
    {"raw_syscalls:sys_exit", CATEGORY_SYSCALL, KERNEL_LEAVE, MODE_SYSCALL, .id = "id",
     .value = "ret"},
    {"sched:sched_waking", CATEGORY_WAKEUP, KERNEL_WAKE, .id = "pid", .subject = "comm"},
    {"irq:irq_handler_entry", CATEGORY_IRQ, KERNEL_ENTER, MODE_IRQ, .id = "irq", .subject = "name"},
    {"irq:irq_handler_exit", CATEGORY_IRQ, KERNEL_LEAVE, MODE_IRQ, .id = "irq"},
    {"irq_vectors:*_entry", CATEGORY_IRQ, KERNEL_ENTER, MODE_IRQ, .id = "vector",
     .flags = FLAG_VECTOR, .is_optional = true},
    {"irq_vectors:*_exit", CATEGORY_IRQ, KERNEL_LEAVE, MODE_IRQ, .id = "vector",
     .flags = FLAG_VECTOR, .is_optional = true},
    {"irq:softirq_raise", BOTTOM_HALVES, KERNEL_RAISE, MODE_SOFTIRQ, .id = "vec"},
    {"irq:softirq_entry", BOTTOM_HALVES, KERNEL_ENTER, MODE_SOFTIRQ, .id = "vec"},
    {"irq:softirq_exit", BOTTOM_HALVES, KERNEL_LEAVE, MODE_SOFTIRQ, .id = "vec"},
    /* An older kernel shows tasklets only as their soft irqs. */
    {"irq:tasklet_entry", CATEGORY_TASKLET, KERNEL_ENTER, MODE_TASKLET, .id = "tasklet",
     .subject = "func", .is_optional = true},
    {"irq:tasklet_exit", CATEGORY_TASKLET, KERNEL_LEAVE, MODE_TASKLET, .id = "tasklet",
     .subject = "func", .is_optional = true},
    {"timer:timer_expire_entry", CATEGORY_TIMER, KERNEL_ENTER, MODE_TIMER, .id = "timer",
     .subject = "function"},
    {"timer:timer_expire_exit", CATEGORY_TIMER, KERNEL_LEAVE, MODE_TIMER, .id = "timer"},
    {"timer:hrtimer_start", CATEGORY_TIMER, KERNEL_RAISE, MODE_HRTIMER, .id = "hrtimer",
     .value = "softexpires", .subject = "function"},
    {"timer:hrtimer_expire_entry", CATEGORY_TIMER, KERNEL_ENTER, MODE_HRTIMER, .id = "hrtimer",
     .value = "now", .subject = "function"},
    {"timer:hrtimer_expire_exit", CATEGORY_TIMER, KERNEL_LEAVE, MODE_HRTIMER, .id = "hrtimer"},
    {"workqueue:workqueue_queue_work", CATEGORY_WORKQUEUE, KERNEL_RAISE, MODE_WORK, .id = "work",
     .subject = "function"},
    {"workqueue:workqueue_execute_start", CATEGORY_WORKQUEUE, KERNEL_ENTER, MODE_WORK, .id = "work",
     .subject = "function"},
    {"workqueue:workqueue_execute_end", CATEGORY_WORKQUEUE, KERNEL_LEAVE, MODE_WORK, .id = "work"},
    {"block:block_rq_insert", CATEGORY_BLOCK, KERNEL_BLOCK_QUEUE, .id = "sector",
     .value = "nr_sector", .subject = "dev"},
    {"block:block_rq_issue", CATEGORY_BLOCK, KERNEL_BLOCK_ISSUE, .id = "sector",
     .value = "nr_sector", .subject = "dev"},
    {"block:block_rq_complete", CATEGORY_BLOCK, KERNEL_BLOCK_DONE, .id = "sector", .value = "error",
     .subject = "dev"},
    {"block:block_rq_requeue", CATEGORY_BLOCK, KERNEL_BLOCK_DONE, .id = "sector", .subject = "dev",
     .flags = FLAG_REQUEUED},
    {"net:net_dev_queue", CATEGORY_NET, .kind = KERNEL_TRACEPOINT},
    {"net:net_dev_xmit", CATEGORY_NET, .kind = KERNEL_TRACEPOINT},
    {"net:netif_receive_skb", CATEGORY_NET, .kind = KERNEL_TRACEPOINT},
};

static bool find_field(struct tracepoint *tracepoint, const char *name,
                       const struct tep_format_field **field, struct error *error)
{
    return !name || (*field = tep_find_any_field(tracepoint->format, name)) ||
           fail(error, "%s: this kernel's %s has no field '%s'", tracepoint->asked_as,
                tracepoint->name, name);
}

static bool is_marked_already(const tracepoints_t *found, const char *name)
{
    array_for_each(tracepoint, found)
        if (tracepoint->kind == KERNEL_TRACEPOINT && same_text(tracepoint->name, name))
            return true;
    return false;
}

static bool add(tracepoints_t *found, const struct tracepoint_row *row, const char *name,
                const char *category, const struct tracing_folder *folder, struct error *error)
{
    struct tracepoint *added;

    /* perf does its own work in this interrupt, so the kernel will not report its end. */
    if (starts_with(name, "irq_vectors:irq_work_") && category)
        return true;
    if (row->kind == KERNEL_TRACEPOINT && is_marked_already(found, name))
        return true;
    added = array_push(found);
    *added = (struct tracepoint){.name = copy_text(name),
                                 .categories = row->categories,
                                 .kind = row->kind,
                                 .mode = row->mode,
                                 .flags = row->flags,
                                 .format = tracing_folder_format(folder, name)};
    added->asked_as = category ? category : added->name;
    if (!added->format)
        return fail(error, "%s: cannot read the format of %s in tracefs", added->asked_as, name);
    added->number = added->format->id;
    return find_field(added, "common_flags", &added->context, error) &&
           find_field(added, row->id, &added->id, error) &&
           find_field(added, row->value, &added->value, error) &&
           find_field(added, row->subject, &added->subject, error) &&
           find_field(added, row->categories == CATEGORY_BLOCK ? "rwbs" : NULL, &added->operation,
                      error);
}

static bool explain_unknown(const char *pattern, const struct tracing_folder *folder,
                            struct error *error)
{
    struct suggestion suggestion = {.typed = pattern};
    texts_t names = {0};

    tracing_folder_list(folder, "*:*", &names);
    array_for_each(name, &names)
        suggestion_offer(&suggestion, *name);
    if (suggestion.best)
        error_set(error, "%s: this kernel has no such tracepoint; did you mean %s?", pattern,
                  suggestion.best);
    else
        error_set(error, "%s: this kernel has no such tracepoint; --list-events shows them",
                  pattern);
    texts_free(&names);
    return false;
}

/* `category` is null for a tracepoint that the user has named. */
static bool add_matching(tracepoints_t *found, const struct tracepoint_row *row,
                         const struct category_row *category, struct tracing_folder *folder,
                         struct error *error)
{
    struct error cause;
    texts_t names = {0};
    bool is_good = true;

    if (!tracing_folder_open(folder, &cause))
        return fail(error, "%s: %.900s", category ? category->name : row->pattern, cause.text);
    tracing_folder_list(folder, row->pattern, &names);
    if (!names.count && !category)
        return explain_unknown(row->pattern, folder, error);
    if (!names.count && !row->is_optional)
        return fail(error, "%s: this kernel has no tracepoint %s; it needs %s", category->name,
                    row->pattern, category->kernel_option);
    array_for_each(name, &names)
        is_good =
            is_good && add(found, row, *name, category ? category->name : NULL, folder, error);
    texts_free(&names);
    return is_good;
}

bool tracepoints_find(tracepoints_t *found, const struct kernel_request *request,
                      struct tracing_folder *folder, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct tracepoint_row row = rows[i];

        row.categories &= request->categories;
        if (row.categories &&
            !add_matching(found, &row, &category_rows[__builtin_ctz(row.categories)], folder,
                          error))
            return false;
    }
    array_for_each(pattern, &request->tracepoints)
        if (!add_matching(found,
                          &(struct tracepoint_row){.pattern = *pattern, .kind = KERNEL_TRACEPOINT},
                          NULL, folder, error))
            return false;
    return true;
}

void tracepoints_free(tracepoints_t *tracepoints)
{
    array_for_each(tracepoint, tracepoints)
        free(tracepoint->name);
    array_free(tracepoints);
}

static bool wants_softirq(uint32_t categories, uint64_t number)
{
    return categories & CATEGORY_SOFTIRQ ||
           (categories & CATEGORY_TIMER && number == TIMER_SOFTIRQ) ||
           (categories & CATEGORY_TASKLET && (number == HI_SOFTIRQ || number == TASKLET_SOFTIRQ));
}

/* The letters are an optional F for a flush first, the operation, and then its flags. */
static void decode_block(const struct tracepoint *tracepoint, struct cursor record,
                         struct kernel_event *event)
{
    AUTO_FREE char *letters = raw_text(tracepoint->operation, record);
    char operation = letters[letters[0] == 'F'];

    event->flags |= operation == 'R' ? FLAG_READ : operation == 'W' ? FLAG_WRITE : 0;
    if (event->kind != KERNEL_BLOCK_DONE)
        event->value *= SECTOR_SIZE;
    /* A request without a place is issued at sector 0, and done at -1. */
    if (event->id == UINT64_MAX)
        event->id = 0;
}

/* The vector local_timer is named by local_timer_entry. */
static struct kernel_symbol *own_symbol(struct tracepoint *tracepoint, struct kernel_names *names)
{
    bool is_vector = tracepoint->flags & FLAG_VECTOR;

    if (!tracepoint->symbol) {
        AUTO_FREE char *name = copy_text(is_vector ? tracepoint->format->name : tracepoint->name);

        if (is_vector)
            *strrchr(name, '_') = '\0';
        tracepoint->symbol = kernel_symbol_named(&names->symbols, name);
    }
    return tracepoint->symbol;
}

static struct kernel_symbol *symbol_of(struct tracepoint *tracepoint, struct cursor record,
                                       struct kernel_names *names, uint64_t id)
{
    AUTO_FREE char *text = NULL;

    if (tracepoint->kind == KERNEL_TRACEPOINT || tracepoint->flags & FLAG_VECTOR)
        return own_symbol(tracepoint, names);
    if (tracepoint->mode == MODE_SOFTIRQ)
        return names_numbered(names, SOFTIRQS, id);
    if (!tracepoint->subject)
        return NULL;
    if (tracepoint->operation)
        return names_numbered(names, DEVICES, raw_number(tracepoint->subject, record));
    if (!(tracepoint->subject->flags & TEP_FIELD_IS_STRING))
        return names_function(names, raw_number(tracepoint->subject, record));
    text = raw_text(tracepoint->subject, record);
    return kernel_symbol_named(&names->symbols, text);
}

bool tracepoint_decode(struct tracepoint *tracepoint, struct cursor record,
                       struct kernel_names *names, bytes_t *fields, struct kernel_event *event)
{
    event->kind = tracepoint->kind;
    event->mode = tracepoint->mode;
    event->flags = tracepoint->flags;
    event->id = raw_number(tracepoint->id, record);
    event->value = raw_number(tracepoint->value, record);
    if (event->mode == MODE_SOFTIRQ && !wants_softirq(tracepoint->categories, event->id))
        return false;
    event->symbol = symbol_of(tracepoint, record, names, event->id);
    if (event->kind == KERNEL_WAKE && raw_number(tracepoint->context, record) & INTERRUPT_CONTEXTS)
        event->flags |= FLAG_INTERRUPT;
    if (tracepoint->operation)
        decode_block(tracepoint, record, event);
    if (event->kind == KERNEL_TRACEPOINT) {
        fields->count = 0;
        raw_fields_put(fields, tracepoint->format, record, names);
        event->fields = cursor_over(fields->items, fields->count);
    }
    return true;
}
