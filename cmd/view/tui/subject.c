#include "cmd/view/tui/subject.h"

#include "cmd/view/diff/diff_table.h"
#include "utils/analysis/profile/tree_reading.h"

static void add_side(struct subject *subject, enum side which, const struct trace *trace)
{
    const struct run_set *set = &subject->sets[which];
    struct subject_side *side = &subject->sides[which];

    side->trace = trace;
    side->pair_of = pairs_by_function(&subject->judgement.pairs, which);
    side->pair_in_trace = allocate(trace->functions.count, sizeof *side->pair_in_trace);
    for (size_t i = 0; i < trace->functions.count; i++)
        side->pair_in_trace[i] = side->pair_of[set->indexes[i]];
    side->for_calls = trace->timing.is_chosen ? *trace : trace_as_measured(trace);
    call_tree_init(&side->tree);
}

void subject_read_calls(struct subject *subject)
{
    for (int which = subject->first_side; which < SIDES; which++) {
        struct subject_side *side = &subject->sides[which];

        if (side->named.trace)
            continue;
        side->tree.wants_parts = true;
        side->tree.most_paths = PATHS_IN_A_VIEW;
        call_tree_add(&side->tree,
                      (struct tree_source){side->trace, .indexes = side->pair_in_trace});
        side->named = name_trace(&side->for_calls, subject->names);
    }
}

void subject_init_folded(struct subject *subject, const struct trace *trace, struct run_set *set,
                         enum name_style names)
{
    *subject = (struct subject){.first_side = NEW, .sets[NEW] = *set, .names = names};
    array_for_each(function, &set->catalog.functions)
        array_add(&subject->judgement.pairs, {{NULL, *function}});
    *set = (struct run_set){0};
    add_side(subject, NEW, trace);
}

/* Unlike a side of a diff, it keeps a function's clones apart, as a report does. */
static void init_lone_trace(struct subject *subject, const struct trace *trace,
                            enum name_style names)
{
    struct run_set set = {.catalog.split_off_cpu = true, .sum.wants_percentiles = true};

    set.indexes = catalog_add(&set.catalog, trace);
    profile_add(&set.sum, trace, EVERY_RUN, &set.catalog, set.indexes);
    name_functions(set.catalog.functions.items, set.catalog.functions.count, names);
    subject_init_folded(subject, trace, &set, names);
}

void subject_init(struct subject *subject, const struct trace *old, const struct trace *new,
                  enum name_style names, struct filters *filters)
{
    enum program_span span = span_under(filters);

    if (old) {
        *subject = (struct subject){.first_side = OLD, .names = names};
        run_set_init(&subject->sets[OLD], old, DETAIL_PERCENTILES, span);
        run_set_init(&subject->sets[NEW], new, DETAIL_PERCENTILES, span);
        judgement_init(&subject->judgement, subject->sets);
        name_pairs(&subject->judgement.pairs, names);
        add_side(subject, OLD, old);
        add_side(subject, NEW, new);
    } else {
        init_lone_trace(subject, new, names);
    }
    subject->filters = filters;
    subject_read_calls(subject);
}

void subject_deinit(struct subject *subject)
{
    if (subject->lines)
        line_times_deinit(subject->lines);
    free(subject->lines);
    free(subject->status);
    judgement_deinit(&subject->judgement);
    for (int which = subject->first_side; which < SIDES; which++) {
        struct subject_side *side = &subject->sides[which];

        free(side->pair_of);
        free(side->pair_in_trace);
        named_trace_deinit(&side->named);
        call_tree_deinit(&side->tree);
        run_set_deinit(&subject->sets[which]);
    }
}

const char *subject_clock_note(const struct subject *subject, enum side side)
{
    const struct timing *timing = &subject->sides[side].trace->timing;

    return timing->compensate && !timing->is_chosen ? " (as measured)" : "";
}

struct profile_row subject_row(const struct subject *subject, uint32_t pair, enum side side)
{
    struct profile_row row = side_row(subject->sets, &subject->judgement.pairs.items[pair], side);

    row.per_run = subject_is_diff(subject);
    return row;
}

struct line_times *subject_lines(struct subject *subject, struct error *error)
{
    struct line_times lines;

    if (subject_is_diff(subject))
        error_set(error, "A diff has no lines; open one of the traces");
    else if (subject->status)
        error_set(error, "top has no lines; record with 'ftr record --profile' for them");
    else if (!subject->lines && line_times_read(&lines, subject->sides[NEW].trace, subject->filters,
                                                subject->names, error))
        subject->lines = memcpy(allocate(1, sizeof lines), &lines, sizeof lines);
    return subject->lines;
}

bool subject_is_estimated(const struct subject *subject, uint32_t pair)
{
    struct function *const *sides = subject->judgement.pairs.items[pair].sides;

    return (sides[OLD] && sides[OLD]->sample_ns) || (sides[NEW] && sides[NEW]->sample_ns);
}

bool subject_lacks_durations(const struct subject *subject, uint32_t pair)
{
    struct function *const *sides = subject->judgement.pairs.items[pair].sides;

    return (sides[OLD] && sides[OLD]->lacks_durations) ||
           (sides[NEW] && sides[NEW]->lacks_durations);
}

bool subject_is_muted(const struct subject *subject, uint32_t pair)
{
    struct function *const *sides = subject->judgement.pairs.items[pair].sides;

    return (sides[OLD] && sides[OLD]->muted) || (sides[NEW] && sides[NEW]->muted);
}

bool subject_is_mostly_tracer(const struct subject *subject, uint32_t pair)
{
    struct profile_row row = subject_row(subject, pair, NEW);

    return row.function && stats_is_mostly_tracer(row.stats);
}
