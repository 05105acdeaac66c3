#include "cmd/view/html/lines_data.h"

#include "cmd/view/report/line_times.h"
#include "utils/base/units.h"

enum { PAGE_LINES = 10000, PAGE_SOURCE_LINES = 200000, LONGEST_SOURCE_LINE = 300 };

struct listing_choice {
    struct html_page *page;
    const struct export_job *job;
    json_t *listings;
    uint32_t *places; /* of each listing on the page, plus 1; 0 if it is not there */
    size_t room;
    bool lacks_some;
};

static void add_row(json_t *rows, struct source_line line)
{
    AUTO_FREE char *expanded = without_tabs(line.text);
    AUTO_FREE char *text = clipped_text(expanded, LONGEST_SOURCE_LINE);

    json_array_append_new(rows,
                          json_pack("[IIIs]", (json_int_t)line.line, (json_int_t)line.total_ns,
                                    (json_int_t)line.self_ns, text));
}

static void add_listing(struct listing_choice *choice, uint32_t number)
{
    struct listings *listings = &choice->job->lines->listings;
    const struct listing *listing = &listings->all.items[number];
    json_t *object = json_add_object(choice->listings), *rows = json_add_list(object, "rows");

    page_set_text(object, "name", "%s", listing->place->name);
    page_set_text(object, "file", "%s", listing->place->file);
    if (choice->job->wants_source) {
        struct source_text source = read_listing(listings, listing);

        array_for_each(line, &source.lines)
            add_row(rows, *line);
        page_set_text(object, "warning", "%s", source.warning ?: "");
        source_text_deinit(&source);
    } else {
        array_for_each(line, &listing->lines)
            add_row(rows,
                    (struct source_line){line->place->line, line->total_ns, line->self_ns, ""});
    }
    choice->room -= MIN(json_array_size(rows), choice->room);
    choice->places[number] = json_array_size(choice->listings);
}

/* Those that are asked for first get the room. */
static void name_listings(struct listing_choice *choice, json_t *object,
                          const struct function *function)
{
    json_t *list = json_add_list(object, "listings");
    listing_numbers_t numbers = {0};

    add_listings_of(&choice->job->lines->listings, function, &numbers);
    array_for_each(number, &numbers) {
        if (!choice->places[*number] && choice->room)
            add_listing(choice, *number);
        if (choice->places[*number])
            json_array_append_new(list, json_integer(choice->places[*number] - 1));
        else
            choice->lacks_some = true;
    }
    array_free(&numbers);
}

static int compare_self_times(const void *left, const void *right, void *functions)
{
    const struct function_stats *all = functions;
    const struct function_stats *a = &all[*(const uint32_t *)left],
                                *b = &all[*(const uint32_t *)right];

    return COMPARE(stats_self_ns(b), stats_self_ns(a))
               ?: COMPARE(stats_total_ns(b), stats_total_ns(a));
}

/* Returns how many are left out. */
static size_t add_table(struct listing_choice *choice, json_t *list)
{
    const struct line_times *lines = choice->job->lines;
    ARRAY(uint32_t) ranked = {0};
    size_t all;

    array_for_each(function, &lines->catalog.functions)
        if (stats_total_ns(&lines->profile.functions.items[(*function)->index]) &&
            !is_off_cpu((*function)->kind))
            array_add(&ranked, (*function)->index);
    all = ranked.count;
    array_order(&ranked, page_room(choice->page, PAGE_LINES), compare_self_times,
                lines->profile.functions.items);
    array_for_each(index, &ranked) {
        struct profile_row row = {&lines->profile, lines->catalog.functions.items[*index],
                                  .stats = &lines->profile.functions.items[*index]};
        json_t *object = json_add_object(list);

        page_name_function(object, row.function);
        page_set_numbers(object, "numbers", &row);
        json_set_count(object, "line", row.function->line);
        page_set_text(object, "file", "%s", row.function->file);
        name_listings(choice, object, row.function);
    }
    array_free(&ranked);
    return all - json_array_size(list);
}

void page_add_lines(struct html_page *page, const struct export_job *job, const uint32_t *ranked)
{
    json_t *object = json_set_object(page->document, "lines");
    json_t *functions = json_object_get(page->document, "functions");
    AUTO_FREE uint32_t *places = allocate(job->lines->listings.all.count, sizeof *places);
    struct listing_choice choice = {page, job, json_add_list(object, "listings"), places,
                                    .room = page_room(page, PAGE_SOURCE_LINES)};
    size_t left_out = add_table(&choice, json_add_list(object, "rows"));
    AUTO_FREE char *cut = format_text(" Left out of the table: the %s with the least self time.",
                                      count_text(left_out).text);

    for (size_t place = 0; place < json_array_size(functions); place++)
        name_listings(&choice, json_array_get(functions, place), job_function(job, ranked[place]));
    json_set_count(object, "on_cpu_ns", profile_on_cpu_ns(&job->lines->profile));
    page_set_text(object, "note",
                  "A line's total also has what is called or inlined there. A row without a line "
                  "has the time that no sample has put on one.%s%s%s",
                  left_out ? cut : "",
                  choice.lacks_some ? " The functions with the least time have no listing." : "",
                  job->wants_source ? "" : " For the text of the source, export with --source.");
}
