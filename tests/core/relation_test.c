/* The bodies of hash relations, made here so that they can be cut and damaged anywhere. */
#include "spark/rows/relation.h"
#include "tests/support/dice.h"

#include <bsd/sys/endian.h>
#include <errno.h>

enum {
    KEYS = 4
};

struct made {
    bool is_map, is_dense, is_big_endian;
    struct builder body;
    struct builder rows; /* each after its size in a byte */
    size_t links[32];    /* where the body has an address */
    size_t link_count;
};

static void put_number(struct made *made, uint64_t number, size_t width)
{
    (made->is_big_endian ? put_big_endian : put_little_endian)(&made->body, number, width);
}

static struct bytes new_row(struct made *made)
{
    uint8_t row[40];
    size_t size = 8 * dice_between(2, 5);
    dice_fill(row, size);
    put_byte(&made->rows, (unsigned)size);
    put_bytes(&made->rows, row, size);
    return (struct bytes){made->rows.start + made->rows.size - size, size};
}

static void make_hashed(struct made *made, size_t count)
{
    put_number(made, 1, 4);
    put_number(made, 3, 4);
    put_number(made, count > 0, 8);
    put_number(made, count, 8);
    for (size_t i = 0; i < count; i++) {
        struct bytes row = new_row(made);
        put_number(made, 16, 4);
        put_number(made, row.size, 4);
        put_repeated(&made->body, 0, 16);
        put_bytes(&made->body, row.start, row.size);
    }
}

static void make_map(struct made *made, size_t count)
{
    uint64_t heads[KEYS] = {0};
    struct builder page = {.start = NULL};
    size_t words = made->is_dense ? KEYS : 2 * KEYS;
    for (size_t i = 0; i < count; i++) {
        struct bytes row = new_row(made);
        uint64_t *head = &heads[dice_between(0, KEYS - 1)];
        uint64_t address = page.size << 28 | row.size;
        put_bytes(&page, row.start, row.size);
        made->links[made->link_count++] = 1 + 8 * (6 + words) + page.size;
        put_little_endian(&page, *head, 8);
        *head = address;
    }
    put_byte(&made->body, made->is_dense);
    const uint64_t numbers[] = {0, KEYS - 1, count > 0, count, words};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        put_number(made, numbers[i], 8);
    for (size_t key = 0; key < KEYS; key++) {
        put_little_endian(&made->body, key, made->is_dense ? 0 : 8);
        made->links[made->link_count++] = made->body.size;
        put_little_endian(&made->body, heads[key], 8);
    }
    put_number(made, page.size / 8, 8);
    put_bytes(&made->body, page.start, page.size);
    builder_free(&page);
}

static struct made make(bool is_map)
{
    struct made made = {is_map, dice_between(0, 1), .is_big_endian = dice_between(0, 1)};
    (is_map ? make_map : make_hashed)(&made, dice_between(0, 9));
    return made;
}

static int fetch_some(void *context, struct bytes *piece)
{
    struct bytes *rest = context;
    if (rest->size == 0)
        return 0;
    *piece = (struct bytes){rest->start, dice_size(1, rest->size)};
    *rest = (struct bytes){rest->start + piece->size, rest->size - piece->size};
    return 1;
}

/* Reads the first `size` bytes. What they give must be the first rows, and all if they end well. */
static int read_back(const struct made *made, size_t size)
{
    struct bytes rest = {made->body.start, size};
    struct row_reader body = {fetch_some, .context = &rest};
    struct relation relation = {.is_big_endian = made->is_big_endian};
    struct builder copy = {.start = NULL};
    struct bytes rows[3];
    int result;
    while ((result = (made->is_map ? relation_read_long_map
                                   : relation_read_hashed)(&relation, &body, rows, 3)) > 0)
        for (int i = 0; i < result; i++) {
            put_byte(&copy, (unsigned)rows[i].size);
            put_bytes(&copy, rows[i].start, rows[i].size);
        }
    holds(bytes_start_with(built(&made->rows), built(&copy)));
    holds(result < 0 || (copy.size == made->rows.size && body.offset == size &&
                         body.column_count == (made->is_map ? 0 : 3)));
    builder_free(&copy);
    relation_free(&relation);
    row_reader_free(&body);
    return result;
}

Test(relation, gives_each_row_once_and_any_cut_is_an_error)
{
    for (int round = 0; round < 60; round++) {
        struct made made = make(round % 2);
        for (size_t size = 0; size <= made.body.size; size++)
            holds(read_back(&made, size) == (size == made.body.size ? 0 : -EBADMSG));
        builder_free(&made.body);
        builder_free(&made.rows);
    }
}

/* Another sound address in place of one makes a loop, a row with two keys, or a lost row. */
Test(relation, a_damaged_address_is_an_error)
{
    for (int round = 0; round < 2000; round++) {
        struct made made = make(true);
        uint8_t *link = made.body.start + made.links[dice_between(0, made.link_count - 1)];
        uint64_t sound = le64dec(link);
        uint64_t damaged =
            round % 2 ? sound ^ UINT64_C(1) << dice_between(0, 63)
                      : le64dec(made.body.start + made.links[dice_between(0, made.link_count - 1)]);
        le64enc(link, damaged);
        holds(read_back(&made, made.body.size) == (damaged == sound ? 0 : -EBADMSG));
        builder_free(&made.body);
        builder_free(&made.rows);
    }
}
