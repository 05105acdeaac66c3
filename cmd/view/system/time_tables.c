/* Where the time of each CPU and each thread went. */
#include "cmd/view/system/tables.h"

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

enum {
    CPU_NUMBER,
    CPU_SHARE,
    CPU_BUSY,
    CPU_USER,
    CPU_SYSTEM,
    CPU_IRQ,
    CPU_SOFTIRQ,
    CPU_IDLE,
    CPU_UNKNOWN,
};

static const struct sheet_column cpu_columns[] = {
    {"CPU", "cpu", VALUE_ID, false},           {"Busy %", "busy", VALUE_PERCENT, false},
    {"Busy", "busy", VALUE_TIME, false},       {"User", "user", VALUE_TIME, false},
    {"System", "system", VALUE_TIME, false},   {"Irq", "irq", VALUE_TIME, false},
    {"Softirq", "softirq", VALUE_TIME, false}, {"Idle", "idle", VALUE_TIME, false},
    {"Unknown", "unknown", VALUE_TIME, true},
};

/* A CPU is charged only from the first run in which it has an event, so the unknown is the rest. */
static void add_cpu(struct sheet *sheet, struct sheet_cell name, const uint64_t *ns,
                    number_t elapsed_ns, uint32_t recorded)
{
    struct sheet_cell *row = sheet_add_row(sheet);

    row[CPU_NUMBER] = name;
    row[CPU_SHARE] = ratio_cell(100.0L * busy_ns(ns), (number_t)busy_ns(ns) + ns[STATE_IDLE]);
    row[CPU_BUSY] = number_cell(busy_ns(ns));
    row[CPU_USER] = number_cell(ns[STATE_USER]);
    row[CPU_SYSTEM] = number_cell(system_ns(ns, recorded & ~HAS_FAULTS));
    row[CPU_IRQ] = number_cell(ns[STATE_IRQ]);
    row[CPU_SOFTIRQ] = number_cell(ns[STATE_SOFTIRQ]);
    row[CPU_IDLE] = number_cell(ns[STATE_IDLE]);
    row[CPU_UNKNOWN] = number_cell(elapsed_ns - busy_ns(ns) - ns[STATE_IDLE]);
}

void show_cpus(const struct system_view *view, const struct system_summary *summary)
{
    struct sheet sheet = SHEET_OF(cpu_columns);
    uint64_t all[STATES] = {0};
    number_t elapsed_ns = summary->modes.covered_ns;

    sheet_support(&sheet, CPU_USER, CPU_SYSTEM, summary->recorded & HAS_SYSCALLS);
    sheet_support(&sheet, CPU_IRQ, CPU_IRQ, summary->recorded & HAS_IRQS);
    sheet_support(&sheet, CPU_SOFTIRQ, CPU_SOFTIRQ, summary->recorded & HAS_SOFTIRQS);
    array_for_each(cpu, &summary->modes.cpus) {
        if (!*cpu)
            continue;
        add_cpu(&sheet, number_cell(cpu - summary->modes.cpus.items), (*cpu)->ns, elapsed_ns,
                summary->recorded);
        for (int state = 0; state < STATES; state++)
            all[state] += (*cpu)->ns[state];
    }
    add_cpu(&sheet, text_cell(copy_text("all")), all,
            elapsed_ns * MAX(summary->watched_cpus, modes_cpus_seen(&summary->modes)),
            summary->recorded);
    show_sheet(view, &sheet, "cpus");
    if (view->document) {
        json_t *cpus = json_object_get(view->document, "cpus");
        json_t *sum = json_array_get(cpus, json_array_size(cpus) - 1);

        json_object_del(sum, "cpu");
        json_object_set(view->document, "all", sum);
        json_array_remove(cpus, json_array_size(cpus) - 1);
    }
}

enum {
    THREAD_ON_CPU,
    THREAD_USER,
    THREAD_SYSTEM,
    THREAD_FAULT,
    THREAD_IRQ,
    THREAD_SOFTIRQ,
    THREAD_PREEMPTED,
    THREAD_WAITING,
    THREAD_ASLEEP,
    THREAD_UNKNOWN,
    THREAD_SWITCHES,
    THREAD_PREEMPTIONS,
    THREAD_MIGRATIONS,
    THREAD_WAKEUPS,
    THREAD_WAKE_AVERAGE,
    THREAD_WAKE_MOST,
    THREAD_PID,
    THREAD_TID,
    THREAD_NAME,
};

