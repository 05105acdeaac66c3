/* Where the time of each CPU and each thread went. */
#include "cmd/view/system/system_tables.h"

/* What was recorded only in part, such as the timers among soft irqs, is system time. */
static uint64_t system_ns(const uint64_t *ns, uint32_t shown)
{
    return ns[STATE_SYSTEM] + (shown & HAS_FAULTS ? 0 : ns[STATE_FAULT]) +
           (shown & HAS_IRQS ? 0 : ns[STATE_IRQ]) + (shown & HAS_SOFTIRQS ? 0 : ns[STATE_SOFTIRQ]);
}

static uint64_t busy_ns(const uint64_t *ns)
{
    return ns[STATE_USER] + system_ns(ns, 0);
}

/* A CPU is charged only from the first run in which it has an event, so the unknown is the rest. */
static void add_cpu_times(struct table *table, const uint64_t *ns, number_t elapsed_ns,
                          uint32_t recorded)
{
    table_add_ratio(table, 100.0L * busy_ns(ns), (number_t)busy_ns(ns) + ns[STATE_IDLE]);
    table_add_number(table, busy_ns(ns));
    table_add_number(table, ns[STATE_USER]);
    table_add_number(table, system_ns(ns, recorded & ~HAS_FAULTS));
    table_add_number(table, ns[STATE_IRQ]);
    table_add_number(table, ns[STATE_SOFTIRQ]);
    table_add_number(table, ns[STATE_IDLE]);
    table_add_number(table, elapsed_ns - busy_ns(ns) - ns[STATE_IDLE]);
}

/* In JSON the sum is not one of the CPUs, but stands beside their list. */
static void move_sum_out(json_t *document, json_t *cpus)
{
    json_t *sum = json_array_get(cpus, json_array_size(cpus) - 1);

    json_object_del(sum, "cpu");
    json_object_set(document, "all", sum);
    json_array_remove(cpus, json_array_size(cpus) - 1);
}

void show_cpus(const struct system_view *view, const struct system_summary *summary)
{
    struct table table = table_start(&view->result, "cpus");
    number_t elapsed_ns = summary->modes.covered_ns;
    uint32_t recorded = summary->recorded;
    uint64_t all[STATES] = {0};

    table_add_column(&table, "CPU", "cpu", VALUE_ID, 0);
    table_add_column(&table, "Busy %", "busy", VALUE_PERCENT, 0);
    table_add_column(&table, "Busy", "busy", VALUE_TIME, 0);
    table_add_column(&table, "User", "user", VALUE_TIME, only_if(recorded & HAS_SYSCALLS));
    table_add_column(&table, "System", "system", VALUE_TIME, only_if(recorded & HAS_SYSCALLS));
    table_add_column(&table, "Irq", "irq", VALUE_TIME, only_if(recorded & HAS_IRQS));
    table_add_column(&table, "Softirq", "softirq", VALUE_TIME, only_if(recorded & HAS_SOFTIRQS));
    table_add_column(&table, "Idle", "idle", VALUE_TIME, 0);
    table_add_column(&table, "Unknown", "unknown", VALUE_TIME, RARE_IN_TEXT);
    array_for_each(cpu, &summary->modes.cpus) {
        if (!*cpu)
            continue;
        table_add_number(&table, cpu - summary->modes.cpus.items);
        add_cpu_times(&table, (*cpu)->ns, elapsed_ns, recorded);
        for (int state = 0; state < STATES; state++)
            all[state] += (*cpu)->ns[state];
    }
    table_add_words(&table, "all");
    add_cpu_times(&table, all,
                  elapsed_ns * MAX(summary->watched_cpus, modes_cpus_seen(&summary->modes)),
                  recorded);
    table_finish(&table);
    if (table.list)
        move_sum_out(view->result.document, table.list);
}

static void add_thread(struct table *table, const struct thread_summary *thread, uint32_t recorded)
{
    const struct task_totals *totals = &thread->totals;
    const uint64_t *ns = totals->ns;

    table_add_number(table, busy_ns(ns));
    table_add_number(table, ns[STATE_USER]);
    table_add_number(table, system_ns(ns, recorded));
    table_add_number(table, ns[STATE_FAULT]);
    table_add_number(table, ns[STATE_IRQ]);
    table_add_number(table, ns[STATE_SOFTIRQ]);
    /* Without wake-ups, only a new thread is seen to wait. */
    table_add_number(table, ns[STATE_PREEMPTED] + (recorded & HAS_WAKEUPS ? 0 : ns[STATE_WAITING]));
    table_add_number(table, ns[STATE_WAITING]);
    table_add_number(table, ns[STATE_ASLEEP]);
    table_add_number(table, ns[STATE_UNKNOWN]);
    table_add_number(table, totals->sleeps + totals->preemptions);
    table_add_number(table, totals->preemptions);
    table_add_number(table, totals->migrations);
    table_add_number(table, totals->wakeups.count);
    add_average_and_most(table, &totals->wakeups);
    table_add_number(table, thread->thread.pid);
    table_add_number(table, thread->thread.tid);
    table_add_text(table, thread->thread.name);
}

void show_threads(const struct system_view *view, const struct system_summary *summary)
{
    struct table table = table_start(&view->result, "threads");
    uint32_t recorded = summary->recorded;
    unsigned if_woken = only_if(recorded & HAS_WAKEUPS);

    table.most_rows = view->most_rows;
    table_add_column(&table, "On CPU", "on-cpu", VALUE_TIME, SORT_KEY);
    table_add_column(&table, "User", "user", VALUE_TIME, only_if(recorded & HAS_SYSCALLS));
    table_add_column(&table, "System", "system", VALUE_TIME, only_if(recorded & HAS_SYSCALLS));
    table_add_column(&table, "Fault", "fault", VALUE_TIME, only_if(recorded & HAS_FAULTS));
    table_add_column(&table, "Irq", "irq", VALUE_TIME, only_if(recorded & HAS_IRQS));
    table_add_column(&table, "Softirq", "softirq", VALUE_TIME, only_if(recorded & HAS_SOFTIRQS));
    table_add_column(&table, "Pre-empted", "preempted", VALUE_TIME, 0);
    table_add_column(&table, "Waiting", "waiting", VALUE_TIME, if_woken);
    table_add_column(&table, "Asleep", "sleep", VALUE_TIME, 0);
    table_add_column(&table, "Unknown", "unknown", VALUE_TIME, RARE_IN_TEXT);
    table_add_column(&table, "Switches", "switches", VALUE_COUNT, 0);
    table_add_column(&table, NULL, "preemptions", VALUE_COUNT, 0);
    table_add_column(&table, "Migrations", "migrations", VALUE_COUNT, 0);
    table_add_column(&table, NULL, "wakeups", VALUE_COUNT, if_woken);
    table_add_column(&table, "Wake avg", "wake-avg", VALUE_TIME, if_woken);
    table_add_column(&table, "Wake max", "wake-max", VALUE_TIME, if_woken);
    table_add_column(&table, NULL, "pid", VALUE_ID, 0);
    table_add_column(&table, "TID", "tid", VALUE_ID, 0);
    table_add_column(&table, "Thread", "name", VALUE_TEXT, 0);
    array_for_each(thread, &summary->threads)
        if (thread->is_chosen)
            add_thread(&table, thread, recorded);
    table_finish(&table);
}
