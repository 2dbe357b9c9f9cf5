#include "spark/rows/sampling.h"

enum {
    ROWS_PER_BLOCK = 256,
    BYTES_PER_BLOCK = 64 << 10,
    MOST_BYTES = 32 << 20,
    MOST_CHECKED = 1 << 20,
    MOST_VISITS = 16384, /* once there are rows; most segments of a shuffle may be empty */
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
    for (size_t i = 0; result == 0 && i < ROWS_PER_BLOCK && rows->reader.offset < BYTES_PER_BLOCK;
         i++) {
        struct bytes row;
        if ((result = row_reader_next(&rows->reader, &row)) <= 0)
            break;
        result = row_sample_add(sample, row, (uint32_t)block.id.shuffle.reducer);
    }
    return result;
}

int sample_selection(struct row_sample *sample, const struct selection *selection,
                     size_t most_blocks, struct sql_problem *problem)
{
    struct block_rows rows = {.decoder = NULL};
    uint64_t count = selection_count(selection);
    uint64_t step = spreading_step(count);
    int error = 0;
    for (uint64_t visits = 0, at = 0, taken = 0; !error && visits < count; visits++) {
        if (taken == most_blocks || (taken > 0 && visits > MOST_VISITS) ||
            sample->bytes.size > MOST_BYTES)
            break;
        size_t before = sample->count;
        error = sample_block(sample, &rows, selection_at(selection, at));
        taken += sample->count > before;
        at = (at + step) % count;
    }
    if (error)
        error = block_rows_explain(&rows, error, problem);
    block_rows_free(&rows);
    return error;
}

int survey_selection(void *selection, struct guess *guess)
{
    struct block_rows rows = {.decoder = NULL};
    int result = 0;
    for (uint64_t i = 0; result == 0 && i < selection_count(selection); i++) {
        struct bytes row;
        result = block_rows_open(&rows, selection_at(selection, i), 0);
        while (result >= 0 && (result = row_reader_next(&rows.reader, &row)) > 0)
            guess_observe(guess, row);
    }
    block_rows_free(&rows);
    return 0;
}