static const struct sheet_column thread_columns[] = {
    {"On CPU", "on-cpu", VALUE_TIME, false},
    {"User", "user", VALUE_TIME, false},
    {"System", "system", VALUE_TIME, false},
    {"Fault", "fault", VALUE_TIME, false},
    {"Irq", "irq", VALUE_TIME, false},
    {"Softirq", "softirq", VALUE_TIME, false},
    {"Pre-empted", "preempted", VALUE_TIME, false},
    {"Waiting", "waiting", VALUE_TIME, false},
    {"Asleep", "sleep", VALUE_TIME, false},
    {"Unknown", "unknown", VALUE_TIME, true},
    {"Switches", "switches", VALUE_COUNT, false},
    {NULL, "preemptions", VALUE_COUNT, false},
    {"Migrations", "migrations", VALUE_COUNT, false},
    {NULL, "wakeups", VALUE_COUNT, false},
    {"Wake avg", "wake-avg", VALUE_TIME, false},
    {"Wake max", "wake-max", VALUE_TIME, false},
    {NULL, "pid", VALUE_ID, false},
    {"TID", "tid", VALUE_ID, false},
    {"Thread", "name", VALUE_TEXT, false},
};

static void add_thread(struct sheet *sheet, const struct thread_summary *thread, uint32_t recorded)
{
    const struct task_totals *totals = &thread->totals;
    const uint64_t *ns = totals->ns;
    struct sheet_cell *row = sheet_add_row(sheet);

    row[THREAD_ON_CPU] = number_cell(busy_ns(ns));
    row[THREAD_USER] = number_cell(ns[STATE_USER]);
    row[THREAD_SYSTEM] = number_cell(system_ns(ns, recorded));
    row[THREAD_FAULT] = number_cell(ns[STATE_FAULT]);
    row[THREAD_IRQ] = number_cell(ns[STATE_IRQ]);
    row[THREAD_SOFTIRQ] = number_cell(ns[STATE_SOFTIRQ]);
    /* Without wake-ups, only a new thread is seen to wait. */
    row[THREAD_PREEMPTED] =
        number_cell(ns[STATE_PREEMPTED] + (recorded & HAS_WAKEUPS ? 0 : ns[STATE_WAITING]));
    row[THREAD_WAITING] = number_cell(ns[STATE_WAITING]);
    row[THREAD_ASLEEP] = number_cell(ns[STATE_ASLEEP]);
    row[THREAD_UNKNOWN] = number_cell(ns[STATE_UNKNOWN]);
    row[THREAD_SWITCHES] = number_cell(totals->sleeps + totals->preemptions);
    row[THREAD_PREEMPTIONS] = number_cell(totals->preemptions);
    row[THREAD_MIGRATIONS] = number_cell(totals->migrations);
    row[THREAD_WAKEUPS] = number_cell(totals->wakeups.count);
    set_average_and_most(&row[THREAD_WAKE_AVERAGE], &totals->wakeups);
    row[THREAD_PID] = number_cell(thread->thread.pid);
    row[THREAD_TID] = number_cell(thread->thread.tid);
    row[THREAD_NAME] = text_cell(copy_text(thread->thread.name));
}

void show_threads(const struct system_view *view, const struct system_summary *summary)
{
    struct sheet sheet = SHEET_OF(thread_columns);
    uint32_t recorded = summary->recorded;

    sheet_support(&sheet, THREAD_USER, THREAD_SYSTEM, recorded & HAS_SYSCALLS);
    sheet_support(&sheet, THREAD_FAULT, THREAD_FAULT, recorded & HAS_FAULTS);
    sheet_support(&sheet, THREAD_IRQ, THREAD_IRQ, recorded & HAS_IRQS);
    sheet_support(&sheet, THREAD_SOFTIRQ, THREAD_SOFTIRQ, recorded & HAS_SOFTIRQS);
    sheet_support(&sheet, THREAD_WAITING, THREAD_WAITING, recorded & HAS_WAKEUPS);
    sheet_support(&sheet, THREAD_WAKEUPS, THREAD_WAKE_MOST, recorded & HAS_WAKEUPS);
    array_for_each(thread, &summary->threads)
        if (thread->is_chosen)
            add_thread(&sheet, thread, recorded);
    sheet_rank(&sheet, THREAD_ON_CPU, view->most_rows);
    show_sheet(view, &sheet, "threads");
}
