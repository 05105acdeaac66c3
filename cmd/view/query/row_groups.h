/*
 * Rows in memory, packed into a few bytes each, in groups that have the same keys. That serves to
 * sort rows, by going through the groups in order, and to look them up for a join.
 */
#ifndef FTR_CMD_VIEW_QUERY_ROW_GROUPS_H
#define FTR_CMD_VIEW_QUERY_ROW_GROUPS_H

#include "cmd/view/query/schema.h"

struct row_group {
    struct rb_node node;
    bytes_t rows;
    uint64_t row_count;
    size_t full_size; /* for a caller that does not keep all the rows */
    /* The keys; then, for each column that is packed as a difference, its value in the last row. */
    int64_t numbers[];
};

struct packed_columns {
    size_t count;
    uint8_t columns[MOST_COLUMNS];
};

struct row_layout {
    size_t key_count;
    uint8_t keys[MOST_COLUMNS]; /* their columns */
    unsigned key_shift;         /* so many low bits are dropped, so that neighbours share a group */
    /* A row is packed in this order. */
    struct packed_columns numbers;
    struct packed_columns differences; /* from the group's row before */
    struct packed_columns with_types;
    uint8_t types[MOST_COLUMNS]; /* enum datum_type */
    size_t room;                 /* packing a row may touch this many bytes more than it takes */
};

/* Adds the columns that are to be kept of each row. */
void row_layout_pack(struct row_layout *layout, const struct sql_table *table,
                     column_set_t columns);

enum { RECENT_GROUP_BITS = 10 };

/* All zero but for the layout is an empty one. */
struct row_groups {
    const struct row_layout *layout;
    struct rb_tree tree; /* in the order of the keys */
    struct row_group *recent[1 << RECENT_GROUP_BITS];
};

/* The group that a row belongs in. It is made if there is none. */
NEVER_NULL struct row_group *row_groups_find(struct row_groups *groups, const struct datum *row);
/* For a layout of one key: the first group at or after this value of it, or null. */
struct row_group *row_groups_from(struct row_groups *groups, int64_t key);
void row_groups_deinit(struct row_groups *groups);

/* Returns how many bytes the row takes. */
size_t row_group_add(struct row_group *group, const struct row_layout *layout,
                     const struct datum *row);
/* Frees its rows. */
void row_group_empty(struct row_group *group, const struct row_layout *layout);

/* Gives a group's rows in the order in which they were added. */
struct group_reader {
    const uint8_t *next;
    uint64_t rows_left;
    uint64_t last[MOST_COLUMNS];
};

void group_reader_start(struct group_reader *reader, const struct row_layout *layout,
                        const struct row_group *group);
/* Sets only the packed columns. False at the end. */
bool group_reader_next(struct group_reader *reader, const struct row_layout *layout,
                       struct datum *row);

#endif
