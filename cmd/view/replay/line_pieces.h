/* The texts that the lines of a replay are put together from, made once for each function. */
#ifndef FTR_CMD_VIEW_REPLAY_LINE_PIECES_H
#define FTR_CMD_VIEW_REPLAY_LINE_PIECES_H

#include "utils/catalog/catalog.h"

enum { NAME_WIDTH = 15 };

/* A short text is copied faster in one fixed size, so each has this many bytes or more. */
enum { PIECE_CHUNK = 64 };

struct piece {
    char *text;
    size_t length;
};

struct function_text {
    struct piece label;
    struct piece call; /* the label, with () unless it has parameters */
    struct piece module;
    struct piece source;
    size_t brackets_at; /* in `call`, where its arguments go */
    size_t brackets_length;
    uint64_t address;
    bool is_off_cpu;
    enum mark_color color;
};

void function_text_init(struct function_text *text, const struct function *function);
void function_text_deinit(struct function_text *text);
/* Printable, and aligned to the right in NAME_WIDTH. The caller frees its text. */
struct piece padded_name(const char *name, size_t width);

/* These two may write up to PIECE_CHUNK bytes past the end that they return. */
ALWAYS_INLINE char *put_piece(char *end, struct piece piece)
{
    memcpy(end, piece.text, PIECE_CHUNK);
    if (unlikely(piece.length > PIECE_CHUNK))
        memcpy(end, piece.text, piece.length);
    return end + piece.length;
}

ALWAYS_INLINE char *put_spaces(char *end, size_t count)
{
    memset(end, ' ', PIECE_CHUNK);
    for (size_t done = PIECE_CHUNK; done < count; done += PIECE_CHUNK)
        memset(end + done, ' ', PIECE_CHUNK);
    return end + count;
}

#endif
