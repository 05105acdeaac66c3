#include "arch/x86_64/tool/unwind_table.h"

#include <dwarf.h>

#include "arch/x86_64/tool/instruction.h"
#include "arch/x86_64/tool/plan_bytes.h"

enum { NEAR_ADDRESS = DW_EH_PE_pcrel | DW_EH_PE_sdata4, MINUS_EIGHT = 0x78 };

static uint32_t begin_entry(struct plan_image *plan)
{
    bytes_put_fixed(&plan->bytes, 0, 4);
    return here(plan) - 4;
}

static void end_entry(struct plan_image *plan, uint32_t start)
{
    pad_to(plan, 4, DW_CFA_nop);
    set_word(plan, start, here(plan) - start - 4);
}

static uint32_t put_common_entry(struct plan_image *plan, bool stands_in)
{
    uint32_t start = begin_entry(plan);

    PUT(plan, 0, 0, 0, 0, 1, 'z', 'R', 0);
    PUT(plan, 1, MINUS_EIGHT, RIP, 1, NEAR_ADDRESS);
    if (stands_in)
        PUT(plan, DW_CFA_def_cfa, RSP, 0);
    else
        PUT(plan, DW_CFA_def_cfa, RSP, 8, DW_CFA_offset | RIP, 1);
    end_entry(plan, start);
    return start;
}

static void put_range(const struct unwind_table *table, const struct unwind_range *range,
                      uint32_t common, struct plan_image *plan)
{
    uint32_t start = begin_entry(plan), reached = range->start;

    bytes_put_fixed(&plan->bytes, here(plan) - common, 4);
    bytes_put_fixed(&plan->bytes, range->start - here(plan), 4);
    bytes_put_fixed(&plan->bytes, range->end - range->start, 4);
    PUT(plan, 0);
    for (size_t i = 0; i < range->row_count; i++) {
        const struct unwind_row *row = &table->rows.items[range->first_row + i];

        /* Rows are an instruction apart, so the short form has room. */
        PUT(plan, DW_CFA_advance_loc | (row->offset - reached));
        reached = row->offset;
        if (i && row->has_pushed != row[-1].has_pushed)
            PUT(plan, DW_CFA_def_cfa_offset, row->has_pushed ? 8 : 0);
        if (i == 0 || row->original != row[-1].original) {
            PUT(plan, DW_CFA_val_expression, RIP, 9, DW_OP_const8u);
            put_module_address(plan, row->original + 1);
        }
    }
    end_entry(plan, start);
}

uint32_t unwind_table_put(const struct unwind_table *table, struct plan_image *plan)
{
    uint32_t header, index, plain, stand_in;

    pad_to(plan, 8, 0);
    header = here(plan);
    PUT(plan, 1, NEAR_ADDRESS, DW_EH_PE_udata4, DW_EH_PE_datarel | DW_EH_PE_sdata4);
    bytes_put_fixed(&plan->bytes, 8 + 8 * table->ranges.count, 4);
    bytes_put_fixed(&plan->bytes, table->ranges.count, 4);
    index = here(plan);
    array_extend(&plan->bytes, index + 8 * table->ranges.count);
    plain = put_common_entry(plan, false);
    stand_in = put_common_entry(plan, true);
    array_for_each(range, &table->ranges) {
        set_word(plan, index, range->start - header);
        set_word(plan, index + 4, here(plan) - header);
        index += 8;
        put_range(table, range, range->row_count ? stand_in : plain, plan);
    }
    bytes_put_fixed(&plan->bytes, 0, 4);
    return header;
}
