#include "utils/trace/kernel/event.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>

static int compare_symbols(const void *left, const void *right, void *context)
{
    const struct kernel_symbol *a = left, *b = right;
    int order = COMPARE(a->address, b->address);

    (void)context;
    order = order ? order : strcmp(a->name, b->name);
    return order ? order : strcmp(a->module, b->module);
}

struct kernel_symbol *kernel_symbol_add(struct kernel_symbols *symbols, struct kernel_symbol wanted)
{
    bool is_new;
    struct kernel_symbol *symbol =
        rb_intern(&symbols->tree, &wanted, sizeof wanted, compare_symbols, NULL, &is_new);

    if (is_new) {
        symbol->name = copy_text(wanted.name);
        symbol->module = copy_text(wanted.module);
        symbol->index = symbols->count++;
    }
    return symbol;
}

struct kernel_symbol *kernel_symbol_named(struct kernel_symbols *symbols, const char *name)
{
    return kernel_symbol_add(symbols,
                             (struct kernel_symbol){.name = name, .module = KERNEL_MODULE});
}

static void free_symbol(void *item)
{
    struct kernel_symbol *symbol = item;

    free((char *)symbol->name);
    free((char *)symbol->module);
    free(symbol);
}

void kernel_symbols_deinit(struct kernel_symbols *symbols)
{
    rb_clear(&symbols->tree, free_symbol);
    symbols->count = 0;
}

void kernel_thread_rename(struct kernel_thread *thread, const void *name, size_t size)
{
    memset(thread->name, 0, sizeof thread->name);
    if (size)
        memcpy(thread->name, name, strnlen(name, MIN(size, sizeof thread->name - 1)));
    thread->slot = (struct block_slot){0};
}

enum kernel_event_kind kernel_switch_kind(uint16_t misc)
{
    if (!(misc & PERF_RECORD_MISC_SWITCH_OUT))
        return KERNEL_RUN;
    return misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? KERNEL_PREEMPT : KERNEL_SLEEP;
}

const char *mode_name(enum mode mode)
{
    static const char *const names[] = {"",        "syscall", "fault",   "irq",  "softirq",
                                        "tasklet", "timer",   "hrtimer", "work", "function"};

    return mode < STORED_MODES ? names[mode] : "";
}

/* The kernel's own codes, for a call that a signal handler interrupts or that starts again. */
static const char *restart_name(int code)
{
    static const char *const names[] = {"ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND",
                                        "ENOIOCTLCMD", "ERESTART_RESTARTBLOCK"};
    const int first = 512;

    return code >= first && code < first + (int)COUNT_OF(names) ? names[code - first] : NULL;
}

struct number_text system_call_result(int64_t result)
{
    struct number_text text;
    const char *name = NULL;

    if (is_error_result(result))
        name = restart_name(-result) ?: strerrorname_np(-result);
    if (name)
        snprintf(text.text, sizeof text.text, "-%s", name);
    else if (result < 0 || result > UINT32_MAX)
        snprintf(text.text, sizeof text.text, result < 0 ? "%" PRId64 : "0x%" PRIx64, result);
    else
        *put_number(text.text, result, 0, ' ') = '\0';
    return text;
}
