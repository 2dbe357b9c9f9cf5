#include "store/apps/running.h"

#include "store/apps/application.h"
#include "store/disk/backing.h"
#include "store/tree/xattr.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* How long a listing is waited for. What shows other blocks too must not be held up. */
enum {
    OWN_PATIENCE_MS = 5000,
    SHARED_PATIENCE_MS = 500
};

struct running {
    struct origin origin;
    struct data *data;
    struct copies copies;
    struct live_settings settings;
    struct application *by_slot[ORIGIN_SLOTS];
    struct application *all[ORIGIN_SLOTS]; /* and then NULL */
};

static struct running *running_of(struct origin *origin)
{
    return (struct running *)origin;
}

static struct application *app_of(struct origin *origin, const struct node *node)
{
    return running_of(origin)->by_slot[node->origin];
}

/* ---- Starting and stopping ---- */

static int load(struct data *data, struct origin **origin)
{
    struct running *running = malloc(sizeof *running);
    if (!running)
        return -ENOMEM;
    *running = (struct running){.origin = {&running_apps}, .data = data};
    *origin = &running->origin;
    copies_init(&running->copies, data);
    const struct node *tops = node_find(data->tree, VFS_WATCHED);
    for (struct entry *entry = entry_next(tops, NULL), *next; entry; entry = next) {
        next = entry_next(tops, entry);
        if (S_ISDIR(entry->node->mode) && xattr_find(entry->node, XATTR_RUNNING_APP))
            mirror_remove_top(data, entry->node);
    }
    return 0;
}

static int add(struct running *running, const char *url, struct application **place)
{
    struct data *data = running->data;
    unsigned slot = 1;
    while (slot < ORIGIN_SLOTS && data->origins[slot])
        slot++;
    if (slot == ORIGIN_SLOTS)
        return error_explain(-E2BIG, "the limit is %d of app= and watch= together",
                             ORIGIN_SLOTS - 1);
    struct application *app = *place = malloc(sizeof *app);
    if (!app)
        return error_explain(-ENOMEM, "out of memory");
    *app = (struct application){.data = data,
                                .copies = &running->copies,
                                .slot = (uint8_t)slot,
                                .url = strdup(url),
                                .settings = &running->settings,
                                .has_listed = PTHREAD_COND_INITIALIZER,
                                .has_landed = PTHREAD_COND_INITIALIZER};
    tree_lock(data->tree);
    running->by_slot[slot] = app;
    data->origins[slot] = &running->origin;
    int error = app->url ? mirror_add_top(app) : -ENOMEM;
    tree_unlock(data->tree);
    return error ? error_with_errno(error, "cannot show an application") : 0;
}

/* Its maps would be there twice, and no reducer's segment could be told from its namesake. */
static int check_is_new(const struct running *running, const struct application *app)
{
    const char *id = live_id(app->client->live);
    for (struct application *const *other = running->all; *other != app; other++)
        if (strcmp(live_id((*other)->client->live), id) == 0)
            return error_explain(-EINVAL, "two of app= name the same application, %s", id);
    return 0;
}

static int start(struct origin *origin, const struct vfs_origin_settings *settings)
{
    struct running *running = running_of(origin);
    const struct vfs_app_settings *apps = &settings->apps;
    running->settings = (struct live_settings){.secret_file = apps->secret_file,
                                               .ca_file = apps->ca_file,
                                               .fetches_objects = apps->fetches_objects};
    int error = 0;
    for (size_t i = 0; i < apps->count && !error; i++) {
        error = add(running, apps->urls[i], &running->all[i]);
        if (!error)
            error = lister_start(running->all[i]);
        if (!error)
            error = check_is_new(running, running->all[i]);
    }
    return error;
}

static void stop(struct origin *origin)
{
    struct running *running = running_of(origin);
    for (struct application **app = running->all; *app; app++)
        lister_stop(*app);
    tree_lock(running->data->tree);
    copies_drop_all(&running->copies);
    tree_unlock(running->data->tree);
}

