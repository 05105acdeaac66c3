/*
 * How to get from a frame to its caller, at each address of one binary. libdw reads a row of
 * .eh_frame when it is first needed, and the row is kept.
 */
#ifndef FTR_CMD_RECORD_UNWIND_RULES_H
#define FTR_CMD_RECORD_UNWIND_RULES_H

#include "arch/contract/tool/unwinding.h"
#include "utils/base/map.h"
#include "utils/symbol/binary.h"
#include "utils/symbol/mapped_file.h"

/* A DWARF expression. */
struct expression {
    const Dwarf_Op *steps;
    size_t count;
};

struct unwind_rule {
    uint64_t start; /* it is known to hold from here */
    bool is_signal_frame;
    bool has_frame_pointer;
    uint32_t unchanged; /* the registers that the caller has too, with a bit for each */
    struct expression frame_address;
    /* Where the caller's others are. The program counter has no steps in the outermost frame. */
    struct expression registers[UNWIND_REGISTERS];
    Dwarf_Op steps[];
};

struct unwind_rules;

/* The binary must outlast the result. Null if the file is not 64-bit. */
struct unwind_rules *unwind_rules_create(const struct binary *binary);
/* The kernel gives every 64-bit process the recorder's own vDSO. Null if there is none. */
struct unwind_rules *unwind_rules_of_vdso(void);
void unwind_rules_destroy(struct unwind_rules *rules);

/*
 * `offset` is in the file. With `is_in_call` it is the last byte of a call, and otherwise the first
 * of an instruction. Null if nothing says how to go on from there.
 */
const struct unwind_rule *unwind_rule_at(struct unwind_rules *rules, uint64_t offset,
                                         bool is_in_call);
/* The same by the file's own address. */
const struct unwind_rule *unwind_rule_for(struct unwind_rules *rules, uint64_t address,
                                          bool is_in_call);
/* As the first: the symbol that a PLT entry or a call there leads to by way of the GOT; or null. */
const char *unwind_import_at(struct unwind_rules *rules, uint64_t offset, bool is_in_call);

#endif
