#include "cmd/record/values/shortcuts.h"

enum {
    SLOT_BITS = 12,
    MOST_PACKINGS = 40,
    /* The type, the size and the first pattern's id. */
    LONGEST_HEAD = 8,
    LONGEST_NOTE = LONGEST_HEAD + MOST_PACKINGS * sizeof(struct packed_scalar) + UINT8_MAX,
    LARGEST_PAYLOAD = UINT8_MAX,
    /* The records are in another core's cache. */
    PREFETCH_BYTES = 3072,
    CACHE_LINE = 64,
};

/* All that a PACK_BYTES needs. A size of 0 stands for any other packing. */
struct copy {
    uint8_t offset;
    uint8_t size;
};

/* What most notes need of it is in one cache line. */
struct shortcut {
    _Alignas(CACHE_LINE) uint64_t header;
    uint32_t tag;
    uint32_t data_tag;
    uint8_t head[LONGEST_HEAD];
    uint16_t function;
    uint16_t site;
    uint16_t note_size; /* of the last note with its head, which `head` agrees with */
    uint8_t head_size;
    uint8_t count;
    uint8_t text_room; /* the header's size tells where the one text ends */
    struct copy copies[MOST_PACKINGS];
    const struct packing *packings;
    uint64_t first_leaf;
};

/* The first of the two slots that it may be in. */
ALWAYS_INLINE struct shortcut *slots_for(struct shortcut *slots, uint32_t tag, uint64_t header)
{
    return &slots[2 * ((header + ((uint64_t)tag << 24)) * GOLDEN_RATIO >> (64 - SLOT_BITS + 1))];
}

ALWAYS_INLINE bool is_for(const struct shortcut *shortcut, uint32_t tag, uint64_t header)
{
    return likely(shortcut->header == header) && likely(shortcut->tag == tag);
}

static void add(struct shortcuts *shortcuts, const struct shortcut *made)
{
    struct shortcut *pair;

    if (!shortcuts->slots) {
        shortcuts->memory = allocate((1 << SLOT_BITS) + 1, sizeof *made);
        shortcuts->slots = (void *)roundup((uintptr_t)shortcuts->memory, CACHE_LINE);
    }
    pair = slots_for(shortcuts->slots, made->tag, made->header);
    if (!is_for(pair, made->tag, made->header))
        pair[1] = pair[0];
    pair[0] = *made;
}

void shortcuts_learn(struct shortcuts *shortcuts, const struct written_note *note)
{
    const struct form *form = note->form;
    struct cursor rest = note->operands;
    size_t text_size = note->header.size - form->fixed_size, strings = 0;
    struct shortcut made;

    for (int field = 0; field < 3; field++)
        cursor_varint(&rest);
    if (note->header.missing & MORE_MISSING || form->packings.count > MOST_PACKINGS ||
        note->header.size > LARGEST_PAYLOAD || note->function > LAST_BATCH_FUNCTION ||
        note->operands.left - rest.left > LONGEST_HEAD)
        return;
    made = (struct shortcut){.tag = note->tag,
                             .data_tag =
                                 record_tag(RECORD_DATA, sizeof note->header + note->header.size),
                             .packings = form->packings.items,
                             .count = form->packings.count,
                             .text_room = text_size - TEXT_HEAD_SIZE,
                             .first_leaf = form->first_leaf,
                             .function = note->function,
                             .site = note->site,
                             .head_size = note->operands.left - rest.left,
                             .note_size = note->operands.left};
    for (size_t i = 0; i < made.count; i++) {
        const struct packing *packing = &made.packings[i];

        made.copies[i] = (struct copy){packing->from.offset + packing->from.texts * text_size,
                                       packing->kind == PACK_BYTES ? packing->size : 0};
        strings += packing->kind == PACK_STRING;
    }
    if (strings > 1)
        return;
    memcpy(&made.header, &note->header, sizeof made.header);
    memcpy(made.head, note->operands.next, made.head_size);
    add(shortcuts, &made);
}

/* As put_quoted, with a NUL. Gives the size, or 0 if a character needs more than copying. */
ALWAYS_INLINE size_t put_plain_string(uint8_t *to, const uint8_t *item, size_t room)
{
    typedef int8_t piece_t __attribute__((vector_size(PACKING_SIZE)));
    const piece_t places = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    uint16_t head = *(const volatile uint16_t *)item;
    size_t size = head & TEXT_SIZE_MASK;
    piece_t piece, special = {0};
    wide_t any;

    if (unlikely(size > room))
        return 0;
    *to++ = '"';
    for (size_t done = 0; done < size; done += sizeof piece) {
        memcpy(&piece, item + TEXT_HEAD_SIZE + done, sizeof piece);
        memcpy(to + done, &piece, sizeof piece);
        special |= ((piece < ' ') | (piece == '"') | (piece == '\\') | (piece == 0x7f)) &
                   (places < (int8_t)MIN(size - done, sizeof piece));
    }
    memcpy(&any, &special, sizeof any);
    memcpy(to + size, head & TEXT_CUT ? "\"..." : "\"\0\0\0", sizeof "\"...");
    return any ? 0 : size + (head & TEXT_CUT ? sizeof "\"\"..." : sizeof "\"\"");
}

/* Gives the note's end, or null if a value must be printed or the size does not fit the head. */
ALWAYS_INLINE uint8_t *put_note(uint8_t *start, const struct shortcut *shortcut,
                                struct packed_scalar *scalars, const uint8_t *payload)
{
    const size_t count = shortcut->count;
    uint8_t *to = start + shortcut->head_size;
    size_t size;

