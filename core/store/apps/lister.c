/*
 * When an application is listed. Only a request asks for that, so an idle mount asks Spark nothing.
 * A thread does the work, so a request waits only as long as it chooses to.
 */
#include "store/apps/application.h"

#include "base/cancel.h"
#include "base/log.h"

#include <bsd/string.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    LEAST_PAUSE_MS = 1000,
    PAUSE_PER_LISTING = 5, /* times as long as it took, so that the driver mostly has its peace */
    OVERDUE_MS = 5000,
    TRIM_FROM_BLOCKS = 10000
};

/* ---- Clients and surveys ---- */

static void client_release(struct client *client)
{
    if (!client || --client->users > 0)
        return;
    live_close(client->live);
    free(client);
}

static size_t count_blocks(const struct live_listing *listing)
{
    size_t count = listing->block_count;
    for (size_t i = 0; i < listing->shuffle_count; i++)
        count += listing->shuffles[i].map_count;
    return count;
}

/* glibc would keep a large listing's memory for the thread that took it. */
void survey_release(struct survey *survey)
{
    if (!survey || --survey->users > 0)
        return;
    bool is_large = count_blocks(&survey->listing) >= TRIM_FROM_BLOCKS;
    live_listing_free(&survey->listing);
    client_release(survey->client);
    free(survey);
    if (is_large)
        malloc_trim(0);
}

/* The next application on a machine takes the same port, and so has the same URL. */
static int connect_anew(struct application *app)
{
    struct client *client = calloc(1, sizeof *client);
    if (!client) {
        error_explain(-ENOMEM, "out of memory");
        return -ENOMEM;
    }
    int error = live_open(app->url, app->settings, &client->live);
    if (error) {
        free(client);
        return error;
    }
    client->users = 1;
    struct client *former = app->client;
    tree_lock(app->data->tree);
    app->client = client;
    app->has_ended = false;
    tree_unlock(app->data->tree);
    client_release(former);
    return 0;
}

static int take_survey(struct client *client, struct survey **taken)
{
    struct survey *survey = calloc(1, sizeof *survey);
    if (!survey)
        return error_explain(-ENOMEM, "out of memory");
    survey->users = 1;
    survey->client = client;
    client->users++;
    int error = live_list(client->live, (struct live_wish){~0U, LIVE_ALL}, &survey->listing);
    if (error)
        survey_release(survey);
    else
        *taken = survey;
    return error;
}

/* ---- One listing ---- */

static int show(struct application *app, struct survey *survey)
{
    struct survey *former = app->survey;
    tree_lock(app->data->tree);
    int error = mirror_show(app, survey);
    app->survey = survey;
    app->has_ended = !survey;
    app->listings += survey != NULL;
    tree_unlock(app->data->tree);
    survey_release(former);
    return error;
}

/* An application that is only silent may come back, so its blocks stay as they were. */
static int list_once(struct application *app)
{
    struct survey *survey = NULL;
    int error = !app->client || app->has_ended ? connect_anew(app) : 0;
    if (!error)
        error = take_survey(app->client, &survey);
    if (error == -ECONNREFUSED && app->client)
        show(app, NULL);
    return error ? error : show(app, survey);
}

/* An application that is found to have ended may have a successor already. */
static int list(struct application *app)
{
    bool was_running = app->survey != NULL;
    int error = list_once(app);
    return was_running && app->has_ended ? list_once(app) : error;
}

/* One slow listing may only have met a pause of the driver's, so it takes two to slow the pace. */
static void note_end(struct application *app, bool is_answered, const char *problem)
{
    if (!problem[0] && app->survey && app->survey->listing.left_out_shuffles > 0)
        problem = "a shuffle is not shown, since Spark does not tell how many reducers it has";
    if (problem[0] && !app->is_stopping && strcmp(problem, app->problem) != 0)
        log_line(BFS_LOG_WARNING, "%s", problem);
    strlcpy(app->problem, problem, sizeof app->problem);
    app->listed_ms = monotonic_ms();
    int64_t took_ms = app->listed_ms - app->asked_ms;
    int64_t usual_ms = app->listings > 1 ? MIN(took_ms, app->took_ms) : took_ms;
    app->took_ms = took_ms;
    app->pause_ms = MAX(LEAST_PAUSE_MS, is_answered ? usual_ms * PAUSE_PER_LISTING : 0);
    app->is_silent = !is_answered && took_ms > LEAST_PAUSE_MS;
    app->is_listing = false;
    pthread_cond_broadcast(&app->has_listed);
}

static bool is_stopping(void *app)
{
    return ((struct application *)app)->is_stopping;
}

static void run(void *context)
{
    struct application *app = context;
    if (!app->is_listing) {
        worker_sleep(&app->lister, WORKER_FOREVER);
        return;
    }
    struct error_catch caught = {.visit = NULL};
    uint64_t listings = app->listings;
    tree_unlock(app->data->tree);
    error_catch(&caught);
    cancel_watch(is_stopping, app);
    int error = list(app);
    cancel_unwatch();
    if (error) /* in case it has raised nothing */
        error_with_errno(error, "cannot list %s", live_url(app->client->live));
    error_release(&caught);
    tree_lock(app->data->tree);
    note_end(app, app->listings > listings, error ? caught.first.cause : "");
}

/* ---- What others ask ---- */

int lister_start(struct application *app)
{
    worker_init(&app->lister, &app->data->tree->lock, run, app);
    app->asked_ms = monotonic_ms();
    int error = list(app);
    if (error)
        return error;
    note_end(app, true, "");
    error = worker_start(&app->lister);
    return error ? error_with_errno(error, "cannot follow %s", live_url(app->client->live)) : 0;
}

void lister_stop(struct application *app)
{
    app->is_stopping = true;
    worker_stop(&app->lister);
    tree_lock(app->data->tree);
    if (app->top)
        mirror_remove_top(app->data, app->top);
    app->top = NULL;
    tree_unlock(app->data->tree);
    survey_release(app->survey);
    client_release(app->client);
    app->survey = NULL;
    app->client = NULL;
}

/*
 * A tool that walks the mount never waits, since what it is shown is recent. Nor does anybody wait
 * for an application that did not answer the last time.
 */
void lister_ask(struct application *app)
{
    int64_t now_ms = monotonic_ms();
    if (app->is_listing || now_ms - app->listed_ms < app->pause_ms)
        return;
    app->is_listing = true;
    app->is_awaited = now_ms - app->listed_ms >= app->pause_ms + LEAST_PAUSE_MS && !app->is_silent;
    app->asked_ms = now_ms;
    worker_wake(&app->lister);
}

const char *lister_problem(const struct application *app)
{
    bool is_overdue =
        app->is_listing && monotonic_ms() - app->asked_ms > app->pause_ms + OVERDUE_MS;
    return is_overdue && !app->problem[0]
               ? "Spark is slow to answer, so its blocks are shown as they last were"
               : app->problem;
}

void lister_await(struct application *app, int64_t patience_ms)
{
    int64_t until_ms = app->asked_ms + patience_ms;
    while (app->is_listing && app->is_awaited && monotonic_ms() < until_ms)
        application_wait(app, &app->has_listed, until_ms);
}
