/* Reads the key of each of Spark SQL's rows, and checks it against the row's reducer. */
#include "spark/rows/sql_shuffle.h"
#include "spark/skew/census.h"
#include "spark/sql/looks.h"

#include <errno.h>

/* Binary and strings hash alike, so only a hot value can show that STRING was a wrong guess. */
static bool has_binary_for_text(const struct key *key, struct bytes row)
{
    for (const struct key_part *part = key->parts; part < key->parts + key->count; part++) {
        struct sql_room room;
        struct sql_value value;
        if (part->type->kind == SQL_STRING && !part->is_proved && !part->program &&
            key_part_value(part, key->column_count, row, &room, &value) &&
            !looks_like_text(value.bytes))
            return true;
    }
    return false;
}

static int spell(const struct key *key, struct bytes row, struct key_counter *counter)
{
    struct builder values = {.start = NULL};
    int error = has_binary_for_text(key, row) || !key_put_values(key, row, &values) ? -EDOM : 0;
    if (values.has_failed)
        error = -ENOMEM;
    if (!error)
        key_counter_spell(counter, built(&values));
    builder_free(&values);
    return error;
}

static int check_row(const struct hot_keys *keys, const struct key_batch *batch, struct bytes row,
                     enum key_standing standing)
{
    const struct key *key = &keys->key;
    if (standing == KEY_FREQUENT) /* An earlier row has passed the check with the same value. */
        return 0;
    if (key->is_hashed && !key_explains(key, row, batch->reducer, keys->census->shuffle.reducers))
        return -EDOM;
    return standing == KEY_UNSPELLED ? spell(key, row, batch->counter) : 0;
}

/* Most rows of a hot reducer have the key of the row before, so such a run is counted as one. */
static int read_rows(const void *context, struct key_batch *batch)
{
    const struct hot_keys *keys = context;
    uint64_t fingerprints[ROWS_AT_ONCE];
    for (size_t i = 0; i < batch->count; i++) {
        batch->at = i;
        if (!key_fingerprint(&keys->key, batch->records[i], &fingerprints[i]))
            return -EDOM;
    }
    for (size_t first = 0, end = 0; first < batch->count; first = end) {
        struct keyed_rows run = {.fingerprint = fingerprints[first]};
        for (; end < batch->count && fingerprints[end] == run.fingerprint; end++) {
            size_t size = ROW_LENGTH_SIZE + batch->records[end].size;
            run.rows++;
            run.bytes += size;
            run.squares += (double)size * (double)size;
        }
        batch->at = first;
        int error =
            check_row(keys, batch, batch->records[first], key_counter_add(batch->counter, run));
        if (error)
            return error;
    }
    return 0;
}

struct key_reader sql_key_reader(const struct hot_keys *keys)
{
    return (struct key_reader){.read = read_rows, .context = keys};
}