static void free_running(struct origin *origin)
{
    for (struct application **app = running_of(origin)->all; *app; app++) {
        free((*app)->url);
        free(*app);
    }
    free(origin);
}

/* ---- Requests ---- */

static void catch_up_in(struct running *running, vfs_ino alias_dir)
{
    const struct node *folder = index_find_subject(running->data->index, alias_dir);
    struct application *app = folder ? running->by_slot[folder->origin] : NULL;
    if (app) {
        lister_ask(app);
        lister_await(app, OWN_PATIENCE_MS);
    }
}

static void catch_up_with_all(struct running *running)
{
    for (struct application **app = running->all; *app; app++)
        lister_ask(*app);
    for (struct application **app = running->all; *app; app++)
        lister_await(*app, SHARED_PATIENCE_MS);
}

/* A listing matters to names only, so a request about a file that has been found needs none. */
static void catch_up(struct origin *origin, vfs_ino about)
{
    struct running *running = running_of(origin);
    if (!running->all[0] || about & VFS_ALIAS_BIT)
        return;
    tree_lock(running->data->tree);
    if (about & VFS_ALIAS_DIR_BIT)
        catch_up_in(running, about);
    else
        catch_up_with_all(running);
    tree_unlock(running->data->tree);
}

static void describe_apps(struct origin *origin, vfs_running_app_visitor *visit, void *context)
{
    struct running *running = running_of(origin);
    tree_lock(running->data->tree);
    for (struct application **each = running->all; *each; each++) {
        const struct application *app = *each;
        const struct live_app *live = app->client->live;
        visit(&(struct vfs_running_app){live_url(live), live_id(live), live_name(live),
                                        lister_problem(app), app->listings, app->fetches,
                                        app->fetched_bytes},
              context);
    }
    tree_unlock(running->data->tree);
}

/* ---- Files ---- */

static bool is_unfetched(const struct node *file)
{
    return !copy_find(file, WHOLE_FILE);
}

static int visit_app(struct origin *origin, const struct node *file,
                     int (*visit)(struct live_app *app, void *context), void *context)
{
    struct tree *tree = app_of(origin, file)->data->tree;
    struct survey *survey = file->remote ? file->remote->listed.survey : NULL;
    if (!survey)
        return 0;
    survey->users++;
    tree_unlock(tree);
    int result = visit(survey->client->live, context);
    survey_release(survey);
    tree_lock(tree);
    return result;
}

static int find_range(struct origin *origin, struct node *index, struct span reducers,
                      struct vfs_range *range)
{
    return fetching_find_range(app_of(origin, index), index, reducers, range);
}

static int fetch(struct origin *origin, struct node *file, struct span reducers)
{
    return fetching_fetch(app_of(origin, file), file, reducers);
}

/* The copy cannot give way while the block has a payload. */
static int open_copy(struct payload *payload, int access)
{
    tree_lock(payload->tree);
    struct copy *copy = copy_find(payload->node, WHOLE_FILE);
    vfs_ino ino = copy ? copy->file->ino : 0;
    if (copy)
        copy->expected_until_ms = 0;
    tree_unlock(payload->tree);
    if (!ino)
        return -ESTALE;
    int fd = backing_open(payload->data->disk, ino, access);
    return fd < 0 ? payload_failure(payload, fd, "open what was fetched of it") : fd;
}

static void died(struct origin *origin, struct node *node)
{
    if (!node->remote)
        return;
    copies_drop_of(&running_of(origin)->copies, node);
    free(node->remote);
}

const struct origin_kind running_apps = {
    .load = load,
    .start = start,
    .stop = stop,
    .free = free_running,
    .catch_up = catch_up,
    .describe_apps = describe_apps,
    .is_unfetched = is_unfetched,
    .find_range = find_range,
    .fetch = fetch,
    .visit_app = visit_app,
    .open = open_copy,
    .died = died,
};
