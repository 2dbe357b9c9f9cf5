/*
 * Each aggregate that keeps an object has a binary field named buf. That of collect_list() and
 * collect_set() is an UnsafeRow with one array. Others, such as percentile(), are laid out
 * otherwise.
 */
#include "state/spark/collected.h"

#include "base/error.h"
#include "spark/sql/array_guess.h"
#include "spark/sql/row_json.h"
#include "state/interface/engine.h"
#include "state/spark/entry.h"

#include <errno.h>
#include <pthread.h>

enum {
    ENOUGH_ENTRIES = 32, /* for a sample to open no further partition */
    MAX_ENTRIES = 1000,
    MAX_WITNESSES = 16,
    MAX_WITNESS_SIZE = 4096, /* since they are read again for each row */
    ROOM_SIZE = 64 * 1024
};

struct witnesses {
    struct bytes arrays[MAX_WITNESSES];
    size_t count;
};

struct collected {
    const struct sql_type *schema;
    pthread_mutex_t lock; /* guards the rest, which is only read once `is_sampled` */
    bool is_sampled;
    struct witnesses *of_field;
    size_t room_used;
    uint8_t room[ROOM_SIZE]; /* for the witnesses' bytes */
};

/* Repeated names have become buf_2 and so on. */
static bool is_buffer(const struct sql_field *field)
{
    return field->type->kind == SQL_BINARY && (bytes_equal(field->name, bytes_of("buf")) ||
                                               bytes_start_with(field->name, bytes_of("buf_")));
}

struct collected *collected_new(const struct sql_type *schema, struct arena *arena)
{
    bool has_buffer = false;
    for (size_t i = 0; schema && i < schema->field_count; i++)
        has_buffer |= is_buffer(&schema->fields[i]);
    struct collected *collected = has_buffer ? arena_array(arena, 1, sizeof *collected) : NULL;
    if (!collected)
        return NULL;
    collected->schema = schema;
    collected->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    collected->of_field = arena_array(arena, schema->field_count, sizeof *collected->of_field);
    return collected->of_field ? collected : NULL;
}

static bool find_array(const struct sql_type *schema, struct bytes row, size_t index,
                       struct sql_value *array)
{
    const struct sql_field *field = &schema->fields[index];
    struct sql_value buffer;
    struct sql_reader inner;
    return is_buffer(field) &&
           sql_field_at(row, schema->field_count, index, field->type, &buffer) && !buffer.is_null &&
           sql_open_row(&inner, buffer.bytes, 1) && sql_next(&inner, &sql_unknown_type, array) &&
           !array->is_null && sql_close(&inner);
}

static const struct sql_type *guess_beside(const struct witnesses *witnesses, struct bytes array,
                                           struct arena *arena)
{
    struct bytes all[MAX_WITNESSES + 1] = {array};
    memcpy(all + 1, witnesses->arrays, witnesses->count * sizeof *all);
    return guess_array_type(all, witnesses->count + 1, arena);
}

/* ---- The sample ---- */

static bool are_same_guess(const struct sql_type *one, const struct sql_type *other)
{
    struct builder texts[2] = {{.start = NULL}};
    if (!one || !other)
        return false;
    put_guessed_type(&texts[0], one);
    put_guessed_type(&texts[1], other);
    bool are_same = bytes_equal(built(&texts[0]), built(&texts[1]));
    builder_free(&texts[0]);
    builder_free(&texts[1]);
    return are_same;
}

/* An array becomes a witness if it changes the guess, and the only one if it needs no others. */
static void consider(struct collected *collected, struct witnesses *witnesses, struct bytes array)
{
    if (array.size > MAX_WITNESS_SIZE || array.size > ROOM_SIZE - collected->room_used ||
        witnesses->count == MAX_WITNESSES)
        return;
    struct arena arena = {.allocations = NULL};
    const struct sql_type *type = guess_beside(witnesses, array, &arena);
    if (type &&
        !are_same_guess(type, guess_array_type(witnesses->arrays, witnesses->count, &arena))) {
        if (are_same_guess(type, guess_array_type(&array, 1, &arena)))
            witnesses->count = 0;
        array.start = memcpy(collected->room + collected->room_used, array.start, array.size);
        collected->room_used += array.size;
        witnesses->arrays[witnesses->count++] = array;
    }
    arena_free(&arena);
}

