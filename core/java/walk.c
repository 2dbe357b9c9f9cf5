#include "java/walk.h"

#include <string.h>
#include <sys/param.h>

static bool fetch_piece(struct value_walk *walk)
{
    struct bytes piece = walk->next_piece ? walk->next_piece(walk->context) : bytes_of("");
    walk->next = piece.start;
    walk->left = piece.size;
    walk->has_stopped = piece.size == 0;
    return !walk->has_stopped;
}

static inline bool has_bytes(struct value_walk *walk)
{
    return !walk->has_stopped && (walk->left > 0 || fetch_piece(walk));
}

static void advance(struct value_walk *walk, size_t size)
{
    walk->next += size;
    walk->left -= size;
    walk->offset += size;
}

static void stop_at_zero(struct value_walk *walk)
{
    walk->has_found_zero |= !walk->has_stopped;
    walk->has_stopped = true;
}

uint8_t walk_peek(struct value_walk *walk)
{
    return has_bytes(walk) ? *walk->next : 0;
}

uint64_t walk_number(struct value_walk *walk, size_t size)
{
    uint64_t number = 0;
    for (; size > 0 && has_bytes(walk); size--) {
        number = number << 8 | *walk->next;
        advance(walk, 1);
    }
    return walk->has_stopped ? 0 : number;
}

void walk_skip(struct value_walk *walk, uint64_t size)
{
    while (size > 0 && has_bytes(walk)) {
        size_t step = (size_t)MIN(size, walk->left);
        advance(walk, step);
        size -= step;
    }
}

void walk_copy(struct value_walk *walk, uint64_t size, struct builder *out)
{
    while (size > 0 && !out->has_failed && has_bytes(walk)) {
        size_t step = (size_t)MIN(size, walk->left);
        put_bytes(out, walk->next, step);
        advance(walk, step);
        size -= step;
    }
}

uint8_t walk_code(struct value_walk *walk)
{
    uint8_t code = walk_peek(walk);
    advance(walk, !walk->has_stopped);
    if (code == 0)
        stop_at_zero(walk);
    return code;
}

void walk_text(struct value_walk *walk, uint64_t size)
{
    while (size > 0 && has_bytes(walk)) {
        size_t step = strnlen((const char *)walk->next, (size_t)MIN(size, walk->left));
        advance(walk, step);
        size -= step;
        if (step == 0)
            walk_code(walk);
    }
}

void walk_stop_at_nonsense(struct value_walk *walk)
{
    if (walk_number(walk, sizeof(uint64_t)) == 0)
        stop_at_zero(walk);
    walk->has_stopped = true;
}
