/*
 * The streams of a process that ftr has attached to. Each of its threads gets a *waiting* stream
 * then, which holds its context (nesting/context.h) and the recorder's ids for it. The thread's
 * first chunk takes that stream over.
 */
#ifndef FTR_CMD_RECORD_STREAMS_ATTACHED_H
#define FTR_CMD_RECORD_STREAMS_ATTACHED_H

#include "cmd/record/streams/streams.h"

/* Before a round's records are taken. */
void attached_check(const struct streams *streams, struct stream *stream);
/* Shows the context from its start on, if that is wanted and has come by `ns`. */
void attached_begin(struct stream *stream, uint64_t ns);
/* Gives a forked child a copy of its parent's context. */
void attached_inherit(struct stream *stream, uint64_t ns, const struct fork_point *fork);
/* Ends the calls of the context that are over by a record, at an earlier time than its own. */
void attached_show_over(struct stream *stream, uint64_t ns, const struct record *record);
/* Makes the context right for an entry, just before the tracker gets it. */
void attached_enter(struct stream *stream, uint64_t ns, const struct record *record,
                    struct probe_meaning probe);
/* For an exit that the tracker has no entry for. */
void attached_exit(struct stream *stream, uint64_t ns, const struct record *record,
                   struct probe_meaning probe);
/* Ends the calls that checks have found to be over. All records up to `ns` have been taken. */
void attached_end_round(struct stream *stream, uint64_t ns);

#endif
