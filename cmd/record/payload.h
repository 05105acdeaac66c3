/* Turns the data that comes with a record into notes. None of it is trusted. */
#ifndef FTR_CMD_RECORD_PAYLOAD_H
#define FTR_CMD_RECORD_PAYLOAD_H

#include "cmd/record/stream.h"

/* Call it just before the record itself is taken. False if the payload is malformed. */
bool payload_take(struct stream_context *context, struct stream *stream, uint64_t ns,
                  const struct record *record, struct cursor payload);

#endif
