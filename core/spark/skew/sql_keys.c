/* Reads the key of each of Spark SQL's rows, and checks it against the row's reducer. */
#include "spark/rows/guess.h"
#include "spark/rows/sql_shuffle.h"
#include "spark/skew/census.h"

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

static int read_row(const struct hot_keys *keys, const struct key_batch *batch, struct bytes row)
{
    const struct key *key = &keys->key;
    struct keyed_rows keyed = {.rows = 1, .bytes = ROW_LENGTH_SIZE + row.size};
    if (!key_fingerprint(key, row, &keyed.fingerprint))
        return -EDOM;
    enum key_standing standing = key_counter_add(batch->counter, keyed);
    if (standing == KEY_FREQUENT) /* An earlier row has passed the check with the same value. */
        return 0;
    if (key->is_hashed && !key_explains(key, row, batch->reducer, keys->census->shuffle.reducers))
        return -EDOM;
    return standing == KEY_UNSPELLED ? spell(key, row, batch->counter) : 0;
}

static int read_rows(const void *context, struct key_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        int error = read_row(context, batch, batch->records[i]);
        if (error) {
            batch->at = i;
            return error;
        }
    }
    return 0;
}

struct key_reader sql_key_reader(const struct hot_keys *keys)
{
    return (struct key_reader){.read = read_rows, .context = keys};
}
