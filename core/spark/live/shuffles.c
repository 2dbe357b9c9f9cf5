/*
 * Finds an application's shuffles. Nothing lists their ids, and the driver logs an error for each
 * one that it is asked for and lacks. But ids are given in order, and each stage that has written
 * to a shuffle took one. So as many are tried as there are such stages, the newest first, and no id
 * that was missing is tried again. A search gives up after a bounded number of misses.
 */
#include "spark/live/stages.h"

#include "base/error.h"
#include "base/log.h"
#include "spark/live/replies.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    IDS_AT_ONCE = 16,
    MOST_MISSES = 64,       /* in one search */
    MOST_MISSES_BEYOND = 8, /* for each new stage whose shuffle is not among those */
    LEAST_SILENCE_MS = 400,
    TASKS_PER_MS = 5 /* for which the driver surely writes statuses */
};

struct search {
    struct live_app *app;
    struct arena *arena;
    struct map_stages stages;
    struct builder found; /* of struct live_shuffle */
    int64_t highest;      /* id that the driver has had, or -1 */
    size_t misses;
    size_t left_out;

    /* The ids in question, and where each was answered. */
    int32_t ids[IDS_AT_ONCE];
    struct status_broadcast broadcasts[IDS_AT_ONCE];
    struct live_shuffle answers[IDS_AT_ONCE];
    bool is_answered[IDS_AT_ONCE];
    size_t count;
};

/* ---- Asking ---- */

static int explain_statuses(const struct search *search, int32_t id, int error)
{
    return error
               ? error_explain(
                     error == -ENOMEM ? error : -EPROTO,
                     "%s: cannot read the driver's statuses of shuffle %d%s", live_url(search->app),
                     id, error == -ENOMEM ? " within the memory, or the limit of 512 MiB" : "")
               : 0;
}

static int take_statuses(size_t index, struct bytes reply, void *context)
{
    struct search *search = context;
    search->is_answered[index] = true;
    search->answers[index] = (struct live_shuffle){search->ids[index], .stage = -1};
    return explain_statuses(search, search->ids[index],
                            reply_read_statuses(reply, search->arena, &search->answers[index],
                                                &search->broadcasts[index]));
}

/* The driver replaces the broadcast whenever a map finishes, and the shuffle then shows next time.
 */
static int read_broadcast(struct search *search, struct status_broadcast broadcast,
                          struct live_shuffle *shuffle)
{
    struct builder pieces = {.start = NULL};
    int error = fetch_broadcast(search->app, broadcast.id, broadcast.pieces, &pieces);
    if (!error)
        error =
            explain_statuses(search, shuffle->id,
                             reply_read_broadcast_statuses(built(&pieces), search->arena, shuffle));
    builder_free(&pieces);
    return error == -ENOENT ? 0 : error;
}

static int complete(struct search *search, struct live_shuffle *shuffle)
{
    int error = stages_match(search->app, &search->stages, shuffle);
    if (!error && shuffle->has_only_averages)
        error = stages_count_reducers(search->app, shuffle);
    bool is_new = !error && shuffle->map_count > 0 && remember_stage(search->app, shuffle);
    if (is_new && shuffle->has_only_averages && shuffle->reducers == 0)
        log_line(BFS_LOG_WARNING,
                 "%s: shuffle %d is left out, since Spark does not tell how many reducers it has",
                 live_url(search->app), shuffle->id);
    search->left_out += shuffle->has_only_averages && shuffle->reducers == 0;
    if (error || shuffle->reducers == 0)
        return error;
    for (struct live_map *map = shuffle->maps; map < shuffle->maps + shuffle->map_count; map++)
        map->size = map->is_size_exact ? map->size : map_estimated_size(map, shuffle->reducers);
    put_bytes(&search->found, shuffle, sizeof *shuffle);
    return 0;
}

static int silence_ms(const struct search *search)
{
    int64_t tasks = 0;
    for (size_t i = 0; i < search->stages.count; i++)
        tasks = search->stages.all[i].is_matched ? tasks : MAX(tasks, search->stages.all[i].tasks);
    return (int)MIN(LEAST_SILENCE_MS + (tasks / TASKS_PER_MS), PATIENCE_MS);
}

static int take_answer(struct search *search, size_t index)
{
    struct live_shuffle *shuffle = &search->answers[index];
    struct status_broadcast broadcast = search->broadcasts[index];
    search->highest = MAX(search->highest, shuffle->id);
    confirm_shuffle(search->app, shuffle->id);
    int error = broadcast.pieces > 0 ? read_broadcast(search, broadcast, shuffle) : 0;
    return error ? error : complete(search, shuffle);
}

static int flush(struct search *search)
{
    struct live_app *app = search->app;
    memset(search->is_answered, 0, sizeof search->is_answered);
    int error = driver_ask_statuses(&app->driver, search->ids, search->count, silence_ms(search),
                                    take_statuses, search);
    for (size_t i = 0; !error && i < search->count; i++) {
        json_object_set_new(app->known_shuffles, key_of(search->ids[i]).text,
                            json_boolean(search->is_answered[i]));
        search->misses += !search->is_answered[i];
        error = search->is_answered[i] ? take_answer(search, i) : 0;
    }
    search->count = 0;
    return error;
}

static int enqueue(struct search *search, int64_t id)
{
    search->ids[search->count++] = (int32_t)id;
    return search->count == IDS_AT_ONCE ? flush(search) : 0;
}

/* ---- Which ids ---- */

static bool was_tried(const struct search *search, int64_t id)
{
    return json_object_get(search->app->known_shuffles, key_of(id).text) != NULL;
}

