/* The terminal browser: a stack of pages, and the keys that lead from one to another. */
#ifndef FTR_CMD_VIEW_TUI_BROWSER_H
#define FTR_CMD_VIEW_TUI_BROWSER_H

#include "cmd/view/metrics/column_choice.h"
#include "cmd/view/tui/subject.h"

/* Returns when the user quits. `request` is for the table of functions. */
bool browse(struct subject *subject, const struct table_request *request, bool color,
            struct error *error);

/* A recording that goes on, whose subject is its latest interval. */
struct live_source {
    void *context;
    int descriptor; /* readable when there is news */
    /* False if the browser is to end. */
    bool (*take_news)(void *context);
    /* Puts the latest interval in the subject's place. False if that is there already. */
    bool (*renew)(void *context);
    /* Both give a text for the user, for the caller to free. */
    char *(*save)(void *context);
    char *(*output)(void *context);
};

/* As browse. The table of functions follows the source while no other page is open. */
bool browse_live(struct subject *subject, const struct live_source *source,
                 const struct table_request *request, bool color, struct error *error);

#endif
