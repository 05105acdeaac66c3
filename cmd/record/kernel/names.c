#include "cmd/record/kernel/names.h"

#include <inttypes.h>
#include <stdio.h>

#include "arch/contract/tool/kernel.h"

enum { MINOR_BITS = 20, LARGEST_FUNCTION = 1 << 20 };

static uint32_t keep_text(struct kernel_names *names, const char *text)
{
    uint32_t offset = names->texts.count;

    bytes_put(&names->texts, text, strlen(text) + 1);
    return offset;
}

/* Of several names for one address the last is taken, which has the fewest underscores. */
static int compare_addresses(const void *left, const void *right)
{
    const struct kernel_address *a = left, *b = right;

    return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(a->name, b->name);
}

bool names_load_functions(struct kernel_names *names)
{
    FILE *file = fopen("/proc/kallsyms", "re");
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;

    if (!file)
        return false;
    keep_text(names, KERNEL_MODULE);
    while (getline(&line, &capacity, file) > 0) {
        char *rest;
        struct kernel_address entry = {.address = strtoull(line, &rest, 16)};

        if (!entry.address || strlen(rest) < strlen(" t f"))
            continue;
        if (strchr("tTwW", rest[1])) {
            rest += strlen(" t ");
            entry.name = keep_text(names, strsep(&rest, "\t\n"));
            if (rest && *rest == '[')
                entry.module = keep_text(names, strsep(&rest, "\n"));
        }
        array_add(&names->addresses, entry);
    }
    fclose(file);
    array_sort(&names->addresses, compare_addresses);
    return names->addresses.count;
}

void names_deinit(struct kernel_names *names)
{
    map_clear(&names->numbered, NULL);
    kernel_symbols_deinit(&names->symbols);
    array_free(&names->addresses);
    array_free(&names->texts);
}

struct kernel_symbol *names_find_function(struct kernel_names *names, uint64_t address)
{
    size_t count = array_count_up_to(&names->addresses, address, address);
    struct kernel_address *entry = count ? &names->addresses.items[count - 1] : NULL;
    const char *texts = (const char *)names->texts.items;

    if (!entry || !entry->name || address - entry->address >= LARGEST_FUNCTION)
        return NULL;
    if (!entry->symbol) {
        uint64_t size = count < names->addresses.count ? entry[1].address - entry->address : 0;

        entry->symbol = kernel_symbol_add(
            &names->symbols, (struct kernel_symbol){.name = texts + entry->name,
                                                    .module = texts + entry->module,
                                                    .address = entry->address,
                                                    .size = size < LARGEST_FUNCTION ? size : 0});
    }
    return entry->symbol;
}

struct kernel_symbol *names_function(struct kernel_names *names, uint64_t address)
{
    struct kernel_symbol *symbol = names_find_function(names, address);

    return symbol ? symbol
                  : kernel_symbol_add(&names->symbols,
                                      (struct kernel_symbol){
                                          .name = "", .module = KERNEL_MODULE, .address = address});
}

/* /proc/softirqs has a line of headings, and then a line for each in order. */
static char *softirq_name(uint32_t number)
{
    FILE *file = fopen("/proc/softirqs", "re");
    bool found = file;
    char name[32];

    for (uint32_t i = 0; found && i <= number; i++)
        found = fscanf(file, "%*[^\n] %31[^:]", name) == 1;
    if (file)
        fclose(file);
    return found ? copy_text(name) : format_text("softirq %" PRIu32, number);
}

static char *device_name(uint32_t device)
{
    AUTO_FREE char *link = format_text("/sys/dev/block/%" PRIu32 ":%" PRIu32, device >> MINOR_BITS,
                                       device & ((1 << MINOR_BITS) - 1));
    AUTO_FREE char *target = realpath(link, NULL);

    return copy_text(basename(target ? target : link));
}

static char *make_name(enum numbering numbering, uint32_t number)
{
    if (numbering == SOFTIRQS)
        return softirq_name(number);
    if (numbering == FAULTS)
        return copy_text("page-fault");
    if (numbering == DEVICES)
        return device_name(number);
    if (numbering == SYSTEM_CALLS && arch_system_call_name(number))
        return copy_text(arch_system_call_name(number));
    return format_text("%ssyscall %" PRId32, numbering == SYSTEM_CALLS_32 ? "32-bit " : "",
                       (int32_t)number);
}

struct kernel_symbol *names_numbered(struct kernel_names *names, enum numbering numbering,
                                     uint32_t number)
{
    uint64_t key = (uint64_t)numbering << 32 | number;
    struct kernel_symbol *symbol = map_get(&names->numbered, key);

    if (!symbol) {
        AUTO_FREE char *name = make_name(numbering, number);

        map_put(&names->numbered, key, symbol = kernel_symbol_named(&names->symbols, name));
    }
    return symbol;
}
