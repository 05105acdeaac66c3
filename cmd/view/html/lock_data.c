#include "cmd/view/html/lock_data.h"

#include "cmd/view/html/timeline.h"
#include "cmd/view/locks/lock_words.h"

/* Many spans have the same name or path. */
struct text_table {
    json_t *list;
    json_t *indexes;
};

/* It takes the text. */
static size_t index_of_text(struct text_table *texts, char *text)
{
    json_t *index = json_object_get(texts->indexes, text);

    if (!index) {
        index = json_integer(json_array_size(texts->list));
        json_object_set_new_nocheck(texts->indexes, text, index);
        json_add_text(texts->list, text);
    }
    free(text);
    return json_integer_value(index);
}

typedef ARRAY(struct lock_span) shown_spans_t;

static void add_spans(struct html_page *page, json_t *object, const struct lane_layout *layout,
                      const shown_spans_t *shown)
{
    struct text_table texts = {json_add_list(object, "texts"), json_object()};
    struct lock_source *source = &layout->locks->source;
    json_t *table = json_set_object(object, "spans");
    const struct lock_span *spans = shown->items;
    size_t count = shown->count;

    page_add_column(page, table, "lane", count, layout->lanes[spans[i].user.thread]);
    page_add_column(page, table, "starts_row", count, !i || !is_same_row(&spans[i - 1], &spans[i]));
    page_add_column(page, table, "start", count,
                    page_time(layout, spans[i].user.thread, spans[i].start_ns));
    page_add_column(page, table, "length", count, spans[i].end_ns - spans[i].start_ns);
    page_add_column(page, table, "handover", count, spans[i].handover_ns);
    page_add_column(page, table, "kind", count, spans[i].kind);
    page_add_column(page, table, "is_unfinished", count, spans[i].is_unfinished);
    page_add_column(page, table, "label", count,
                    index_of_text(&texts, lock_span_text(source, &spans[i])));
    page_add_column(page, table, "path", count,
                    index_of_text(&texts, lock_user_path_text(source, spans[i].user)));
    json_decref(texts.indexes);
}

void page_add_locks(struct html_page *page, json_t *timeline, const struct lane_layout *layout)
{
    const struct lock_spans *locks = layout->locks;
    json_t *object = json_set_object(timeline, "locks"), *table = json_set_object(object, "links");
    AUTO_FREE uint32_t *places = allocate(locks->spans.count + 1, sizeof *places); /* from 1 */
    ARRAY(struct lock_link) links = {0};
    shown_spans_t shown = {0};

    array_for_each(span, &locks->spans) {
        if (layout->lanes[span->user.thread] == NO_LANE)
            continue;
        array_add(&shown, *span);
        places[span - locks->spans.items] = shown.count;
    }
    array_for_each(link, &locks->links)
        if (places[link->wait] && places[link->cause])
            array_add(&links, {places[link->wait] - 1, places[link->cause] - 1});
    add_spans(page, object, layout, &shown);
    page_add_column(page, table, "wait", links.count, links.items[i].wait);
    page_add_column(page, table, "cause", links.count, links.items[i].cause);
    array_free(&links);
    array_free(&shown);
}
