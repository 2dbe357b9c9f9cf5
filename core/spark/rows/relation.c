/*
 * The bodies as Spark 3.5 and 4.1 write them. Rows, and a map's words and page, are little-endian.
 *
 *     hashed      key columns (4) | columns (4) | keys (8) | rows (8) | entries
 *     entry       key size (4) | row size (4) | key | row
 *     long map    is dense (1) | least key, greatest key, keys, rows (8 each) |
 *                 n (8) | n words | m (8) | a page of m words
 *
 * A dense map's words are addresses, and another's are pairs of a key and an address. An address is
 * offset << 28 | size, or zero. The page is rows end to end, each followed by a link: the address
 * of an earlier row with the same key. So a row's size may be told only at the page's end, and the
 * whole map is held, in the reader's `record`.
 */
#include "spark/rows/relation.h"

#include "base/cursor.h"
#include "spark/sql/unsafe.h"

#include <bsd/sys/endian.h>
#include <errno.h>
#include <stdlib.h>

enum {
    HASHED_HEADER_SIZE = 24,
    ENTRY_HEADER_SIZE = 8,
    MAP_HEADER_SIZE = 33,
    WORD = 8,
    SIZE_BITS = 28,
    ROW_MAX_SIZE = 1 << SIZE_BITS,
    MOST_WORDS = INT32_MAX, /* of a Java array */
};

/* No address has this bit. It marks a link that was followed, and now holds its own row's size. */
#define FOLLOWED (UINT64_C(1) << 63)

struct long_map {
    size_t next;      /* where the next row starts in `record` */
    size_t next_size; /* and its size. Each link has been replaced with that of the row after it. */
};

static uint64_t take_number(const struct relation *relation, struct cursor *in, size_t width)
{
    return relation->is_big_endian ? take_unsigned(in, width) : take_little_endian(in, width);
}

/* Turns a result of row_reader_peek() or row_reader_move() into zero or an error. */
static int unless_cut(struct row_reader *body, int result)
{
    if (result == 0)
        return row_reader_refuse(body, "the hash relation is cut short");
    return result < 0 ? result : 0;
}

static int peek_at(struct row_reader *body, size_t size, struct cursor *in)
{
    *in = (struct cursor){.has_failed = false};
    return unless_cut(body, row_reader_peek(body, size, &in->rest));
}

/* ---- UnsafeHashedRelation ---- */

static int read_hashed_header(struct relation *relation, struct row_reader *body)
{
    struct cursor in;
    int error = peek_at(body, HASHED_HEADER_SIZE, &in);
    if (error)
        return error;
    uint64_t key_columns = take_number(relation, &in, 4);
    uint64_t columns = take_number(relation, &in, 4);
    uint64_t keys = take_number(relation, &in, 8);
    uint64_t rows = take_number(relation, &in, 8);
    if (key_columns > INT32_MAX || columns > INT32_MAX || keys > rows || rows > INT64_MAX)
        return row_reader_refuse(body, "the hash relation's counts are damaged");
    row_reader_take(body, HASHED_HEADER_SIZE);
    body->column_count = (uint32_t)columns;
    body->row_count = relation->rows_left = rows;
    relation->has_header = true;
    return 0;
}

/* Returns the size of the entry that starts with these bytes, or zero if its sizes are damaged. */
static size_t measure_entry(const struct relation *relation, const uint8_t *entry, size_t *row_size)
{
    size_t key_size = relation->is_big_endian ? be32dec(entry) : le32dec(entry);
    *row_size = relation->is_big_endian ? be32dec(entry + 4) : le32dec(entry + 4);
    if ((key_size | *row_size) % WORD != 0 || key_size > ROW_MAX_SIZE || *row_size > ROW_MAX_SIZE)
        return 0;
    return ENTRY_HEADER_SIZE + key_size + *row_size;
}

/* Most entries lie whole within a piece, and their rows are given in place. */
static int read_in_place(struct relation *relation, struct row_reader *body, struct bytes *rows,
                         int most)
{
    int count = 0;
    while (count < most && relation->rows_left > 0 && body->piece.size >= ENTRY_HEADER_SIZE) {
        size_t row_size;
        size_t size = measure_entry(relation, body->piece.start, &row_size);
        if (size == 0 || size > body->piece.size)
            break;
        body->piece = (struct bytes){body->piece.start + size, body->piece.size - size};
        body->offset += size;
        rows[count++] = (struct bytes){body->piece.start - row_size, row_size};
        relation->rows_left--;
    }
    return count;
}

