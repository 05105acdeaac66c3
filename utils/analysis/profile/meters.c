#include "utils/analysis/profile/meters.h"

#include "utils/base/text.h"

struct counter_profile *counter_find(const counter_profiles_t *counters, const char *name)
{
    array_for_each(counter, counters)
        if (same_text(counter->name, name))
            return counter;
    return NULL;
}

/* Null if there is no room for it. */
static struct counter_profile *intern(counter_profiles_t *counters, const char *name, bool is_time)
{
    struct counter_profile *counter = counter_find(counters, name);

    if (counter || counters->count == MOST_SUMMED_COUNTERS)
        return counter;
    array_add(counters, {.name = copy_text(name), .is_time = is_time});
    return array_last(counters);
}

struct run_counters counters_add_run(counter_profiles_t *counters, const struct trace *trace,
                                     const struct run *run)
{
    struct run_counters found = {0};

    for (uint32_t i = 0; i < run->facts.count && found.count < MOST_SUMMED_COUNTERS; i++) {
        const struct fact_entry *fact = &trace->facts.items[run->facts.first + i];
        struct counter_profile *counter;

        if (!same_text(fact->topic, "counter"))
            continue;
        counter = intern(counters, fact->name, same_text(fact->text, "ns"));
        if (counter && memchr(found.places, counter - counters->items, found.count))
            counter = NULL;
        found.places[found.count++] = counter ? counter - counters->items : MOST_SUMMED_COUNTERS;
        if (counter)
            counter->runs++;
    }
    return found;
}

static void counted_add(struct counted *into, struct counted from)
{
    into->amount += from.amount;
    into->unknowns += from.unknowns;
}

static void add_sums(struct counter_profile *counter, const struct counter_sums *sums, size_t count,
                     size_t stride)
{
    array_extend(&counter->functions, count);
    for (size_t i = 0; i < count; i++) {
        counted_add(&counter->functions.items[i].total, sums[i * stride].total);
        counted_add(&counter->functions.items[i].self, sums[i * stride].self);
        counter->unknowns += sums[i * stride].self.unknowns;
    }
}

void counters_merge(counter_profiles_t *into, const counter_profiles_t *from)
{
    array_for_each(part, from) {
        struct counter_profile *counter = intern(into, part->name, part->is_time);

        if (!counter)
            continue;
        counter->runs += part->runs;
        add_sums(counter, part->functions.items, part->functions.count, 1);
    }
}

void counters_free(counter_profiles_t *counters)
{
    array_for_each(counter, counters) {
        free(counter->name);
        array_free(&counter->functions);
    }
    array_free(counters);
}

void meters_init(struct meters *meters, size_t function_count, size_t counter_count)
{
    *meters = (struct meters){
        .counter_count = counter_count,
        .function_count = function_count,
        .sums = allocate(MAX(function_count, 1) * counter_count, sizeof *meters->sums)};
}

void meters_finish(struct meters *meters, counter_profiles_t *counters)
{
    for (size_t i = 0; i < meters->counter_count; i++)
        add_sums(&counters->items[i], meters->sums + i, meters->function_count,
                 meters->counter_count);
    free(meters->sums);
}

void meters_count(struct meters *meters, const struct run_counters *run, uint32_t function,
                  struct cursor note)
{
    struct counted increases[MOST_SUMMED_COUNTERS];

    for (size_t i = 0; i < run->count; i++) {
        increases[i].amount = cursor_varint(&note);
        increases[i].unknowns = note.failed;
    }
    for (size_t i = 0; i < run->count; i++) {
        size_t place = run->places[i];

        increases[i].unknowns |= note.left && cursor_varint(&note);
        if (place == MOST_SUMMED_COUNTERS)
            continue;
        counted_add(&meters->counted[place], increases[i]);
        counted_add(&meters->sums[function * meters->counter_count + place].self, increases[i]);
    }
}
