#include "state/queries/turns.h"

#include <stdlib.h>
#include <utlist.h>

enum {
    MAX_HELD_BYTES = 64 << 20
};

struct held_lines {
    struct builder lines;
    struct held_lines *prev, *next;
};

static void write_lines(struct turns *turns, struct builder *lines)
{
    if (!turns->has_failed && query_flush(turns->query, lines) < 0)
        turns->has_failed = true;
    lines->size = 0;
}

/* Each piece is given back at once, so that the next part can fill it while this one writes. */
static void write_held(struct turn *turn)
{
    struct turns *turns = turn->turns;
    for (struct held_lines *piece = turn->held, *next; piece; piece = next) {
        size_t size = piece->lines.size;
        next = piece->next;
        write_lines(turns, &piece->lines);
        if (size > 2 * FLUSH_SIZE) /* a spare does not keep the room of a huge row */
            builder_free(&piece->lines);
        pthread_mutex_lock(&turns->lock);
        LL_PREPEND(turns->spares, piece);
        turns->held_bytes -= size;
        pthread_cond_broadcast(&turns->has_changed);
        pthread_mutex_unlock(&turns->lock);
    }
    turn->held = NULL;
}

static void write_in_turn(struct turn *turn)
{
    struct turns *turns = turn->turns;
    pthread_mutex_lock(&turns->lock);
    while (turns->current != turn->number)
        pthread_cond_wait(&turns->has_changed, &turns->lock);
    pthread_mutex_unlock(&turns->lock);
    write_held(turn);
    write_lines(turns, &turn->lines);
}

/* With the lock held. Gives the thread a spare's room in place of its lines. */
static bool hold_lines(struct turn *turn)
{
    struct turns *turns = turn->turns;
    struct held_lines *piece = turns->spares ? turns->spares : calloc(1, sizeof *piece);
    if (!piece)
        return false;
    turns->spares = piece->next;
    struct builder room = piece->lines;
    piece->lines = turn->lines;
    turn->lines = room;
    turns->held_bytes += piece->lines.size;
    DL_APPEND(turn->held, piece);
    return true;
}

void turn_pass_lines(struct turn *turn)
{
    struct turns *turns = turn->turns;
    pthread_mutex_lock(&turns->lock);
    while (turns->current != turn->number && turns->held_bytes >= MAX_HELD_BYTES)
        pthread_cond_wait(&turns->has_changed, &turns->lock);
    bool is_held = turns->current != turn->number && !turn->lines.has_failed && hold_lines(turn);
    pthread_mutex_unlock(&turns->lock);
    if (!is_held)
        write_in_turn(turn);
}

void turn_end(struct turn *turn)
{
    write_in_turn(turn);
    pthread_mutex_lock(&turn->turns->lock);
    turn->turns->current++;
    pthread_cond_broadcast(&turn->turns->has_changed);
    pthread_mutex_unlock(&turn->turns->lock);
}

void turns_reset(struct turns *turns)
{
    for (struct held_lines *piece; (piece = turns->spares);) {
        turns->spares = piece->next;
        builder_free(&piece->lines);
        free(piece);
    }
    turns->current = 0;
}
