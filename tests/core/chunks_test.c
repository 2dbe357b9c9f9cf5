/* The reader of chunks, against the same bytes in one piece. */
#include "io/chunks.h"
#include "tests/support/dice.h"

#include <sys/param.h>

struct dealer {
    struct chunk_reader reader;
    struct bytes left;
    uint8_t chunk[64];
};

/* Spoils the last chunk first, as a decoder may. Some chunks are empty. */
static int deal(struct chunk_reader *reader, struct bytes *chunk)
{
    struct dealer *dealer = (struct dealer *)reader;
    memset(dealer->chunk, '?', sizeof dealer->chunk);
    if (dealer->left.size == 0)
        return 0;
    size_t size = dice_size(1, sizeof dealer->chunk) - 1;
    size = MIN(size, dealer->left.size);
    memcpy(dealer->chunk, dealer->left.start, size);
    dealer->left = (struct bytes){dealer->left.start + size, dealer->left.size - size};
    *chunk = (struct bytes){dealer->chunk, size};
    return 1;
}

/* Each reads some of `expected`, which is all that is left, and returns how many bytes it took. */

static size_t peek_and_take(struct chunk_reader *reader, struct bytes expected, size_t size)
{
    holds(chunks_need(reader, size) == (size <= expected.size));
    holds(reader->ready.size >= MIN(size, expected.size));
    holds(bytes_start_with(expected, reader->ready));
    return chunks_take(reader, dice_between(0, reader->ready.size)).size;
}

static size_t copy(struct chunk_reader *reader, struct bytes expected, size_t size)
{
    struct builder out = {.start = NULL};
    holds(chunks_copy(reader, size, &out) == (size <= expected.size));
    expected.size = MIN(size, expected.size);
    holds(bytes_equal(built(&out), expected));
    builder_free(&out);
    return expected.size;
}

static size_t take_a_line(struct chunk_reader *reader, struct bytes expected, size_t limit)
{
    struct bytes line;
    const uint8_t *end = memchr(expected.start, '\n', expected.size);
    expected.size = MIN(limit, end ? (size_t)(end - expected.start) + 1 : expected.size);
    holds(chunks_line(reader, limit, &line) == 1);
    holds(bytes_equal(line, expected));
    return line.size;
}

Test(chunks, give_the_same_bytes_however_they_are_cut)
{
    size_t (*const steps[])(struct chunk_reader *, struct bytes, size_t) = {peek_and_take, copy,
                                                                            take_a_line};
    for (int round = 0; round < 500; round++) {
        uint8_t text[2000];
        struct bytes rest = {text, dice_size(1, sizeof text)};
        for (size_t i = 0; i < rest.size; i++)
            text[i] = dice_between(0, 40) == 0 ? '\n' : (uint8_t)dice_between('a', 'z');
        struct dealer dealer = {.reader.next = deal, .left = rest};
        while (rest.size > 0) {
            size_t taken = steps[dice_between(0, 2)](&dealer.reader, rest, dice_size(1, 200));
            rest = (struct bytes){rest.start + taken, rest.size - taken};
        }
        holds(chunks_need(&dealer.reader, 1) == 0);
        holds(chunks_line(&dealer.reader, 1, &rest) == 0);
        builder_free(&dealer.reader.joined);
    }
}
