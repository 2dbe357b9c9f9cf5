/*
 * Decompressing is fast, and spelling JSON is not. So the threads take turns to read a batch of
 * rows, spell their batches at the same time, and write them in the order in which they were read.
 * That keeps all cores busy even within one huge segment, in little memory.
 */
#include "spark/rows/series.h"

#include "base/cores.h"
#include "base/error.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

enum {
    BATCH_BYTES = 128 << 10,
    MOST_THREADS = 16, /* more would wait for their turn to read */
    FEW_ROWS = 100 * 1000,
    MOST_TEXT = 1 << 30,
};

struct job {
    const struct series *series;
    const struct row_format *format;
    line_writer *write;

    pthread_mutex_t reading; /* for these: */
    struct block_rows rows;
    bool is_open;
    uint64_t next_block;
    uint64_t batches_read;

    pthread_mutex_t writing; /* and for these: */
    pthread_cond_t written;
    uint64_t batches_written;
    uint64_t lines_left;
    int error;
    _Atomic bool is_over;
};

struct record_head {
    uint64_t offset; /* in the block, of the records that were read together with this one */
    size_t size;
};

/* Records of one block. */
struct batch {
    uint64_t number;
    struct row_block block;
    const struct row_kind *kind;
    struct builder rows; /* each after its record_head */
    struct builder text;
    int error;                /* what ended it */
    struct error_catch cause; /* which is held back until the rows before it are written */
};

static int fill_locked(struct job *job, struct batch *batch)
{
    int result = 1;
    if (!job->is_open) {
        struct row_block block = series_at(job->series, job->next_block++);
        int error = block_rows_open(&job->rows, block, UINT64_MAX);
        result = error ? error : 1;
    }
    struct bytes rows[ROWS_AT_ONCE];
    while (result > 0 && batch->rows.size < BATCH_BYTES) {
        uint64_t offset = job->rows.reader.offset;
        result = row_kind_read(&job->rows.reader, rows, ROWS_AT_ONCE);
        for (int i = 0; i < result; i++) {
            put_bytes(&batch->rows, &(struct record_head){offset, rows[i].size},
                      sizeof(struct record_head));
            put_bytes(&batch->rows, rows[i].start, rows[i].size);
        }
    }
    job->is_open = result > 0;
    batch->block = job->rows.block;
    batch->kind = job->rows.reader.kind;
    if (batch->rows.has_failed) {
        batch->rows.size = 0;
        result = -ENOMEM;
    }
    return result < 0 ? block_rows_explain(&job->rows, result) : 0;
}

static bool read_batch(struct job *job, struct batch *batch)
{
    batch->rows.size = 0;
    batch->error = 0;
    error_catch(&batch->cause);
    pthread_mutex_lock(&job->reading);
    while (!job->is_over && !batch->error && batch->rows.size == 0 &&
           (job->is_open || job->next_block < series_count(job->series)))
        batch->error = fill_locked(job, batch);
    bool has_batch = batch->error || batch->rows.size > 0;
    batch->number = job->batches_read;
    job->batches_read += has_batch;
    pthread_mutex_unlock(&job->reading);
    error_release(&batch->cause);
    return has_batch;
}

static void spell_batch(const struct job *job, struct batch *batch)
{
    struct error_catch misfit = {.visit = NULL};
    int error = 0;
    struct record_head head;
    batch->text.size = 0;
    error_catch(&misfit);
    for (size_t at = 0; !error && !job->is_over && at < batch->rows.size;
         at += sizeof head + head.size) {
        memcpy(&head, batch->rows.start + at, sizeof head);
        struct bytes record = {batch->rows.start + at + sizeof head, head.size};
        error = row_kind_put_lines(batch->kind, job->format, &batch->text, record);
    }
    error_release(&misfit);
    if (!error)
        return;
    char cause[ERROR_TEXT_SIZE + 64];
    snprintf(cause, sizeof cause, "%s, at or after decoded offset %" PRIu64,
             error == -ENOMEM ? "a row's JSON exceeds the memory, or the limit of 1 GiB"
                              : misfit.first.cause,
             head.offset);
    error_catch(&batch->cause);
    batch->error = row_block_fail(&batch->block, error, cause);
    error_release(&batch->cause);
}

static struct bytes take_lines(struct bytes text, uint64_t *left)
{
    if (*left == ALL_ROWS)
        return text;
    size_t size = 0;
    for (; *left > 0 && size < text.size; --*left)
        size = (size_t)((const uint8_t *)rawmemchr(text.start + size, '\n') - text.start) + 1;
    return (struct bytes){text.start, size};
}

/* What lies beyond the limit is not asked for, so damage there is no failure. */
static void write_batch(struct job *job, const struct batch *batch)
{
    pthread_mutex_lock(&job->writing);
    while (job->batches_written != batch->number)
        pthread_cond_wait(&job->written, &job->writing);
    if (!job->is_over) {
        job->error = job->write(take_lines(built(&batch->text), &job->lines_left));
        if (!job->error && batch->error && job->lines_left > 0)
            job->error = error_explain(batch->error, "%s", batch->cause.first.cause);
        job->is_over = job->error || job->lines_left == 0;
    }
    job->batches_written++;
    pthread_cond_broadcast(&job->written);
    pthread_mutex_unlock(&job->writing);
}

static void work(void *job, size_t number)
{
    (void)number;
    struct batch batch = {.text.limit = MOST_TEXT};
    while (read_batch(job, &batch)) {
        spell_batch(job, &batch);
        write_batch(job, &batch);
    }
    builder_free(&batch.rows);
    builder_free(&batch.text);
}

int series_write_lines(const struct series *series, const struct row_format *format, uint64_t limit,
                       line_writer *write)
{
    struct job job = {series,
                      format,
                      write,
                      .reading = PTHREAD_MUTEX_INITIALIZER,
                      .rows.revisits_files = series_revisits_files(series),
                      .rows.reach = series->reach,
                      .lines_left = limit,
                      .writing = PTHREAD_MUTEX_INITIALIZER,
                      .written = PTHREAD_COND_INITIALIZER};
    /* A second thread would fetch the next block before the first is known to fall short. */
    bool may_end_soon = limit < FEW_ROWS && series_transfers(series) > 0;
    run_on_cores(may_end_soon ? 1 : MOST_THREADS, work, &job);
    block_rows_free(&job.rows);
    return job.error;
}