    memcpy(start, shortcut->head, LONGEST_HEAD);
    for (size_t i = 0; i < count; i++) {
        const uint8_t *from = payload + shortcut->copies[i].offset;

        size = shortcut->copies[i].size;
        if (likely(size)) {
            memcpy(to, from, PACKING_SIZE);
        } else if (shortcut->packings[i].kind == PACK_STRING) {
            size = put_plain_string(to, from, shortcut->text_room);
            if (unlikely(!size))
                return NULL;
        } else {
            struct scalar_key key = scalar_key(&shortcut->packings[i], shortcut->first_leaf, from);
            const struct packed_scalar *cached = cached_scalar(scalars, key);

            if (unlikely(!has_key(cached, key)))
                return NULL;
            size = cached->size;
            memcpy(to, cached->bytes, sizeof cached->bytes);
        }
        to += size;
    }
    size = to - start;
    if (likely((size | shortcut->note_size) < VARINT_MORE))
        start[1] = size - 2;
    else if (size != shortcut->note_size)
        return NULL;
    return to;
}

/* Null unless the payload at `data` has one, and was not timed. */
ALWAYS_INLINE const struct shortcut *find_shortcut(struct shortcut *slots, uint32_t data_tag,
                                                   const struct record *data, uint32_t tag)
{
    uint64_t header = load_word(data + 1, 0);
    const struct shortcut *found = slots_for(slots, tag, header);

    if (!is_for(found, tag, header) && !is_for(++found, tag, header))
        return NULL;
    return likely(found->data_tag == data_tag && !slot_of(data)) ? found : NULL;
}

/* Without values, an exit after tail calls is only more returns. */
ALWAYS_INLINE bool end_tail_calls(struct encoder_batch *batch, struct stack_frame **top,
                                  uint64_t ns)
{
    size_t tail_calls = (*top)->tail_calls;

    if (first_ended(*top)->is_root || tail_calls >= batch->end - batch->next)
        return false;
    for (*top -= tail_calls; tail_calls; tail_calls--)
        batch_return(batch, ns);
    return true;
}

void shortcuts_take_calls(const struct shortcuts *shortcuts, struct packed_scalar *scalars,
                          const struct loop_limits *limits, struct loop_state *state)
{
    struct shortcut *const slots = shortcuts->slots;
    const struct probe_meaning *const meanings = limits->meanings;
    const struct record *next = state->next, *const end = state->end;
    struct encoder_batch batch = state->batch;
    struct stack_frame *top = state->top;
    bytes_t *operands = batch.operands;
    uint8_t *to, *last_start;

    if (!slots)
        return;
    to = array_reserve(operands, operands->count + 2 * LONGEST_NOTE) + operands->count;
    last_start = operands->items + MIN(operands->capacity - LONGEST_NOTE, limits->most_operands);
    while (next < end && batch.next + 2 <= batch.end && to <= last_start) {
        const struct record *record = next;
        const struct shortcut *shortcut = NULL;
        uint32_t tag = tag_of(record), kind = kind_of(tag), function;
        uint64_t slot, ns;
        uint16_t site;

        for (int line = 0; line < 2; line++)
            __builtin_prefetch((const char *)next + PREFETCH_BYTES + line * CACHE_LINE);
        if (likely(kind == RECORD_DATA)) {
            uint32_t data_tag = tag;

            record += 1 + howmany(tag >> RECORD_DETAIL_SHIFT, RECORD_SIZE);
            if (unlikely(record >= end) ||
                !(shortcut = find_shortcut(slots, data_tag, next, tag = tag_of(record))))
                break;
            kind = (uint8_t)tag;
            function = shortcut->function;
            site = shortcut->site;
        } else if (record_is_call(kind) && is_known(&meanings[tag >> RECORD_DETAIL_SHIFT])) {
            function = meanings[tag >> RECORD_DETAIL_SHIFT].function;
            site = meanings[tag >> RECORD_DETAIL_SHIFT].site;
        } else {
            break;
        }
        slot = slot_of(record);
        if (!time_of(&limits->clock, record, &ns) || unlikely(ns - batch.top.now_ns >= STEP_ESCAPE))
            break;
        if (kind != RECORD_EXIT) {
            if (unlikely(!is_plain_entry(top, kind, function, slot)))
                break;
        } else if (unlikely(!is_exit_of(top, kind, function, slot)) ||
                   (unlikely(top->tail_calls | top->is_root) &&
                    (shortcut || !end_tail_calls(&batch, &top, ns)))) {
            break;
        }
        if (shortcut) {
            uint8_t *after = put_note(to, shortcut, scalars,
                                      (const uint8_t *)(next + 1) + sizeof(struct part_header));

            if (unlikely(!after))
                break;
            to = after;
            batch_put_other(&batch, OP_NOTE, ns);
        }
        if (kind == RECORD_EXIT) {
            top--;
            batch_return(&batch, ns);
        } else {
            top[1] = likely(kind == RECORD_ENTER) ? call_frame(kind, function, slot, false)
                                                  : tail_frame(top, function, slot);
            top++;
            batch_enter(&batch, ns, function, site);
        }
        next = record + 1;
    }
    operands->count = to - operands->items;
    state->next = next;
    state->top = top;
    state->batch = batch;
}

void shortcuts_deinit(struct shortcuts *shortcuts)
{
    free(shortcuts->memory);
}
