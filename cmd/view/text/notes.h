/* What a reader of the numbers must know, in the same words for a terminal and for the page. */
#ifndef FTR_CMD_VIEW_TEXT_NOTES_H
#define FTR_CMD_VIEW_TEXT_NOTES_H

#include "utils/analysis/profile/profile.h"
#include "utils/base/text.h"

/* Each adds its sentence only if it applies. */
void add_preemption_note(texts_t *notes, const struct profile *profile);
void add_tracer_note(texts_t *notes, const struct profile *profile, bool rows_are_marked);
void add_muting_note(texts_t *notes, const struct catalog *catalog);

/* On standard error. Frees them. */
void say_notes(texts_t *notes);
/* Says what the mark of a muted function means, if any has it. */
void note_muted(const struct catalog *catalog);

#endif
