/* One call, with the calls inside it in their order. */
#include <inttypes.h>

#include "cmd/view/text/call_words.h"
#include "cmd/view/tui/pages.h"
#include "utils/base/units.h"

/* A replay this short starts all open. In a longer one, a call with this share of the time does. */
enum { SHORT_REPLAY = 100 };
#define OPEN_SHARE 0.25

struct replay_page {
    struct page page;
    enum side side;
    struct call_listing listing;
    uint64_t total_ns;
};

static const struct replay_page *replay_of(const struct page *page)
{
    return (const struct replay_page *)page;
}

static const char *label_of(const struct page *page, uint32_t function)
{
    return named_function(&page->subject->sides[replay_of(page)->side].named, function)->label;
}

static void add_headings(struct page *page, struct table *table)
{
    (void)page;
    table_add_column(table, "Duration", NULL, VALUE_TIME, 0);
    table_add_column(table, "Self", NULL, VALUE_TIME, 0);
    table_add_column(table, "Starts at", NULL, VALUE_TIME, 0);
}

static bool is_sampled(const struct page *page, uint32_t item)
{
    const struct listed_item *listed = &replay_of(page)->listing.items.items[item];
    const struct trace *trace = page->subject->sides[replay_of(page)->side].trace;

    return listed->kind == LISTED_CALL &&
           is_sampled_call(&trace->traits.items[listed->place.function], listed->origin,
                           listed->end);
}

static void add_cells(const struct page *page, uint32_t item, struct table *table)
{
    const struct listed_item *items = replay_of(page)->listing.items.items, *listed = &items[item];

    if (listed->kind == LISTED_MARK)
        table_add_blank(table, "");
    else
        table_add_number(table, listed->total_ns);
    if (listed->total_ns > replay_of(page)->total_ns / 10)
        array_last(&table->cells)->style = STYLE_BOLD;
    if (listed->kind == LISTED_CALL)
        table_add_number(table, listed->total_ns - listed->children_ns);
    else
        table_add_blank(table, "");
    table_add_number(table, listed->place.start_ns - items[0].place.start_ns);
}

static char *call_text(const struct page *page, const struct listed_item *call)
{
    const char *remarks[] = {origin_words[call->origin].remark, end_words[call->end].remark};
    struct printout line;
    FILE *file = printout_start(&line);

    fputs(label_of(page, call->place.function), file);
    if (call->arguments)
        fprintf(file, "(%s)", call->arguments);
    if (call->result)
        fprintf(file, " = %s", call->result);
    for (size_t i = 0; i < COUNT_OF(remarks); i++)
        if (*remarks[i])
            fprintf(file, " (%s)", remarks[i]);
    return printout_finish(&line);
}

static char *name_of(const struct page *page, uint32_t item)
{
    const struct listed_item *listed = &replay_of(page)->listing.items.items[item];

    switch (listed->kind) {
    case LISTED_CALL:
        if (is_sampled(page, item))
            return format_text("%s (sampled)", label_of(page, listed->place.function));
        return call_text(page, listed);
    case LISTED_MARK:
        return format_text("/* %s */", listed->arguments ? listed->arguments : "");
    case LISTED_STALL:
        return copy_text("/* stall: waited for the recorder */");
    default:
        if (!listed->marks && listed->calls == 1)
            return format_text("(1 short call: %s)", label_of(page, listed->place.function));
        if (!listed->marks)
            return format_text("(%s short call%s)", count_text(listed->calls).text,
                               plural(listed->calls));
        return format_text("(%s short call%s, %s mark%s)", count_text(listed->calls).text,
                           plural(listed->calls), count_text(listed->marks).text,
                           plural(listed->marks));
    }
}

static uint32_t function_of(const struct page *page, uint32_t item)
{
    const struct replay_page *replay = replay_of(page);
    const struct listed_item *listed = &replay->listing.items.items[item];

    return listed->kind == LISTED_CALL
               ? page->subject->sides[replay->side].pair_in_trace[listed->place.function]
               : NO_FUNCTION;
}

static struct reaction react(struct page *page, int key)
{
    const struct replay_page *replay = replay_of(page);
    const struct listed_item *listed = &replay->listing.items.items[page_selected(page)->item];

    if (key == 'i' && (listed->arguments || listed->result)) {
        AUTO_FREE char *line = name_of(page, page_selected(page)->item);

        return (struct reaction){
            .opens = text_page(page->subject, copy_text("Values"), printable_text(line))};
    }
    if (key != 'r')
        return (struct reaction){0};
    if (listed->kind != LISTED_CALL || is_sampled(page, page_selected(page)->item))
        return (struct reaction){.message = copy_text("Select a timed call to replay")};
    return open_replay(page->subject, replay->side, &listed->place);
}

static void deinit(struct page *page)
{
    call_listing_deinit(&((struct replay_page *)page)->listing);
}

struct reaction open_replay(struct subject *subject, enum side side, const struct call_place *call)
{
    static const struct page_kind kind = {
        "Enter fold  Esc back  H hottest  r replay this call  / search  e edit",
        add_headings,
        add_cells,
        name_of,
        .is_estimate = is_sampled,
        .function = function_of,
        .react = react,
        .deinit = deinit,
    };
    const struct trace *trace = subject->sides[side].trace;
    struct replay_page *replay =
        page_create(sizeof *replay, &kind, subject,
                    format_text("Replay of %s, thread %" PRIu64 "%s",
                                named_function(&subject->sides[side].named, call->function)->label,
                                trace->threads.items[call->thread].entry.tid,
                                subject_clock_note(subject, side)));
    struct call_listing *listing = &replay->listing;
    struct page *page = &replay->page;

    replay->side = side;
    call_listing_init(listing, &subject->sides[side].for_calls, call);
    if (!listing->items.count) {
        page_destroy(page);
        return (struct reaction){.message = copy_text("The trace no longer has that call")};
    }
    array_for_each(listed, &listing->items) {
        page_add_line(page, listed - listing->items.items, listed->level, listed->total_ns);
        replay->total_ns += listed->level ? 0 : listed->total_ns;
    }
    page->is_of_single_calls = true;
    if (listing->merged_below_ns)
        page->note = format_text("Calls under %s are merged; r replays one call in more detail.",
                                 brief_duration_text(listing->merged_below_ns).text);
    page_open_from_weight(page,
                          page->lines.count <= SHORT_REPLAY ? 0 : OPEN_SHARE * replay->total_ns);
    return (struct reaction){.opens = page};
}
