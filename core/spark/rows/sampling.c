#include "spark/rows/series.h"

#include "base/cores.h"
#include "base/error.h"

#include <sys/param.h>
#include <xxhash.h>

enum {
    BLOCKS_FOR_FORMAT = 64,
    HEAD_SIZE = 4096,
    MOST_BYTES = 32 << 20,
    MOST_CHECKED = 1 << 20,
    MOST_VISITS = 16384, /* once there are rows; most segments of a shuffle may be empty */

    /* Where blocks need a transfer, a sample ends with so many bytes in at least so many blocks. */
    ENOUGH_FETCHED_BYTES = 64 << 20,
    ENOUGH_FETCHED_BLOCKS = 16,
};

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    while (b > 0) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Multiples of the golden ratio leave the smallest gaps. */
uint64_t spreading_step(uint64_t count)
{
    uint64_t step = (uint64_t)((double)count * 0.6180339887) + 1;
    while (common_divisor(step, count) > 1)
        step++;
    return step;
}

static int sample_block(struct row_sample *sample, struct block_rows *rows, struct row_block block)
{
    int result = block_rows_open(rows, block, MOST_CHECKED);
    for (size_t i = 0; result == 0 && row_sample_wants(i, rows->reader.offset); i++) {
        struct bytes row;
        if ((result = row_kind_read(&rows->reader, &row, 1)) <= 0)
            break;
        if (sample->kind && sample->kind != rows->reader.kind)
            return 0; /* printing will refuse it, if it needs a schema */
        sample->kind = rows->reader.kind;
        sample->column_count = rows->reader.column_count;
        sample->row_count = rows->reader.row_count;
        result = row_sample_add(sample, row, (uint32_t)block.id.shuffle.reducer);
    }
    return result;
}

/* The blocks that a sample is about to visit, for threads to fetch side by side. */
struct supply {
    const struct series *series;
    uint64_t step;
    size_t most_blocks;

    pthread_mutex_t lock; /* for the rest */
    uint64_t visits, at;
    size_t blocks; /* that have bytes, or are under way */
    uint64_t bytes;
    bool has_failed;
};

static bool needs_more(const struct supply *supply)
{
    return !supply->has_failed && supply->blocks < supply->most_blocks &&
           supply->visits < MIN(series_count(supply->series), MOST_VISITS) &&
           (supply->blocks < ENOUGH_FETCHED_BLOCKS || supply->bytes < ENOUGH_FETCHED_BYTES);
}

/* The source holds what has been opened once. */
static void fetch_supply(void *context, size_t thread)
{
    (void)thread;
    struct supply *supply = context;
    pthread_mutex_lock(&supply->lock);
    while (needs_more(supply)) {
        struct row_block block = series_at(supply->series, supply->at);
        supply->at = (supply->at + supply->step) % series_count(supply->series);
        supply->visits++;
        supply->blocks++;
        pthread_mutex_unlock(&supply->lock);
        struct set_search search = {.set = block.set};
        struct stream stream;
        struct damage damage;
        int error = stream_open_stored(set_finder(&search), &block.id, &stream, &damage);
        uint64_t size = error ? 0 : bfs_buffer_size(stream.stored);
        bfs_buffer_free(stream.stored);
        pthread_mutex_lock(&supply->lock);
        supply->has_failed |= error < 0;
        supply->blocks -= size == 0;
        supply->bytes += size;
    }
    pthread_mutex_unlock(&supply->lock);
}

int sample_series(struct row_sample *sample, const struct series *series, size_t most_blocks)
{
    struct block_rows rows = {.reach = series->reach};
    uint64_t count = series_count(series);
    uint64_t step = spreading_step(count);
    bool needs_supply = series_transfers(series) > 0;
    int error = 0;
    for (uint64_t visits = 0, at = 0, taken = 0, end = count; !error && visits < end; visits++) {
        if (taken == most_blocks || (taken > 0 && visits > MOST_VISITS) ||
            sample->bytes.size > MOST_BYTES || (sample->kind && !sample->kind->fit))
            break;
        if (needs_supply && taken > 0) { /* The first rows have shown that more are of use. */
            struct supply supply = {series, step, most_blocks,    PTHREAD_MUTEX_INITIALIZER,
                                    visits, at,   .blocks = taken};
            run_on_threads(series_transfers(series), fetch_supply, &supply);
            end = supply.visits;
            needs_supply = false;
        }
        size_t before = sample->count;
        error = sample_block(sample, &rows, series_at(series, at));
        taken += sample->count > before;
        at = (at + step) % count;
    }
    if (error)
        error = block_rows_explain(&rows, error);
    block_rows_free(&rows);
    return error;
}

