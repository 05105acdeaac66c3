/* What each kind of record does to its thread. These are false for one that makes no sense. */
#ifndef FTR_CMD_RECORD_STREAMS_RECORDS_H
#define FTR_CMD_RECORD_STREAMS_RECORDS_H

#include "cmd/record/streams/streams.h"

bool record_take(struct streams *streams, struct stream *stream, uint64_t ns,
                 const struct record *record);
/* Hands each part of the payload to its module, just before the record itself is taken. */
bool record_take_payload(struct streams *streams, struct stream *stream, uint64_t ns,
                         const struct record *record, struct cursor payload);
/* For the record after RECORD_UNWINDER: ends the calls that it shows to be over, at that time. */
void record_show_unwound(struct streams *streams, struct stream *stream,
                         const struct record *record);
/*
 * Opens a call whose entry is older than `ns`, with its arguments. `data` is the start of its
 * payload, or else the entry. False if it names no probe.
 */
bool record_inherit(struct streams *streams, struct stream *stream, uint64_t ns,
                    const struct record *data, const struct record *entry);

#endif
