#include "spark/formats/pieces.h"

#include "base/text.h"
#include "block/buffer_kinds.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PIECE_FIELD "piece"

/* How far past the first missing piece we look for a later one. */
enum {
    GAP_SEARCH = 64
};

/* Every piece but the last has the size of the first. */
struct pieces {
    struct finder finder;
    int64_t broadcast;
    uint64_t piece_size;
    struct bfs_buffer *open;
    uint64_t open_number;
};

int64_t piece_number(const struct bfs_block_id *id)
{
    if (id->kind != BFS_KIND_BROADCAST || !starts_with(id->text, PIECE_FIELD))
        return -1;
    const char *digits = id->text + strlen(PIECE_FIELD);
    bool is_number = digits[0] && digits[strspn(digits, "0123456789")] == '\0';
    bool is_padded = digits[0] == '0' && digits[1];
    return is_number && !is_padded ? strtoll(digits, NULL, 10) : -1;
}

static void name_piece(const struct pieces *pieces, uint64_t number, char name[BFS_NAME_MAX + 1])
{
    snprintf(name, BFS_NAME_MAX + 1, "broadcast_%" PRId64 "_" PIECE_FIELD "%" PRIu64,
             pieces->broadcast, number);
}

static int open_piece(struct pieces *pieces, uint64_t number)
{
    if (pieces->open && pieces->open_number == number)
        return 0;
    char name[BFS_NAME_MAX + 1];
    name_piece(pieces, number, name);
    struct bfs_buffer *piece;
    int error = pieces->finder.open(pieces->finder.context, name, &piece);
    if (error)
        return error;
    bfs_buffer_free(pieces->open);
    pieces->open = piece;
    pieces->open_number = number;
    return 0;
}

static int read_joined(void *context, void *bytes, size_t size, uint64_t offset)
{
    struct pieces *pieces = context;
    for (size_t done = 0; done < size;) {
        uint64_t at = offset + done;
        int error = open_piece(pieces, at / pieces->piece_size);
        if (error)
            return error == -ENOENT ? -ESTALE : error;
        ssize_t count = bfs_buffer_read(pieces->open, (char *)bytes + done, size - done,
                                        at % pieces->piece_size);
        if (count <= 0)
            return count < 0 ? (int)count : -ESTALE;
        done += (size_t)count;
    }
    return 0;
}

static void close_joined(void *context)
{
    bfs_buffer_free(((struct pieces *)context)->open);
    free(context);
}

static int damaged(const struct pieces *pieces, uint64_t number, const char *problem,
                   struct damage *damage)
{
    *damage = (struct damage){.problem = problem, .offset = number * pieces->piece_size};
    name_piece(pieces, number, damage->part);
    return -EIO;
}

static int check_end(struct pieces *pieces, uint64_t count, struct damage *damage)
{
    for (uint64_t later = count + 1; later <= count + GAP_SEARCH; later++) {
        int error = open_piece(pieces, later);
        if (error != -ENOENT)
            return error ? error : damaged(pieces, count, "a piece is missing", damage);
    }
    return count > 0 ? 0 : -ENOENT;
}

static int measure(struct pieces *pieces, uint64_t *size, struct damage *damage)
{
    *size = 0;
    for (uint64_t number = 0; number <= MAX_PIECES; number++) {
        int error = open_piece(pieces, number);
        if (error)
            return error == -ENOENT ? check_end(pieces, number, damage) : error;
        uint64_t piece_size = bfs_buffer_size(pieces->open);
        if (number == 0)
            pieces->piece_size = piece_size;
        if (piece_size > pieces->piece_size)
            return damaged(pieces, 0, "a piece is cut short", damage);
        if (*size != number * pieces->piece_size)
            return damaged(pieces, number - 1, "a piece is cut short", damage);
        if (number > 0 && piece_size == 0)
            return damaged(pieces, number, "a piece is cut short", damage);
        *size += piece_size;
    }
    return damaged(pieces, MAX_PIECES, "there are more pieces than the limit", damage);
}

int pieces_join(struct finder finder, int64_t broadcast, struct bfs_buffer **joined,
                struct damage *damage)
{
    struct pieces *pieces = malloc(sizeof *pieces);
    if (!pieces)
        return -ENOMEM;
    *pieces = (struct pieces){.finder = finder, .broadcast = broadcast};
    uint64_t size;
    int error = measure(pieces, &size, damage);
    if (!error)
        return buffer_of_reader((struct buffer_reader){read_joined, close_joined, pieces}, size,
                                joined);
    close_joined(pieces);
    return error;
}