/* Keeps to the blocks that printing `limit` rows would fetch. */
static int sample_start(struct row_sample *sample, const struct series *series, uint64_t limit)
{
    struct block_rows rows = {.reach = series->reach};
    int error = 0;
    for (uint64_t at = 0, taken = 0; !error && at < series_count(series); at++) {
        size_t before = sample->count;
        error = sample_block(sample, &rows, series_at(series, at));
        taken += sample->count > before;
        bool has_rest = taken > 0 && !row_sample_wants(sample->count - before, rows.reader.offset);
        if (has_rest || taken == BLOCKS_FOR_FORMAT ||
            (taken > 0 && (sample->count >= limit || !sample->kind->fit)))
            break;
    }
    if (error)
        error = block_rows_explain(&rows, error);
    block_rows_free(&rows);
    return error;
}

struct series_survey {
    const struct series *series;
    const struct row_kind *kind;
    uint64_t limit;
};

/* It does not fail, since printing meets any damage again. A record mostly has at least one row. */
static int survey_series(void *context, row_observer *observe, void *state)
{
    const struct series_survey *survey = context;
    struct block_rows rows = {survey->series->reach,
                              .revisits_files = series_revisits_files(survey->series)};
    uint64_t left = survey->limit;
    int result = 0;
    for (uint64_t i = 0; result == 0 && left > 0 && i < series_count(survey->series); i++) {
        struct bytes read[ROWS_AT_ONCE];
        result = block_rows_open(&rows, series_at(survey->series, i), 0);
        while (result >= 0 && (result = row_kind_read(&rows.reader, read, ROWS_AT_ONCE)) > 0 &&
               rows.reader.kind == survey->kind && left > 0)
            for (int row = 0; row < result && left > 0; row++, left--)
                observe(state, read[row]);
    }
    block_rows_free(&rows);
    return 0;
}

int series_fit_format(struct series *series, struct row_format *format, uint64_t limit)
{
    struct row_sample sample = {.count = 0};
    struct series whole = *series;
    whole.first = 0;
    whole.end = series->reducers;
    /* Damage elsewhere does not matter, and that within the series is met again when printing.
     */
    struct error_catch damage = {.visit = NULL};
    error_catch(&damage);
    bool is_fetched = series_transfers(series) > 0;
    if (!format->schema && series->map_count > 0 && !is_fetched)
        sample_series(&sample, &whole, BLOCKS_FOR_FORMAT);
    error_release(&damage);
    error_catch(&damage);
    int error = is_fetched && (limit != ALL_ROWS || format->schema)
                    ? sample_start(&sample, series, limit)
                    : 0;
    if (!error && sample.count == 0)
        error = sample_series(&sample, series, BLOCKS_FOR_FORMAT);
    error_release(&damage);
    bool has_rows = sample.count > 0;
    struct series_survey survey = {series, sample.kind, limit};
    if (has_rows)
        error = row_kind_fit(format, &sample, &(struct row_survey){survey_series, &survey});
    else if (error)
        error_explain(error, "%s", damage.first.cause);
    row_sample_free(&sample);
    return error ? error : has_rows;
}

static struct glance glance_at_bytes(const struct bfs_buffer *stored)
{
    uint8_t head[HEAD_SIZE];
    ssize_t size = bfs_buffer_read(stored, head, sizeof head, 0);
    if (size < 0)
        return (struct glance){.is_readable = false};
    return (struct glance){
        true, .digest = XXH3_64bits_withSeed(head, (size_t)size, bfs_buffer_size(stored))};
}

struct glance glance_at(struct block_rows *rows, struct row_block segment)
{
    struct glance glance = {.is_readable = block_rows_open(rows, segment, 0) == 0};
    struct bytes row;
    int result = 0;
    while (glance.is_readable && rows->reader.offset < MOST_BYTES &&
           (result = row_kind_read(&rows->reader, &row, 1)) > 0) {
        glance.rows++;
        glance.digest += XXH3_64bits(row.start, row.size);
    }
    return result < 0 ? glance_at_bytes(rows->stream.stored) : glance;
}
