/*
 * Work is done in rounds. In each, the threads take turns to read a batch of records, and spell
 * their batches at the same time. No thread outlives its round, so an idle file holds none.
 */
#include "fs/views/row_cursor.h"

#include "base/cores.h"
#include "base/error.h"

#include <errno.h>
#include <sys/param.h>

enum {
    LEAST_BATCH_BYTES = 1 << 10,
    BATCH_BYTES = 64 << 10,
    FEW_RECORDS = 8,
    MOST_THREADS = 8,
    BATCHES_PER_THREAD = 16,
    BYTES_PER_THREAD = 4 << 20, /* of records in a round, where each is larger than a batch */
    LIKELY_GROWTH = 4,          /* from records to their text */
    MOST_FORESEEN = 32 << 20,
};

struct round {
    struct row_cursor *cursor;
    size_t most_batches;
    size_t last_text_size;

    pthread_mutex_t lock; /* for the cursor's records and count, and for these: */
    int64_t bytes_left;
    int result; /* of the last read */
};

static void release(struct builder *builder, struct charge *charge)
{
    builder_free(builder);
    charge_set(charge, 0);
}

/* Makes the builder's limit at least `size`. */
static int reserve(struct builder *builder, struct charge *charge, size_t size)
{
    if (size <= builder->limit)
        return 0;
    int error = charge_set(charge, size);
    if (!error)
        builder->limit = size;
    return error;
}

static int add_records(struct row_batch *batch, const struct bytes *records, int count)
{
    size_t more = 0;
    for (int i = 0; i < count; i++)
        more += sizeof records[i].size + records[i].size;
    size_t size = batch->records.size + more;
    if (size > batch->records.limit &&
        reserve(&batch->records, &batch->records_charge, size + MIN(size, BATCH_BYTES)) < 0)
        return -ENOMEM;
    if (!builder_grow(&batch->records, more))
        return -ENOMEM;
    for (int i = 0; i < count; i++) {
        put_bytes(&batch->records, &records[i].size, sizeof records[i].size);
        put_bytes(&batch->records, records[i].start, records[i].size);
    }
    return 0;
}

/* Returns as the last read did. The batch keeps what was read before a failure. */
static int fill(struct row_cursor *cursor, struct row_batch *batch)
{
    size_t wanted = MIN(MAX(cursor->run, LEAST_BATCH_BYTES), BATCH_BYTES);
    int most = wanted < BATCH_BYTES ? FEW_RECORDS : ROWS_AT_ONCE;
    batch->place = cursor->records.next;
    batch->records.size = 0;
    batch->is_spelled = false;
    batch->records_charge.user = batch->text_charge.user = cursor->records.charge.user;
    int result = 1;
    while (result > 0 && batch->records.size < wanted) {
        struct record_place before = cursor->records.next;
        struct bytes records[ROWS_AT_ONCE];
        result = record_cursor_read(&cursor->records, records, most);
        if (result > 0 && add_records(batch, records, result) < 0) {
            record_cursor_seek(&cursor->records, before);
            result = -ENOMEM;
        }
    }
    cursor->run += batch->records.size;
    return result;
}

static int spell(const struct row_cursor *cursor, struct row_batch *batch)
{
    int error =
        reserve(&batch->text, &batch->text_charge, (size_t)LEAST_BATCH_BYTES * LIKELY_GROWTH);
    batch->text.size = 0;
    struct bytes record = {.size = 0};
    for (size_t at = 0; !error && at < batch->records.size;
         at += sizeof record.size + record.size) {
        memcpy(&record.size, batch->records.start + at, sizeof record.size);
        record.start = batch->records.start + at + sizeof record.size;
        do
            error = row_kind_put_lines(cursor->format->kind, cursor->format, &batch->text, record);
        while (error == -ENOMEM && charge_raise_limit(&batch->text_charge, &batch->text));
    }
    batch->text.has_failed = false;
    batch->is_spelled = !error;
    return error;
}

/*
 * A record is spelled again each time that its text outgrows the limit, so this foresees the size.
 * It raises nothing: a batch that fails is spelled again in its turn.
 */
static void spell_ahead(const struct round *round, struct row_batch *batch)
{
    size_t likely = MAX(batch->records.size * LIKELY_GROWTH, round->last_text_size * 5 / 4);
    struct error_catch ignored = {.visit = NULL};
    error_catch(&ignored);
    reserve(&batch->text, &batch->text_charge, MIN(likely, MOST_FORESEEN));
    spell(round->cursor, batch);
    error_release(&ignored);
}