static int ask_for_known(struct search *search)
{
    json_auto_t *known = json_copy(search->app->known_shuffles);
    const char *key;
    json_t *was_there;
    int error = 0;
    json_object_foreach(known, key, was_there) {
        search->misses += json_is_false(was_there);
        if (!error && json_is_true(was_there))
            error = enqueue(search, strtoll(key, NULL, 10));
    }
    return error ? error : flush(search);
}

static size_t count_unmatched(const struct search *search)
{
    size_t count = 0;
    for (size_t i = 0; i < search->stages.count; i++)
        count += !search->stages.all[i].is_matched;
    return count;
}

/* A stage that is not matched, and that no missing id accounts for, has a shuffle that was not
 * tried. */
static size_t count_unfound(const struct search *search)
{
    size_t unmatched = count_unmatched(search);
    return unmatched - MIN(unmatched, search->misses);
}

static int ask_downwards(struct search *search, int64_t from)
{
    int error = 0;
    size_t misses_before = search->misses;
    for (int64_t id = from; !error && id >= 0 && count_unmatched(search) > 0 &&
                            search->misses - misses_before < MOST_MISSES;
         id--)
        error = was_tried(search, id) ? 0 : enqueue(search, id);
    return error ? error : flush(search);
}

/* Some ids belong to shuffles that never ran, so the newest stage's may be higher than the count.
 */
static int ask_upwards(struct search *search, int64_t from)
{
    const struct map_stage *newest = search->stages.all;
    size_t most_misses = search->misses + MOST_MISSES_BEYOND;
    int error = 0;
    for (int64_t id = from; !error && !newest->is_matched && search->misses < most_misses;) {
        /* Each round with a miss costs a wait, so after the first the rest go at once. */
        size_t allowed = most_misses - search->misses;
        size_t likely = MAX(count_unfound(search), search->misses > 0 ? 2 : 1);
        for (size_t left = allowed < MOST_MISSES_BEYOND ? allowed : MIN(likely, allowed);
             !error && left > 0; left--)
            error = enqueue(search, id++);
        error = error ? error : flush(search);
    }
    return error;
}

/* An id above the highest that the driver has had may yet be given to a new shuffle. */
static void forget_misses_beyond(struct search *search)
{
    const char *key;
    json_t *was_there;
    void *next;
    json_object_foreach_safe(search->app->known_shuffles, next, key,
                             was_there) if (strtoll(key, NULL, 10) >
                                            MAX(search->highest, search->app->highest_shuffle))
        json_object_del(search->app->known_shuffles, key);
    search->app->highest_shuffle = MAX(search->highest, search->app->highest_shuffle);
}

/* Stages that the UI has forgotten took ids too, presumably at the rate of those that it shows. */
static int64_t guess_forgotten(const struct map_stages *stages)
{
    double newest = (double)stages->all[0].id;
    double oldest = (double)stages->all[stages->count - 1].id;
    if (!stages->is_first_forgotten || newest <= oldest || oldest < 0)
        return 0;
    double guess = oldest * (double)(stages->count - 1) / (newest - oldest);
    return (int64_t)MIN(MIN(guess, oldest), INT32_MAX / 2);
}

static int ask_around(struct search *search, int64_t top)
{
    int error = ask_downwards(search, top);
    return error ? error : ask_upwards(search, top + 1);
}

/* Stages can finish in any order, so what is new is told by their count as well as the newest id.
 */
static int ask_for_new(struct search *search)
{
    struct live_app *app = search->app;
    int64_t count = (int64_t)search->stages.count;
    int64_t mark = count > 0 ? (search->stages.all->id << 20) + count : -1;
    if (count_unmatched(search) == 0 || mark == app->searched_stages)
        return 0;
    int64_t forgotten = app->highest_shuffle < 0 ? guess_forgotten(&search->stages) : 0;
    int error = forgotten > 0 ? ask_around(search, forgotten + count - 1) : 0;
    if (!error && (forgotten == 0 || search->highest < 0))
        error = ask_around(search, MAX(count - 1, app->highest_shuffle));
    if (!error && (count_unfound(search) > 0 || !search->stages.all->is_matched) &&
        (count > MOST_MISSES || search->stages.is_first_forgotten))
        log_line(BFS_LOG_INFO,
                 "%s has run too many shuffles to try all their ids; name any that is missing",
                 live_url(app));
    app->searched_stages = error ? app->searched_stages : mark;
    return error;
}

static int compare_ids(const void *a, const void *b)
{
    return ORDER(((const struct live_shuffle *)a)->id, ((const struct live_shuffle *)b)->id);
}

static int run(struct search *search, int64_t wanted)
{
    int error = stages_list(search->app, &search->stages);
    if (error)
        return error;
    if (wanted != LIVE_ALL)
        return (error = enqueue(search, wanted)) ? error : flush(search);
    return (error = ask_for_known(search)) ? error : ask_for_new(search);
}

int list_shuffles(struct live_app *app, int64_t shuffle, struct live_listing *listing)
{
    struct search search = {app, &listing->arena, .highest = -1};
    pthread_mutex_lock(&app->searching);
    int error = run(&search, shuffle);
    forget_misses_beyond(&search);
    pthread_mutex_unlock(&app->searching);
    free(search.stages.all);
    listing->arena.has_failed |= search.found.has_failed;
    listing->left_out_shuffles = search.left_out;
    listing->shuffles = (struct live_shuffle *)search.found.start;
    listing->shuffle_count = search.found.size / sizeof *listing->shuffles;
    if (listing->shuffle_count > 0)
        qsort(listing->shuffles, listing->shuffle_count, sizeof *listing->shuffles, compare_ids);
    return error;
}
