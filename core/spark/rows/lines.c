/*
 * Decompressing is fast, and spelling JSON is not. So the threads take turns to read a batch of
 * rows, spell their batches at the same time, and write them in the order in which they were read.
 * That keeps all cores busy even within one huge segment, in little memory.
 */
#include "spark/rows/lines.h"

#include "base/cores.h"

#include <errno.h>
#include <pthread.h>

enum {
    BATCH_BYTES = 128 << 10,
    MOST_THREADS = 16, /* more would wait for their turn to read */
    MOST_TEXT = 1 << 30,
};

struct job {
    const struct selection *selection;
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
    _Atomic int error;
    struct sql_problem *problem;
};

/* Rows of one block. */
struct batch {
    uint64_t number;
    struct row_block block;
    struct builder rows; /* each after its length, as in the block */
    struct builder text;
    int error; /* what ended it */
    struct sql_problem problem;
};

static int fill_locked(struct job *job, struct batch *batch)
{
    int result = 1;
    if (!job->is_open) {
        struct row_block block = selection_at(job->selection, job->next_block++);
        int error = block_rows_open(&job->rows, block, UINT64_MAX);
        result = error ? error : 1;
    }
    struct bytes row;
    while (result > 0 && batch->rows.size < BATCH_BYTES &&
           (result = row_reader_next(&job->rows.reader, &row)) > 0)
        put_bytes(&batch->rows, row.start - ROW_LENGTH_SIZE, ROW_LENGTH_SIZE + row.size);
    job->is_open = result > 0;
    batch->block = job->rows.block;
    result = batch->rows.has_failed ? -ENOMEM : result;
    return result < 0 ? block_rows_explain(&job->rows, result, &batch->problem) : 0;
}

static bool read_batch(struct job *job, struct batch *batch)
{
    batch->rows.size = 0;
    batch->error = 0;
    pthread_mutex_lock(&job->reading);
    while (!job->error && !batch->error && batch->rows.size == 0 &&
           (job->is_open || job->next_block < selection_count(job->selection)))
        batch->error = fill_locked(job, batch);
    bool has_batch = batch->error || batch->rows.size > 0;
    batch->number = job->batches_read;
    job->batches_read += has_batch;
    pthread_mutex_unlock(&job->reading);
    return has_batch;
}

static void spell_batch(const struct job *job, struct batch *batch)
{
    batch->text.size = 0;
    for (size_t at = 0; at < batch->rows.size;) {
        const uint8_t *length = batch->rows.start + at;
        struct bytes row = {length + ROW_LENGTH_SIZE, be32dec(length)};
        int error = row_format_put(job->format, &batch->text, row, &batch->problem);
        if (error == -ENOMEM)
            sql_fail(&batch->problem, error,
                     "a row's JSON exceeds the memory, or the limit of 1 GiB");
        if (error) {
            batch->error = row_block_blame(&batch->block, error, &batch->problem);
            return;
        }
        at += ROW_LENGTH_SIZE + row.size;
    }
}

static void write_batch(struct job *job, const struct batch *batch)
{
    pthread_mutex_lock(&job->writing);
    while (job->batches_written != batch->number)
        pthread_cond_wait(&job->written, &job->writing);
    if (!job->error)
        job->error = job->write(built(&batch->text), job->problem);
    if (!job->error && batch->error) {
        job->error = batch->error;
        *job->problem = batch->problem;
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

int selection_write_lines(const struct selection *selection, const struct row_format *format,
                          line_writer *write, struct sql_problem *problem)
{
    struct job job = {selection,
                      format,
                      write,
                      .reading = PTHREAD_MUTEX_INITIALIZER,
                      .writing = PTHREAD_MUTEX_INITIALIZER,
                      .written = PTHREAD_COND_INITIALIZER,
                      .problem = problem};
    run_on_cores(MOST_THREADS, work, &job);
    block_rows_free(&job.rows);
    return job.error;
}
