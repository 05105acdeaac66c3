/*
 * SQLite's header. Before version 3.38 a table learns neither which values are literals nor which
 * are lists, so some queries read more rows; and an error has no place in the statement.
 */
#ifndef FTR_CMD_VIEW_QUERY_SQLITE_H
#define FTR_CMD_VIEW_QUERY_SQLITE_H

#include <sqlite3.h>

#if SQLITE_VERSION_NUMBER < 3038000
#define sqlite3_error_offset(connection) (-1)
#define sqlite3_vtab_rhs_value(info, index, value) (*(value) = NULL, SQLITE_NOTFOUND)
#define sqlite3_vtab_in(info, index, takes_all) ({ 0; })
#define sqlite3_vtab_in_first(list, value) ((void)(list), *(value) = NULL, SQLITE_MISUSE)
#define sqlite3_vtab_in_next sqlite3_vtab_in_first
#endif

#endif