static int sample_partition(struct collected *collected, const struct state *state, size_t index,
                            size_t *entries)
{
    struct selection selection = groups_of(&state->partitions[index]);
    selection.wants_no_rows = true;
    struct reader reader = reader_start(state, selection);
    struct error_catch dropped = {.visit = NULL};
    struct raw_entry entry;
    int result = 0;
    error_catch(&dropped);
    for (; *entries < MAX_ENTRIES && (result = reader_next_entry(&reader, &entry)) > 0;
         ++*entries) {
        struct bytes row;
        struct sql_value array;
        bool is_whole = entry_take_value(state->engine_data, &entry.value, &row);
        for (size_t i = 0; is_whole && i < collected->schema->field_count; i++)
            if (find_array(collected->schema, row, i, &array))
                consider(collected, &collected->of_field[i], array.bytes);
    }
    reader_end(&reader);
    error_release(&dropped);
    return result == -EINTR ? result : 0;
}

struct first_partitions {
    const struct state *state;
    size_t count;
};

static void want_first(struct fetch *fetch, const void *context)
{
    const struct first_partitions *first = context;
    for (size_t i = 0; i < first->count && i < first->state->partition_count; i++)
        engine_of(first->state)->want_partition(first->state, &first->state->partitions[i], fetch);
}

/* A remote store is asked for twice as many partitions each time, as most may be empty. */
static int sample(struct collected *collected, const struct state *state)
{
    struct first_partitions fetched = {state, 0};
    size_t entries = 0;
    int error = 0;
    collected->room_used = 0;
    memset(collected->of_field, 0, collected->schema->field_count * sizeof *collected->of_field);
    for (size_t i = 0; !error && i < state->partition_count && entries < ENOUGH_ENTRIES; i++) {
        if (i == fetched.count) {
            fetched.count = i > 0 ? 2 * i : 1;
            error = fetch_in_rounds(state->owner->snapshot->place, want_first, &fetched);
        }
        if (!error)
            error = sample_partition(collected, state, i, &entries);
    }
    return error;
}

int collected_sample(struct collected *collected, const struct state *state)
{
    pthread_mutex_lock(&collected->lock);
    int error = collected->is_sampled ? 0 : sample(collected, state);
    collected->is_sampled = !error;
    pthread_mutex_unlock(&collected->lock);
    return error;
}

/* ---- A row ---- */

static bool put_array(struct builder *out, const struct witnesses *witnesses,
                      const struct sql_value *array)
{
    struct arena arena = {.allocations = NULL};
    const struct sql_type *type = guess_beside(witnesses, array->bytes, &arena);
    bool is_put = false;
    if (type) {
        put_string(out, "{\"guessed_type\":\"");
        put_guessed_type(out, type);
        put_string(out, "\",\"values\":");
        is_put = sql_put_value(out, type, array) == 0;
        put_byte(out, '}');
    }
    out->has_failed |= arena.has_failed;
    arena_free(&arena);
    return is_put;
}

void put_collected(struct builder *out, const struct collected *collected, struct bytes row)
{
    const struct sql_type *schema = collected->schema;
    size_t start = out->size;
    for (size_t i = 0; i < schema->field_count; i++) {
        struct sql_value array;
        if (!find_array(schema, row, i, &array))
            continue;
        size_t field_start = out->size;
        put_byte(out, field_start == start ? '{' : ',');
        put_bytes(out, schema->fields[i].label.start, schema->fields[i].label.size);
        if (!put_array(out, &collected->of_field[i], &array))
            out->size = field_start;
    }
    if (out->size > start)
        put_byte(out, '}');
}
