#include "spark/events/facts.h"

#include "base/error.h"
#include "base/log.h"
#include "spark/events/passes.h"
#include "spark/events/plan_steps.h"
#include "spark/events/ui.h"

#include <errno.h>

static const char *copy_of(struct arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text));
}

/* ---- Shuffles ---- */

/* Gives the shuffle the words by which an event log would name its node. */
static void take_node(struct history *history, struct logged_shuffle *shuffle,
                      const struct plan_node *node, const struct ui *ui)
{
    struct builder words = {.start = NULL};
    struct bytes arguments = plan_field(node, "Arguments");
    put_bytes(&words, node->name.start, node->name.size);
    put_byte(&words, ' ');
    put_bytes(&words, arguments.start, arguments.size);
    history_take_exchange(history, shuffle, builder_string(&words), ui->query.text);
    history->arena.has_failed |=
        words.has_failed || (history->wants_readers && !ui_note_consumer(ui, node, shuffle));
    builder_free(&words);
}

static int ask_of_shuffle(struct ui *ui, struct history *history, struct logged_shuffle *shuffle)
{
    uint32_t reducers;
    shuffle->stage = live_shuffle_stage(ui->app, shuffle->id, &reducers);
    if (shuffle->stage < 0)
        return error_explain(-ENODATA, "the UI does not tell which stage wrote this shuffle");
    int error = ui_find_query(ui, shuffle->stage);
    if (error)
        return error;
    shuffle->execution = field_number(ui->query.reply, "id");
    shuffle->query = copy_of(&history->arena, ui->query.description);
    const struct plan_node *node;
    if ((error = ui_find_exchange(ui, shuffle->stage, reducers, &node)) == 0)
        take_node(history, shuffle, node, ui);
    return error;
}

/* Returns why the UI has failed, or NULL. What it merely does not tell is the shuffle's doubt. */
static const char *ask_or_doubt(struct ui *ui, struct history *history,
                                struct logged_shuffle *shuffle)
{
    struct error_catch caught = {.visit = NULL};
    error_catch(&caught);
    int error = ask_of_shuffle(ui, history, shuffle);
    error_release(&caught);
    if (error && error != -ESRCH)
        shuffle->doubt = copy_of(&history->arena, caught.first.cause);
    return error == -ENODATA ? NULL : shuffle->doubt;
}

/* The other side of a join is wanted with it, and is one of its query's shuffles. */
static const char *ask_for_partner(struct ui *ui, struct history *history, int64_t execution)
{
    const char *failure = NULL;
    for (size_t i = 0; !failure && i < history->shuffle_count; i++) {
        struct logged_shuffle *other = &history->shuffles[i];
        uint32_t reducers;
        if (other->is_unwanted && other->stage < 0 &&
            ui_query_of_stage(ui, live_shuffle_stage(ui->app, other->id, &reducers)) == execution)
            failure = ask_or_doubt(ui, history, other);
    }
    return failure;
}

/* The UI does not show a session's own zone, so this serves only where a hash can confirm it. */
static int ask_for_zone(struct history *history)
{
    json_auto_t *environment = NULL;
    int error = live_get(history->live, "environment", &environment);
    const char *zone = environment_property(environment, "sparkProperties", SESSION_ZONE);
    zone = zone ? zone : environment_property(environment, "systemProperties", "user.timezone");
    history->zone = zone ? copy_of(&history->arena, zone) : NULL;
    for (size_t i = 0; i < history->shuffle_count; i++) {
        struct exchange *exchange = &history->shuffles[i].exchange;
        if (!exchange->zone && exchange->method == EXCHANGE_HASH)
            exchange->zone = history->zone;
    }
    return error;
}

static void ask_for_readers(struct ui *ui, struct history *history)
{
    struct error_catch caught = {.visit = NULL};
    error_catch(&caught);
    int error = ui_find_readers(ui, history);
    if (!error)
        error = ask_for_zone(history);
    error_release(&caught);
    if (error && error != -ENOENT)
        log_line(BFS_LOG_INFO, "%s", caught.first.cause);
}

/* After one failure of the UI, each further shuffle would wait for it again. */
static int ask_ui(struct history *history)
{
    struct ui ui = {.app = history->live};
    const char *failure = NULL;
    for (size_t i = 0; i < history->shuffle_count; i++) {
        struct logged_shuffle *shuffle = &history->shuffles[i];
        shuffle->doubt = failure ? failure : shuffle->doubt;
        if (shuffle->is_unwanted || failure)
            continue;
        failure = ask_or_doubt(&ui, history, shuffle);
        if (!failure && shuffle->ties.partner >= 0)
            failure = ask_for_partner(&ui, history, shuffle->execution);
    }
    consumers_pair(history);
    if (history->wants_readers && !failure)
        ask_for_readers(&ui, history);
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
