#include "cmd/record/payload.h"

#include "cmd/record/spans.h"

static bool take_part(struct stream_context *context, struct stream *stream, uint64_t ns,
                      const struct record *record, enum payload_part part, struct cursor bytes)
{
    switch (part) {
    case PART_NAME:
        return spans_take_named(&context->spans, &stream->tracker, ns, record, bytes);
    case PART_COUNTERS:
        return counters_take(&stream->counters, &stream->tracker, ns, bytes);
    case PART_VALUES:
        return context->plans.values && notes_take(values_notes(context->plans.values),
                                                   &stream->tracker, record->tag, bytes);
    default:
        return false;
    }
}

bool payload_take(struct stream_context *context, struct stream *stream, uint64_t ns,
                  const struct record *record, struct cursor payload)
{
    while (payload.left) {
        enum payload_part part = cursor_fixed(&payload, sizeof(uint32_t));
        uint32_t size = cursor_fixed(&payload, sizeof(uint32_t));
        struct cursor bytes = cursor_take(&payload, size);

        cursor_skip(&payload, -size % PART_ALIGNMENT);
        if (payload.failed || !take_part(context, stream, ns, record, part, bytes))
            return false;
    }
    return true;
}
