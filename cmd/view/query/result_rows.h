/* Prints the rows of a statement as they come, so that a long result takes no memory. */
#ifndef FTR_CMD_VIEW_QUERY_RESULT_ROWS_H
#define FTR_CMD_VIEW_QUERY_RESULT_ROWS_H

#include <sqlite3.h>

#include "cmd/view/table/json.h"

/*
 * `status` is that of the statement's first step, and the result that of its last. JSON is left
 * for result_finish to close, with the keys that are known only then.
 */
int print_result_rows(struct result *result, sqlite3_stmt *statement, int status);

#endif
