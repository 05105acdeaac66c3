#include "cmd/view/dump/event_rows.h"

#include <inttypes.h>

#include "cmd/view/dump/event_list.h"
#include "cmd/view/table/writers.h"
#include "utils/base/text.h"
#include "utils/base/units.h"

/* Of the cells of a row that come before its symbol, or after it in a call without values. */
enum { LONGEST_NUMBERS = 128 };

static char *put_number_cell(char *end, uint64_t number)
{
    return stpcpy(number == NO_NUMBER ? end : put_number(end, number, 0, ' '), ",");
}

static char *put_first_cells(char *end, const struct listed_event *event)
{
    return put_number_cell(put_number_cell(put_number_cell(end, event->time_ns), event->cpu),
                           event->tid);
}

static char *put_address_cell(char *end, uint64_t address)
{
    return address ? end + sprintf(end, "0x%" PRIx64 ",", address) : stpcpy(end, ",");
}

static void add_row(FILE *file, const struct listed_event *event)
{
    AUTO_FREE char *kind = csv_text_cell(event->words.kind);
    AUTO_FREE char *symbol = csv_text_cell(event->words.symbol);
    AUTO_FREE char *fields = csv_text_cell(event->words.fields);
    char numbers[LONGEST_NUMBERS], place[LONGEST_NUMBERS];

    put_first_cells(numbers, event);
    put_address_cell(place, event->address);
    fprintf(file, "%s%s,%s%s,%s\n", numbers, kind, place, symbol, fields);
}

static void add_plain_call(FILE *file, const struct listed_event *event, const texts_t *places)
{
    const struct call_event *call = event->plain_call;
    char text[LONGEST_NUMBERS];
    char *end = put_first_cells(text, event);

    fwrite_unlocked(text, 1, stpcpy(stpcpy(end, kind_of_call(call)), ",") - text, file);
    fputs_unlocked(places->items[call->call->function], file);
    end = stpcpy(put_number(stpcpy(text, ",depth="), call->depth, 0, ' '), "\n");
    fwrite_unlocked(text, 1, end - text, file);
}

/* The address and symbol cells of each function of the trace. */
static void make_places(const struct named_trace *named, texts_t *places)
{
    for (size_t i = 0; i < named->trace->functions.count; i++) {
        AUTO_FREE char *label = csv_text_cell(named_function(named, i)->label);
        char address[LONGEST_NUMBERS];

        put_address_cell(address, named->trace->functions.items[i].address);
        array_add(places, format_text("%s%s", address, label));
    }
}

void print_event_rows(const struct output *output, const struct named_trace *named,
                      enum name_style names, bool reads_kernel_blocks)
{
    const struct listed_event *event;
    struct event_list list;
    texts_t places = {0};

    array_reserve(&places, named->trace->functions.count);
    make_places(named, &places);
    fputs("time_ns,cpu,tid,kind,address,symbol,fields\n", output->file);
    event_list_init(&list, named, names, reads_kernel_blocks);
    while (!ferror_unlocked(output->file) && (event = event_list_next(&list))) {
        if (event->plain_call)
            add_plain_call(output->file, event, &places);
        else
            add_row(output->file, event);
    }
    event_list_deinit(&list);
    texts_free(&places);
}
