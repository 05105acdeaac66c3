#include "cmd/view/tui/browser.h"

#include <limits.h>
#include <wctype.h>

#include "cmd/base/progress.h"
#include "cmd/view/tui/drawing.h"
#include "cmd/view/tui/pages.h"
#include "cmd/view/tui/screen.h"

enum { LONGEST_SEARCH = 1024 };

struct browser {
    struct subject *subject;
    /* These two keep their state to the end. One of them is at the bottom of the stack. */
    struct page *tree;
    struct page *functions;
    ARRAY(struct page *) stack;
    size_t height;
    char search[LONGEST_SEARCH + MB_LEN_MAX];
    bool is_over;
    const struct live_source *source; /* null for a trace that stands still */
    bool is_paused;
    char *selection; /* the function that the cursor follows, even while it has no row */
};

static struct page *top_page(const struct browser *browser)
{
    return *array_last(&browser->stack);
}

static void go_back(struct browser *browser)
{
    if (browser->stack.count > 1)
        page_destroy(browser->stack.items[--browser->stack.count]);
}

static void start_over(struct browser *browser, struct page *page)
{
    while (browser->stack.count > 1)
        go_back(browser);
    browser->stack.items[0] = page;
}

static void renew_table(struct browser *browser)
{
    struct page *table = browser->functions;

    if (top_page(browser) != table)
        return;
    if (!browser->selection)
        browser->selection = table_page_selection(table);
    if (!browser->is_paused && browser->source->renew(browser->source->context)) {
        page_destroy(browser->tree);
        browser->tree = NULL;
        table_page_renew(table, browser->selection);
    }
    free(table->note);
    table->note =
        format_text("%s%s", browser->is_paused ? "Paused at " : "", browser->subject->status);
}

/* Draws the page. Whatever else than a key makes that due again gives PRESS_NOTHING. */
static int await_key(struct browser *browser, const char *message, bool typing)
{
    const struct live_source *source = browser->source;
    int key;

    if (source)
        renew_table(browser);
    browser->height = draw_page(top_page(browser), message, typing);
    key = source ? screen_key_or_news(source->descriptor) : screen_key();
    if (source && key == PRESS_NEWS)
        return source->take_news(source->context) ? PRESS_NOTHING : PRESS_HANGUP;
    return key;
}

static struct reaction search(struct browser *browser, bool backwards)
{
    if (!*browser->search)
        return (struct reaction){.message = copy_text("Press / to search")};
    if (!page_search(top_page(browser), browser->search, backwards))
        return (struct reaction){.message = format_text("Not found: %s", browser->search)};
    return (struct reaction){.is_handled = true};
}

static void edit_line(char *line, int key)
{
    size_t length = strlen(line);

    if (key == PRESS_BACKSPACE) {
        /* Back over a UTF-8 character's later bytes, to its first. */
        while (length && (line[--length] & 0xc0) == 0x80)
            ;
    } else if (key == CONTROL('u')) {
        length = 0;
    } else if (key <= LAST_CHARACTER_KEY && iswprint(key) && length < LONGEST_SEARCH) {
        int size = wctomb(line + length, key);

        length += MAX(size, 0);
    }
    line[length] = '\0';
}

/* An empty text repeats the last search. */
static struct reaction ask_and_search(struct browser *browser)
{
    char typed[sizeof browser->search] = "";
    AUTO_FREE char *trimmed = NULL;

    for (int key = PRESS_NOTHING; key != PRESS_ENTER; edit_line(typed, key)) {
        AUTO_FREE char *prompt = format_text("/%s", typed);

        key = await_key(browser, prompt, true);
        browser->is_over = key == PRESS_HANGUP;
        if (browser->is_over || key == PRESS_ESCAPE || (key == PRESS_BACKSPACE && !*typed))
            return (struct reaction){.is_handled = true};
    }
    trimmed = trimmed_text(typed);
    if (*trimmed)
        snprintf(browser->search, sizeof browser->search, "%s", trimmed);
    return search(browser, false);
}

static struct reaction act_on_function(struct browser *browser, int key)
{
    struct subject *subject = browser->subject;
    uint32_t function = page_function(top_page(browser), page_selected(top_page(browser)));
    enum side side = key == 'S' || key == 'X' ? subject->first_side : NEW;
    struct error error;

    if (function == NO_FUNCTION)
        return (struct reaction){.message = copy_text("No function is selected")};
    switch (key) {
    case 'c':
        return (struct reaction){.opens = relatives_page(subject, function, CALLERS)};
    case 'd':
        return (struct reaction){.opens = relatives_page(subject, function, CALLEES)};
    case 's':
    case 'S':
        return open_slowest_calls(subject, side, function);
    case 'x':
    case 'X':
        return open_explanation(subject, side, function, 0);
    case 'a':
        return open_source(subject, subject_function(subject, function));
    case 'i':
        return (struct reaction){.opens = details_page(subject, function)};
    default:
        if (!edit_function(subject_function(subject, function), &error))
            return (struct reaction){.message = copy_text(error.text)};
        return (struct reaction){.is_handled = true};
    }
}

static struct reaction open_threads(struct subject *subject)
{
    struct error error;

