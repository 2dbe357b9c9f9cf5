#include "spark/events/facts.h"

#include "base/error.h"
#include "spark/events/ui.h"

#include <errno.h>

static const char *copy_of(struct arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text));
}

/* ---- Shuffles ---- */

/* Gives the shuffle the words by which an event log would name its node. */
static void take_node(struct logged_shuffle *shuffle, const struct plan_node *node,
                      const char *plan, struct arena *arena)
{
    struct builder words = {.start = NULL};
    struct bytes arguments = plan_field(node, "Arguments");
    put_bytes(&words, node->name.start, node->name.size);
    put_byte(&words, ' ');
    put_bytes(&words, arguments.start, arguments.size);
    exchange_parse(builder_string(&words), plan, arena, &shuffle->exchange);
    if (shuffle->wants_plan && (shuffle->node = copy_of(arena, builder_string(&words))))
        shuffle->plan = copy_of(arena, plan);
    arena->has_failed |= words.has_failed;
    builder_free(&words);
}

static int ask_of_shuffle(struct ui *ui, struct logged_shuffle *shuffle, struct arena *arena)
{
    uint32_t reducers;
    shuffle->stage = live_shuffle_stage(ui->app, shuffle->id, &reducers);
    if (shuffle->stage < 0)
        return error_explain(-ENODATA, "the UI does not tell which stage wrote this shuffle");
    int error = ui_find_query(ui, shuffle->stage);
    if (error)
        return error;
    shuffle->execution = field_number(ui->query.reply, "id");
    shuffle->query = copy_of(arena, ui->query.description);
    const struct plan_node *node;
    if ((error = ui_find_exchange(ui, shuffle->stage, reducers, &node)) == 0)
        take_node(shuffle, node, ui->query.text, arena);
    return error;
}

/* After one failure of the UI, each further shuffle would wait for it again. */
static int ask_ui(struct history *history)
{
    struct ui ui = {.app = history->live};
    const char *failure = NULL;
    for (size_t i = 0; i < history->shuffle_count; i++) {
        struct logged_shuffle *shuffle = &history->shuffles[i];
        shuffle->doubt = failure;
        if (shuffle->is_unwanted || failure)
            continue;
        struct error_catch caught = {.visit = NULL};
        error_catch(&caught);
        int error = ask_of_shuffle(&ui, shuffle, &history->arena);
        error_release(&caught);
        if (error && error != -ESRCH)
            shuffle->doubt = copy_of(&history->arena, caught.first.cause);
        failure = error == -ENODATA ? NULL : shuffle->doubt;
    }
    ui_free(&ui);
    history->app_id = live_id(history->live);
    history->app_name = live_name(history->live);
    return history->arena.has_failed ? error_explain(-ENOMEM, "out of memory") : 0;
}

int facts_read_history(struct history *history, struct event_logs *logs)
{
    if (logs)
        return history_read(history, logs);
    history_reset(history);
    return history->live ? ask_ui(history) : 0;
}

int facts_columns_of_shuffle(const struct history *history, const struct logged_shuffle *shuffle,
                             struct arena *arena, struct known_columns *columns)
{
    if (history->is_read || shuffle->plan)
        return logged_columns_of_shuffle(shuffle, arena, columns);
    return error_explain(-ENODATA, "%s",
                         shuffle->doubt ? shuffle->doubt
                                        : "no query that the UI still lists wrote this shuffle");
}

/* ---- Columns ---- */

static int ask_for_shuffle(const struct block_clues *block, struct arena *arena,
                           struct known_columns *columns)
{
    struct logged_shuffle shuffle = {.id = block->id.shuffle.id, .wants_plan = true};
    struct history history = {.shuffles = &shuffle, .shuffle_count = 1, .live = block->live};
    int error = facts_read_history(&history, NULL);
    if (!error)
        error = facts_columns_of_shuffle(&history, &shuffle, arena, columns);
    arena_free(&history.arena);
    return error;
}

static int ask_for_rdd(const struct block_clues *block, struct arena *arena,
                       struct known_columns *columns)
{
    struct ui ui = {.app = block->live};
    struct candidates candidates = {.count = 0};
    struct error_catch caught = {.visit = NULL};
    error_catch(&caught);
    int error = ui_find_rdd(&ui, block->id.rdd.id, &candidates);
    error_release(&caught);
    error = error ? error_explain(error == -ENOMEM ? error : -ENODATA, "%s", caught.first.cause)
                  : candidates_conclude(&candidates, arena, columns);
    arena_free(&candidates.arena);
    ui_free(&ui);
    return error;
}

int facts_find_columns(const char *location, const struct block_clues *block, struct arena *arena,
                       struct known_columns *columns)
{
    if (location)
        return logged_columns_find(location, block, arena, columns);
    *columns = (struct known_columns){.count = 0};
    if (!block->live)
        return 0;
    if (block->id.kind == BFS_KIND_BROADCAST)
        return error_explain(-ENODATA, "the UI does not tell which query made a broadcast");
    return (block->id.kind == BFS_KIND_RDD ? ask_for_rdd : ask_for_shuffle)(block, arena, columns);
}
