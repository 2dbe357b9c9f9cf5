/* Replaying a streaming store's changes, against a plain array that has the same done to it. */
#include "io/scratch.h"
#include "state/spark/records.h"
#include "tests/support/dice.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_KEYS = 400
};

struct model {
    size_t key_count;
    bool is_there[MAX_KEYS];
    struct builder values[MAX_KEYS];
};

static void write_random(struct model *model, struct records **spool, size_t key,
                         enum record_kind kind)
{
    char name[24];
    uint8_t bytes[40];
    struct bytes value = {bytes, kind == RECORD_DELETE ? 0 : dice_size(1, sizeof bytes) - 1};
    dice_fill(bytes, sizeof bytes);
    snprintf(name, sizeof name, "%zu", key);
    holds(spool_write(spool, &(struct record){kind, bytes_of(name), value}) == 0);
    if (kind == RECORD_MERGE && model->is_there[key])
        put_byte(&model->values[key], MERGE_DELIMITER);
    else
        model->values[key].size = 0;
    put_bytes(&model->values[key], value.start, value.size);
    model->is_there[key] = kind != RECORD_DELETE;
}

static void compare_and_clear(struct model *model, struct records *entries)
{
    struct record entry;
    int result;
    while ((result = records_next(entries, &entry)) > 0) {
        char name[24] = "";
        memcpy(name, entry.key.start, entry.key.size);
        size_t key = strtoul(name, NULL, 10);
        holds(entry.kind == RECORD_PUT && model->is_there[key]);
        holds(bytes_equal(entry.value, built(&model->values[key])));
        model->is_there[key] = false;
    }
    holds(result == 0);
    for (size_t key = 0; key < model->key_count; key++) {
        holds(!model->is_there[key]);
        builder_free(&model->values[key]);
    }
}

static void replay_random(size_t memory)
{
    struct model model = {.key_count = dice_size(1, MAX_KEYS)};
    struct records *base = NULL;
    struct records *changes = NULL;
    struct records *entries;
    for (size_t key = 0; key < model.key_count; key++)
        if (dice_between(0, 1))
            write_random(&model, &base, key, RECORD_PUT);
    for (size_t left = dice_size(1, 2000) - 1; left > 0; left--)
        write_random(&model, &changes, dice_between(0, model.key_count - 1),
                     (enum record_kind)dice_between(RECORD_PUT, RECORD_MERGE));
    holds(replay_open(base, changes, memory, &entries) == 0);
    compare_and_clear(&model, entries);
    records_close(entries);
}

Test(replay, in_memory, .fini = scratch_end)
{
    for (int round = 0; round < 200; round++)
        replay_random(SIZE_MAX);
}

Test(replay, split_into_files_once_or_twice, .fini = scratch_end)
{
    for (int round = 0; round < 6; round++) {
        replay_random(4096);
        replay_random(0);
    }
}