    if (subject_is_diff(subject))
        return (struct reaction){.message = copy_text("A diff has no table of threads")};
    return (struct reaction){
        .opens = table_page(subject, &thread_metrics, &(struct table_request){0}, &error)};
}

static bool is_one_of(int key, const char *keys)
{
    return key > 0 && key <= CHAR_MAX && strchr(keys, key);
}

static struct reaction act_on_source(struct browser *browser, int key)
{
    const struct live_source *source = browser->source;

    if (key == 'w')
        return (struct reaction){.message = source->save(source->context)};
    if (key == 'O')
        return (struct reaction){.opens = text_page(browser->subject, copy_text("Output"),
                                                    source->output(source->context))};
    browser->is_paused = !browser->is_paused;
    return (struct reaction){.is_handled = true};
}

static struct reaction act(struct browser *browser, int key)
{
    if (browser->source && is_one_of(key, "wO "))
        return act_on_source(browser, key);
    if (key == 't' && !browser->tree)
        browser->tree = call_tree_page(browser->subject);
    if (is_one_of(key, "cdsSxXaie"))
        return act_on_function(browser, key);
    switch (key) {
    case 't':
    case 'f':
        start_over(browser, key == 't' ? browser->tree : browser->functions);
        return (struct reaction){.is_handled = true};
    case 'T':
        return open_threads(browser->subject);
    case 'L':
        return open_lines(browser->subject);
    case 'v':
        return (struct reaction){.opens = overview_page(browser->subject)};
    case '?':
        return (struct reaction){.opens = help_page(browser->subject)};
    case '/':
        return ask_and_search(browser);
    case 'n':
    case 'N':
        return search(browser, key == 'N');
    default:
        browser->is_over = key == 'q' || key == PRESS_HANGUP;
        return (struct reaction){.closes = key == PRESS_ESCAPE || key == PRESS_BACKSPACE};
    }
}

static bool is_reaction(const struct reaction *reaction)
{
    return reaction->is_handled || reaction->closes || reaction->opens || reaction->message;
}

/* Returns a message for the caller to free, or null. */
static char *take_key(struct browser *browser, int key)
{
    struct page *page = top_page(browser);
    struct reaction reaction = {0};

    /* These may go through the whole trace again. */
    if (is_one_of(key, "cdsSxXaLvrt") || (key == PRESS_ENTER && !page->is_outline)) {
        draw_page(page, "Working...", false);
        subject_read_calls(browser->subject);
    }
    if (page->kind->react)
        reaction = page->kind->react(page, key);
    if (!is_reaction(&reaction) && !page_navigate(page, key, browser->height))
        reaction = act(browser, key);
    free(browser->selection);
    browser->selection = NULL;
    if (reaction.closes)
        go_back(browser);
    if (reaction.opens)
        array_add(&browser->stack, reaction.opens);
    return reaction.message;
}

static char *first_message(const struct subject *subject)
{
    const struct profile *profile = &subject->sets[NEW].sum;

    if (subject->warnings->count)
        return copy_text("The trace is incomplete; v says how, and ? gives help");
    if (tracer_cost_is_large(profile))
        return format_text(
            "About %.0f%% of the CPU time %s. ? for help", profile_tracer_percent(profile),
            profile->compensated_ns ? "is the tracer's, and is subtracted" : "is the tracer's");
    if (subject->sides[NEW].trace->lines_descriptor && !subject_is_diff(subject))
        return copy_text(
            "~ marks estimates. L lists the lines, and a shows a function's source. ? for help");
    return NULL;
}

static void run(struct browser *browser)
{
    char *message = browser->source ? NULL : first_message(browser->subject);

    while (!browser->is_over) {
        int key = await_key(browser, message, false);

        if (key != PRESS_NOTHING) {
            free(message);
            message = take_key(browser, key);
        }
    }
    free(message);
}

/* Frees the pages. */
static bool run_on_screen(struct browser *browser, struct page *first, bool color,
                          struct error *error)
{
    bool opened;

    array_add(&browser->stack, first);
    progress_stop();
    opened = screen_open(color, error);
    if (opened) {
        /* It would stop the recorder too, and with that the program. */
        if (browser->source)
            screen_forbid_stop();
        run(browser);
        screen_close();
    }
    start_over(browser, NULL);
    array_free(&browser->stack);
    page_destroy(browser->tree);
    page_destroy(browser->functions);
    free(browser->selection);
    return opened;
}

bool browse(struct subject *subject, const struct table_request *request, bool color,
            struct error *error)
{
    struct browser browser = {.subject = subject,
                              .functions = table_page(subject, &function_metrics, request, error)};
    bool starts_with_table =
        subject_is_diff(subject) || request->sort_keys.count || request->fields.count;

    if (!browser.functions)
        return false;
    browser.tree = call_tree_page(subject);
    return run_on_screen(&browser, starts_with_table ? browser.functions : browser.tree, color,
                         error);
}

bool browse_live(struct subject *subject, const struct live_source *source,
                 const struct table_request *request, bool color, struct error *error)
{
    struct browser browser = {.subject = subject,
                              .functions = table_page(subject, &interval_metrics, request, error),
                              .source = source};

    return browser.functions && run_on_screen(&browser, browser.functions, color, error);
}
