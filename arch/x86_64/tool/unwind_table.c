#include "arch/x86_64/tool/unwind_table.h"

#include "arch/common/tool/patch_bytes.h"
#include "arch/x86_64/dwarf_registers.h"

static uint32_t put_common_entry(struct patch_image *image, bool stands_in)
{
    uint32_t start = begin_entry(image);

    PUT(image, 0, 0, 0, 0, 1, 'z', 'R', 0);
    PUT(image, 1, MINUS_EIGHT, RIP, 1, NEAR_ADDRESS);
    if (stands_in)
        PUT(image, DW_CFA_def_cfa, RSP, 0);
    else
        PUT(image, DW_CFA_def_cfa, RSP, 8, DW_CFA_offset | RIP, 1);
    end_entry(image, start);
    return start;
}

static void put_range(const struct unwind_table *table, const struct unwind_range *range,
                      uint32_t common, struct patch_image *image)
{
    uint32_t start = begin_rules(image, common, range->start, range->end), reached = range->start;

    for (size_t i = 0; i < range->row_count; i++) {
        const struct unwind_row *row = &table->rows.items[range->first_row + i];

        /* Rows are an instruction apart, so the short form has room. */
        PUT(image, DW_CFA_advance_loc | (row->offset - reached));
        reached = row->offset;
        if (i && row->pushed != row[-1].pushed) {
            PUT(image, DW_CFA_def_cfa_offset);
            bytes_put_varint(&image->bytes, row->pushed);
        }
        if (i == 0 || row->original != row[-1].original) {
            PUT(image, DW_CFA_val_expression, RIP, 9, DW_OP_const8u);
            put_module_address(image, row->original + 1);
        }
    }
    end_entry(image, start);
}

uint32_t unwind_table_put(const struct unwind_table *table, struct patch_image *image)
{
    uint32_t header, index, plain, stand_in;

    pad_to(image, 8, 0);
    header = here(image);
    begin_unwind_index(image, table->ranges.count);
    index = here(image);
    array_extend(&image->bytes, index + 8 * table->ranges.count);
    plain = put_common_entry(image, false);
    stand_in = put_common_entry(image, true);
    array_for_each(range, &table->ranges) {
        set_word(image, index, range->start - header);
        set_word(image, index + 4, here(image) - header);
        index += 8;
        put_range(table, range, range->row_count ? stand_in : plain, image);
    }
    bytes_put_fixed(&image->bytes, 0, 4);
    return header;
}
