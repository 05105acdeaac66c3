#include "cmd/view/text/notes.h"

#include "cmd/base/message.h"
#include "utils/base/units.h"

/* To have subtracted less is not worth a note, however short the run. */
enum { LEAST_NOTED_NS = 100000 };

void add_preemption_note(texts_t *notes, const struct profile *profile)
{
    uint64_t preempted_ns = profile_preempted_ns(profile);

    if (preemption_is_large(profile))
        texts_add(notes,
                  "for %.0f%% of its time awake the program waited for a CPU; that is in "
                  "linux:schedule, and --on-cpu leaves it out",
                  100.0 * preempted_ns / (preempted_ns + profile_on_cpu_ns(profile)));
}

void add_tracer_note(texts_t *notes, const struct profile *profile, bool rows_are_marked)
{
    if (tracer_cost_is_large(profile) && profile->is_compensated_unasked &&
        profile->compensated_ns >= LEAST_NOTED_NS)
        texts_add(
            notes,
            "about %.0f%% of the measured CPU time is the tracer's own and has been subtracted, so "
            "the times of short functions are estimates; --no-compensate gives them as measured",
            profile_tracer_percent(profile));
    else if (tracer_cost_is_large(profile) && !profile->compensated_ns)
        texts_add(notes,
                  "about %.0f%% of this CPU time is the tracer's own%s; without --no-compensate it "
                  "is subtracted",
                  profile_tracer_percent(profile),
                  rows_are_marked ? ", and more than half in the rows marked *" : "");
    else if (rows_are_marked)
        texts_add(notes, "* marks self time that is mostly the tracer's own; without "
                         "--no-compensate it is subtracted");
}

void add_muting_note(texts_t *notes, const struct catalog *catalog)
{
    size_t count = 0;
    bool has_estimates = false, has_counts = false;

    array_for_each(function, &catalog->functions) {
        count += (*function)->muted;
        has_counts |=
            (*function)->muted && (*function)->lacks_durations && !(*function)->lacks_calls;
        has_estimates |= (*function)->sample_ns;
    }
    if (has_estimates)
        texts_add(notes,
                  "some times are estimates from samples (~); what is not known is left out");
    if (count)
        texts_add(notes,
                  "%s function%s muted: the %s of one are only what was seen before that, and "
                  "its later time is in its callers",
                  count_text(count).text, count == 1 ? " was" : "s were",
                  has_counts ? "times" : "numbers");
}

void say_notes(texts_t *notes)
{
    array_for_each(note, notes)
        say("%s", *note);
    texts_free(notes);
}

void note_muted(const struct catalog *catalog)
{
    texts_t notes = {0};

    add_muting_note(&notes, catalog);
    say_notes(&notes);
}
