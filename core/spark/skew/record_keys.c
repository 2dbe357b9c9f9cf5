#include "spark/skew/record_keys.h"

#include "base/error.h"
#include "spark/values/pickle.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

enum {
    SAMPLED_SEGMENTS = 256,
    SAMPLED_SEGMENT_BYTES = 64 << 10,
    SAMPLED_BYTES = 16 << 20,
    FETCHED_SEGMENTS = 8, /* where each needs a transfer */
    RECENT_KEYS = 256,
    TELLING_STEPS = 8, /* so many keys are not in order by chance */
};

uint64_t record_key_fingerprint(const struct pair *pair)
{
    return XXH3_64bits(pair->key.start, pair->key.size);
}

int record_keys_visit_next(struct row_reader *segment, struct pair_visitor *visitor)
{
    struct bytes record;
    int result = row_kind_read(segment, &record, 1);
    if (result <= 0)
        return result;
    if (!segment->kind->visit_pairs)
        return row_reader_refuse(segment, "it holds %s", segment->kind->name);
    struct error_catch flaw = {.visit = NULL};
    error_catch(&flaw);
    int error = segment->lacks_keys ? 0 : segment->kind->visit_pairs(record, visitor);
    error_release(&flaw);
    if (error == -EBADMSG)
        return row_reader_refuse(segment, "%s", flaw.first.cause);
    return error ? error : 1;
}

/* ---- Counting ---- */

/* One thread's. */
struct counting {
    struct pair_visitor visitor;
    struct key_counter *counter;
    bool is_grouped;
    struct builder values;
};

static void count_pair(void *context, const struct pair *pair)
{
    struct counting *counting = context;
    uint64_t rows = counting->is_grouped && pair->listed > 0 ? pair->listed : 1;
    struct keyed_rows keyed = {record_key_fingerprint(pair), rows, pair->size,
                               (double)pair->size * (double)pair->size / (double)rows};
    if (key_counter_add(counting->counter, keyed) != KEY_UNSPELLED)
        return;
    counting->values.size = 0;
    put_bytes(&counting->values, pair->key.start, pair->key.size);
    put_byte(&counting->values, '\0');
    key_counter_spell(counting->counter, built(&counting->values));
}

static int count_batch(const void *shape, struct key_batch *batch)
{
    if (!batch->state && !(batch->state = calloc(1, sizeof(struct counting))))
        return -ENOMEM;
    if (!batch->kind->visit_pairs)
        return -EDOM;
    struct counting *counting = batch->state;
    counting->visitor.visit = count_pair;
    counting->visitor.context = counting;
    counting->counter = batch->counter;
    counting->is_grouped = *(const enum record_shape *)shape == RECORDS_GROUPED;

    struct error_catch flaw = {.visit = NULL};
    int error = 0;
    error_catch(&flaw);
    for (batch->at = 0; batch->at < batch->count; batch->at++)
        if ((error = batch->kind->visit_pairs(batch->records[batch->at], &counting->visitor)) < 0)
            break;
    error_release(&flaw);
    if (counting->values.has_failed)
        return -ENOMEM;
    return error == -EBADMSG ? -EDOM : error;
}

static void free_counting(void *state)
{
    struct counting *counting = state;
    if (!counting)
        return;
    builder_free(&counting->visitor.keys);
    builder_free(&counting->values);
    free(counting);
}

/* ---- What a sample tells of the operation that wrote the records ---- */

struct survey {
    uint32_t reducers;
    uint64_t segments, bytes;
    bool is_pickled;
    bool lacks_keys;

    /*
     * PySpark's groupByKey() and joins give a key one record in each map, with a list of its
     * values. A list under a key that repeats is just one value.
     */
    bool may_be_grouped;
    uint64_t recent[RECENT_KEYS]; /* fingerprints, of the present segment */

    /*
     * The JVM's repartition() numbers a map's records from a random start, up to the number of
     * reducers, and takes that number for the key. So a segment's keys go up in steps of that.
     */
    bool may_be_numbered;
    uint64_t steps;
    uint64_t next_number; /* zero at the start of a segment */
};

/* Zero unless the key is a positive int. */
static uint64_t number_in(struct bytes key)
{
    uint64_t number = 0;
    for (size_t i = 0; i < key.size; i++) {
        unsigned digit = key.start[i] - (unsigned)'0';
        if (digit > 9 || (number = (number * 10) + digit) > INT32_MAX)
            return 0;
    }
    return number;
}

