/* Names for the kernel's numbers and addresses, as this machine has them now. */
#ifndef FTR_CMD_RECORD_KERNEL_NAMES_H
#define FTR_CMD_RECORD_KERNEL_NAMES_H

#include "utils/base/map.h"
#include "utils/trace/kernel/event.h"

struct kernel_address {
    uint64_t address;
    uint32_t name;   /* in `texts`; 0 for what is not code */
    uint32_t module; /* likewise; 0 for the kernel itself */
    struct kernel_symbol *symbol;
};

/* All zero is an empty one. */
struct kernel_names {
    struct kernel_symbols symbols;
    struct map numbered;
    ARRAY(struct kernel_address) addresses;
    bytes_t texts;
};

#define HIDDEN_ADDRESSES                                                                           \
    "/proc/kallsyms gives no addresses: it needs CONFIG_KALLSYMS, root or CAP_SYSLOG, and "        \
    "kernel.kptr_restrict below 2"

/* Slow. False if the addresses are hidden. */
bool names_load_functions(struct kernel_names *names);
void names_deinit(struct kernel_names *names);

/* Null if the address is in no function. */
struct kernel_symbol *names_find_function(struct kernel_names *names, uint64_t address);
/* The same, or else one without a name. */
struct kernel_symbol *names_function(struct kernel_names *names, uint64_t address);

/* A device's number is the kernel's own, not a dev_t. All faults have the number 0. */
enum numbering { SYSTEM_CALLS, SYSTEM_CALLS_32, SOFTIRQS, FAULTS, DEVICES };
struct kernel_symbol *names_numbered(struct kernel_names *names, enum numbering numbering,
                                     uint32_t number);

#endif
