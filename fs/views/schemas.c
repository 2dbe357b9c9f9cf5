#include "fs/views/schemas.h"

#include "base/error.h"
#include "fs/session/charge.h"
#include "spark/rows/row_kind.h"

#include <bsd/sys/queue.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/xattr.h>

/* People set these one at a time, so a list will do. */
enum {
    MOST_PER_USER = 1024
};

struct schema {
    LIST_ENTRY(schema) link;
    struct schema_place place;
    struct charge charge;
    char text[];
};

struct schemas {
    struct bfs_store *store;
    pthread_mutex_t lock; /* comes before the store's locks */
    LIST_HEAD(, schema) all;
};

struct schemas *schemas_new(struct bfs_store *store)
{
    struct schemas *schemas = malloc(sizeof *schemas);
    if (schemas)
        *schemas = (struct schemas){store, .lock = PTHREAD_MUTEX_INITIALIZER};
    return schemas;
}

static void drop(struct schema *schema)
{
    LIST_REMOVE(schema, link);
    charge_set(&schema->charge, 0);
    free(schema);
}

void schemas_free(struct schemas *schemas)
{
    for (struct schema *schema = schemas ? LIST_FIRST(&schemas->all) : NULL, *next; schema;
         schema = next) {
        next = LIST_NEXT(schema, link);
        drop(schema);
    }
    free(schemas);
}

static bool is_same_place(const struct schema_place *a, const struct schema_place *b)
{
    return a->shuffle == b->shuffle && a->block_dir == b->block_dir && a->app.uid == b->app.uid &&
           strcmp(a->app.name, b->app.name) == 0;
}

static struct schema *find_locked(const struct schemas *schemas, const struct schema_place *place)
{
    struct schema *schema;
    LIST_FOREACH(schema, &schemas->all, link)
        if (is_same_place(&schema->place, place))
            break;
    return schema;
}

static bool has_shuffle(const struct schemas *schemas, const struct schema_place *place)
{
    struct vfs_group shuffle = {VFS_BY_SHUFFLE, (uint32_t)place->shuffle};
    if (place->app.name[0]) {
        struct vfs_app_map map = {.shuffle = shuffle.number};
        int error = vfs_next_app_map(schemas->store, &place->app, NULL, &map);
        return error == -ENOMEM || (error == 0 && map.shuffle == shuffle.number);
    }
    struct vfs_listed first = {.cursor = 0};
    return vfs_next_block(schemas->store, place->block_dir, &shuffle, NULL, &first) == 0;
}

/* Drops the user's schemas whose shuffles are gone, and counts the rest. */
static size_t sweep_locked(struct schemas *schemas, uid_t user)
{
    size_t count = 0;
    for (struct schema *schema = LIST_FIRST(&schemas->all), *next; schema; schema = next) {
        next = LIST_NEXT(schema, link);
        if (schema->charge.user != user)
            continue;
        if (has_shuffle(schemas, &schema->place))
            count++;
        else
            drop(schema);
    }
    return count;
}

static int add_locked(struct schemas *schemas, const struct schema_place *place, struct bytes text,
                      uid_t user)
{
    size_t size = sizeof(struct schema) + text.size + 1;
    struct schema *schema = calloc(1, size);
    if (!schema)
        return -ENOMEM;
    schema->place = *place;
    schema->charge.user = user;
    memcpy(schema->text, text.start, text.size);
    int error = charge_set(&schema->charge, size);
    if (error)
        free(schema);
    else
        LIST_INSERT_HEAD(&schemas->all, schema, link);
    return error;
}

static int check(const struct schema_place *place, struct bytes text)
{
    struct row_format format = {.schema = NULL};
    struct error_catch refusal = {.visit = NULL};
    error_catch(&refusal);
    int error = row_format_parse(&format, text);
    error_release(&refusal);
    arena_free(&format.arena);
    return error ? error_explain(error, "cannot set the schema of shuffle %d: %s", place->shuffle,
                                 refusal.first.cause)
                 : 0;
}

int schemas_set(struct schemas *schemas, const struct schema_place *place, struct bytes text,
                uid_t user, int flags)
{
    int error = text.start ? check(place, text) : 0;
    if (error)
        return error;
    pthread_mutex_lock(&schemas->lock);
    size_t count = sweep_locked(schemas, user);
    struct schema *old = find_locked(schemas, place);
    if (old && flags & XATTR_CREATE)
        error = -EEXIST;
    else if (!old && (flags & XATTR_REPLACE || !text.start))
        error = -ENODATA;
    else if (!old && count >= MOST_PER_USER)
        error = error_explain(-ENOSPC, "user %u has set the %d schemas that are the limit", user,
                              MOST_PER_USER);
    else if (text.start)
        error = add_locked(schemas, place, text, user);
    if (old && !error)
        drop(old);
    pthread_mutex_unlock(&schemas->lock);
    return error;
}

int schemas_get(struct schemas *schemas, const struct schema_place *place, char **text)
{
    pthread_mutex_lock(&schemas->lock);
    const struct schema *schema = find_locked(schemas, place);
    *text = schema ? strdup(schema->text) : NULL;
    pthread_mutex_unlock(&schemas->lock);
    return schema && !*text ? -ENOMEM : 0;
}