static void survey_pair(void *context, const struct pair *pair)
{
    struct survey *survey = context;
    uint64_t fingerprint = record_key_fingerprint(pair);
    uint64_t *recent = &survey->recent[fingerprint % RECENT_KEYS];
    survey->may_be_grouped &= pair->listed > 0 && *recent != fingerprint;
    *recent = fingerprint;

    uint64_t number = number_in(pair->key);
    bool is_first = survey->next_number == 0;
    survey->may_be_numbered &= is_first ? number > 0 && number < 2 * (uint64_t)survey->reducers
                                        : number == survey->next_number;
    survey->steps += !is_first;
    survey->next_number = number + survey->reducers;
}

static int survey_segment(struct survey *survey, struct block_rows *rows, struct row_block segment)
{
    struct pair_visitor visitor = {survey_pair, survey, .keys.start = NULL};
    memset(survey->recent, 0, sizeof survey->recent);
    survey->next_number = 0;
    int error = block_rows_open(rows, segment, SAMPLED_BYTES);
    int result = error ? error : 1;
    while (result > 0 && rows->reader.offset < SAMPLED_SEGMENT_BYTES)
        result = record_keys_visit_next(&rows->reader, &visitor);
    builder_free(&visitor.keys);
    survey->lacks_keys |= rows->reader.lacks_keys;
    survey->is_pickled |= rows->reader.kind && rows->reader.kind->visit_pairs == pickle_visit_pairs;
    survey->may_be_numbered &= !survey->is_pickled;
    survey->segments += rows->reader.offset > 0;
    survey->bytes += rows->reader.offset;
    return result < 0 ? result : 0;
}

static bool is_open_question(const struct survey *survey, uint64_t most_segments)
{
    return !survey->lacks_keys && (survey->may_be_grouped || survey->may_be_numbered) &&
           survey->segments < most_segments && survey->bytes < SAMPLED_BYTES;
}

static int take_survey(struct survey *survey, const struct series *shuffle, struct block_rows *rows)
{
    uint64_t count = series_count(shuffle);
    uint64_t step = spreading_step(count);
    uint64_t most = series_transfers(shuffle) > 0 ? FETCHED_SEGMENTS : SAMPLED_SEGMENTS;
    int error = 0;
    for (uint64_t i = 0, at = 0; !error && i < count && is_open_question(survey, most); i++) {
        error = survey_segment(survey, rows, series_at(shuffle, at));
        at = (at + step) % count;
    }
    return error;
}

/* A healthy job can write what only its own classes can read, so that is no damage. */
static int excuse(const struct block_rows *rows, int error, struct arena *arena,
                  const char **why_none)
{
    if (error != -EBADMSG && !(error == -EPERM && rows->reader.secret))
        return block_rows_explain(rows, error);
    char why[ROW_FLAW_SIZE + 64];
    snprintf(why, sizeof why, "the RDD's records cannot be read: %s",
             error == -EPERM ? "they can hold credentials" : rows->reader.flaw);
    *why_none = arena_copy(arena, why, strlen(why));
    return *why_none ? 0 : error_explain(-ENOMEM, "out of memory");
}

static struct key_reader reader_for(const struct survey *survey)
{
    static const enum record_shape shapes[] = {RECORDS_OF_JVM, RECORDS_PICKLED, RECORDS_GROUPED};
    enum record_shape pickled = survey->may_be_grouped ? RECORDS_GROUPED : RECORDS_PICKLED;
    return (struct key_reader){count_batch, free_counting,
                               &shapes[survey->is_pickled ? pickled : RECORDS_OF_JVM]};
}

enum record_shape record_keys_shape(const struct key_reader *reader)
{
    return *(const enum record_shape *)reader->context;
}

int record_keys_open(const struct series *shuffle, struct arena *arena, struct key_reader *reader,
                     const char **why_none)
{
    struct survey survey = {shuffle->reducers, .may_be_grouped = true, .may_be_numbered = true};
    struct block_rows rows = {.reach = shuffle->reach};
    *reader = (struct key_reader){.read = NULL};
    int error = take_survey(&survey, shuffle, &rows);
    if (error)
        error = excuse(&rows, error, arena, why_none);
    else if (survey.lacks_keys || (survey.may_be_numbered && survey.steps >= TELLING_STEPS))
        *why_none = "an RDD's repartition deals out its records in turn, by no key";
    else if (survey.may_be_numbered && survey.segments > 0)
        *why_none = "there are too few records to tell keys from the numbers of a repartition";
    else
        *reader = reader_for(&survey);
    block_rows_free(&rows);
    return error;
}