static struct row_batch *take_batch(struct round *round)
{
    struct row_cursor *cursor = round->cursor;
    struct row_batch *batch = NULL;
    pthread_mutex_lock(&round->lock);
    if (round->result > 0 && cursor->count < round->most_batches && round->bytes_left > 0) {
        struct row_batch *next = &cursor->batches[cursor->count];
        round->result = fill(cursor, next);
        round->bytes_left -= (int64_t)next->records.size;
        batch = next->records.size > 0 ? next : NULL;
        cursor->count += batch != NULL;
    }
    pthread_mutex_unlock(&round->lock);
    return batch;
}

static void work(void *context, size_t number)
{
    (void)number;
    struct round *round = context;
    for (struct row_batch *batch; (batch = take_batch(round));)
        if (!round->cursor->is_short_of_memory)
            spell_ahead(round, batch);
}

/* Returns 1 if there are batches. A failure after some is met again by the next round. */
static int run_round(struct row_cursor *cursor, size_t last_text_size)
{
    size_t earned = cursor->is_short_of_memory ? 0 : cursor->run / BATCH_BYTES;
    size_t threads = earned > 1 ? usable_cores() : 1;
    threads = MIN(threads, MOST_THREADS);
    struct round round = {cursor,
                          MAX(MIN(MIN(earned, threads * BATCHES_PER_THREAD), MOST_ROW_BATCHES), 1),
                          last_text_size,
                          PTHREAD_MUTEX_INITIALIZER,
                          (int64_t)threads * BYTES_PER_THREAD,
                          .result = 1};
    cursor->given = cursor->count = 0;
    run_on_cores(MIN(threads, round.most_batches), work, &round);
    return cursor->count > 0 ? 1 : round.result;
}

/* Keeps only the records that are still to be given. */
static void stop_working_ahead(struct row_cursor *cursor)
{
    cursor->is_short_of_memory = true;
    for (size_t i = 0; i < MOST_ROW_BATCHES; i++) {
        struct row_batch *batch = &cursor->batches[i];
        release(&batch->text, &batch->text_charge);
        batch->is_spelled = false;
        if (i < cursor->given || i >= cursor->count)
            release(&batch->records, &batch->records_charge);
    }
}

static int spell_in_turn(struct row_cursor *cursor, struct row_batch *batch)
{
    struct error_catch misfit = {.visit = NULL};
    error_catch(&misfit);
    int error = spell(cursor, batch);
    error_release(&misfit);
    if (error == -ENOMEM && cursor->is_short_of_memory)
        return error_explain(error, "%s: a row's JSON exceeds memory=, or the limit of 1 GiB",
                             cursor->records.source.label);
    return error == -EBADMSG ? row_source_refuse(&cursor->records.source, misfit.first.cause)
                             : error;
}

static int give_next(struct row_cursor *cursor, size_t last_text_size)
{
    int result = cursor->given < cursor->count ? 1 : run_round(cursor, last_text_size);
    if (result <= 0)
        return result;
    struct row_batch *batch = &cursor->batches[cursor->given];
    int error = batch->is_spelled ? 0 : spell_in_turn(cursor, batch);
    if (error)
        return error;
    cursor->given++;
    cursor->lines = built(&batch->text);
    cursor->place = batch->place;
    return 1;
}

int row_cursor_next(struct row_cursor *cursor)
{
    size_t last_text_size = cursor->lines.size;
    cursor->offset += last_text_size;
    cursor->lines.size = 0;
    int result = give_next(cursor, last_text_size);
    if (result != -ENOMEM || cursor->is_short_of_memory)
        return result;
    stop_working_ahead(cursor);
    return give_next(cursor, 0);
}

void row_cursor_seek(struct row_cursor *cursor, struct seek_point point)
{
    cursor->lines.size = cursor->given = cursor->count = cursor->run = 0;
    cursor->offset = point.plain;
    record_cursor_seek(&cursor->records, (struct record_place){point.stored, 0});
}

void row_cursor_close(struct row_cursor *cursor)
{
    cursor->count = 0;
    stop_working_ahead(cursor);
    record_cursor_close(&cursor->records);
}