int relation_read_hashed(struct relation *relation, struct row_reader *body, struct bytes *rows,
                         int most)
{
    int result = relation->has_header ? 0 : read_hashed_header(relation, body);
    if (result < 0 || relation->rows_left == 0)
        return result;
    if (body->joined.size == 0 && (result = read_in_place(relation, body, rows, most)) > 0)
        return result;
    struct cursor in;
    if ((result = peek_at(body, ENTRY_HEADER_SIZE, &in)) < 0)
        return result;
    size_t row_size;
    size_t size = measure_entry(relation, in.rest.start, &row_size);
    if (size == 0)
        return row_reader_refuse(body, "a row of the hash relation is larger than the limit of "
                                       "256 MiB, or its size is damaged");
    if ((result = peek_at(body, size, &in)) < 0)
        return result;
    rows[0] = (struct bytes){in.rest.start + size - row_size, row_size};
    row_reader_take(body, size);
    relation->rows_left--;
    return 1;
}

/* ---- LongToUnsafeRowMap ---- */

struct page {
    uint8_t *start;
    size_t size;
    uint64_t rows; /* that have been found */
};

/* A link that is met twice is no longer an address, so a chain cannot loop. */
static bool follow_chain(struct page *page, uint64_t address)
{
    for (; address != 0; page->rows++) {
        uint64_t size = address % ROW_MAX_SIZE;
        uint64_t end = (address >> SIZE_BITS) + size;
        if (address & FOLLOWED || (size | end) % WORD != 0 || end + WORD > page->size)
            return false;
        address = sql_word_at(page->start + end);
        le64enc(page->start + end, FOLLOWED | size);
    }
    return true;
}

/* Goes back through the page, which the rows must fill, and turns the links to point forward. */
static bool link_in_order(struct page *page, size_t *first_size)
{
    size_t end = page->size;
    *first_size = 0;
    for (uint64_t left = page->rows; left > 0; left--) {
        uint64_t size = end > 0 ? sql_word_at(page->start + end - WORD) ^ FOLLOWED : UINT64_MAX;
        if (size >= end || size % WORD != 0)
            return false;
        le64enc(page->start + end - WORD, *first_size);
        *first_size = size;
        end -= size + WORD;
    }
    return end == 0;
}

/* Reads a count of words, and appends the words to `record`. */
static int read_words(const struct relation *relation, struct row_reader *body)
{
    struct cursor in;
    int error = peek_at(body, WORD, &in);
    if (error)
        return error;
    uint64_t count = take_number(relation, &in, WORD);
    if (count > MOST_WORDS)
        return row_reader_refuse(body, "the hash relation's size is damaged");
    row_reader_take(body, WORD);
    return unless_cut(body, row_reader_move(body, count * WORD, &body->record));
}

static int find_rows(struct relation *relation, struct row_reader *body, bool is_dense,
                     uint64_t rows)
{
    struct long_map *map = relation->map;
    struct page page = {body->record.start + map->next, body->record.size - map->next, .rows = 0};
    size_t step = is_dense ? WORD : 2 * WORD;
    bool is_sound = true;
    for (size_t end = step; is_sound && end <= map->next; end += step)
        is_sound = follow_chain(&page, sql_word_at(body->record.start + end - WORD));
    if (!is_sound || page.rows != rows || !link_in_order(&page, &map->next_size))
        return row_reader_refuse(body, "the addresses of the hash relation's rows are damaged");
    body->row_count = relation->rows_left = rows;
    relation->has_header = true;
    return 0;
}

static int read_map(struct relation *relation, struct row_reader *body)
{
    if (!relation->map && !(relation->map = calloc(1, sizeof *relation->map)))
        return -ENOMEM;
    if (!builder_grow(&body->record, WORD)) /* so that even an empty page has an address */
        return -ENOMEM;
    struct cursor in;
    int error = peek_at(body, MAP_HEADER_SIZE, &in);
    if (error)
        return error;
    bool is_dense = take_bool(&in);
    take_bytes(&in, UINT64_C(2) * WORD);
    uint64_t keys = take_number(relation, &in, WORD);
    uint64_t rows = take_number(relation, &in, WORD);
    if (in.has_failed || keys > rows)
        return row_reader_refuse(body, "the hash relation's counts are damaged");
    row_reader_take(body, MAP_HEADER_SIZE);
    body->record.size = 0;
    if ((error = read_words(relation, body)) < 0)
        return error;
    relation->map->next = body->record.size;
    error = read_words(relation, body);
    return error ? error : find_rows(relation, body, is_dense, rows);
}

int relation_read_long_map(struct relation *relation, struct row_reader *body, struct bytes *rows,
                           int most)
{
    int error = relation->has_header ? 0 : read_map(relation, body);
    if (error)
        return error;
    struct long_map *map = relation->map;
    int count = 0;
    for (; count < most && relation->rows_left > 0; count++, relation->rows_left--) {
        const uint8_t *row = body->record.start + map->next;
        rows[count] = (struct bytes){row, map->next_size};
        map->next += map->next_size + WORD;
        map->next_size = sql_word_at(row + map->next_size);
    }
    return count;
}

void relation_free(struct relation *relation)
{
    free(relation->map);
    relation->map = NULL;
}
