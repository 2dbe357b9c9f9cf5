/*
 * _metadata names its files by the URIs that the job saw. It is untrusted and may have been copied,
 * so only the end of a URI is used, below the snapshot's folder or one above it. Whatever it says,
 * we thus stay in the bucket that the user named. The places are those that handle.c tries on a
 * disk, but here each question to the store is slow, so all files are looked for together.
 */
#include "state/flink/remote_files.h"

#include "base/error.h"
#include "base/text.h"

#include <errno.h>
#include <jansson.h>
#include <sys/param.h>

enum {
    MAX_DEPTH = 32, /* of the folders in a URI that are tried as the start of its end */
    FIRST_SAMPLE = 2,
    SAMPLE_GROWTH = 8
};

struct file_search {
    struct flink_snapshot *snapshot;
    size_t root;         /* the length of scheme://BUCKET in the snapshot's folder */
    struct builder lost; /* a pointer to each handle whose file is not found yet */
};

/* The first `kept` bytes of the snapshot's folder stand for a URI's first `dropped` folders. */
struct move {
    size_t kept;
    size_t dropped;
};

static struct stream_handle **lost_handles(const struct file_search *search, size_t *count)
{
    *count = search->lost.size / sizeof(struct stream_handle *);
    return (struct stream_handle **)(void *)search->lost.start;
}

static const char *uri_of(const struct stream_handle *handle)
{
    return (const char *)handle->location.text.start;
}

/* The length of the folder above the one of this length, or zero above the bucket. */
static size_t above(const struct file_search *search, size_t length)
{
    const char *folder = search->snapshot->folder;
    return length > search->root ? (size_t)((char *)memrchr(folder, '/', length) - folder) : 0;
}

static struct path below(const struct file_search *search, size_t kept, const char *end)
{
    return path_of("%.*s%s", (int)kept, search->snapshot->folder, end);
}

static bool settle(struct file_search *search, struct stream_handle *handle, const char *url)
{
    struct io_status file;
    if (!handle->url && io_stat(url, &file) == 0)
        handle->url = arena_copy(&search->snapshot->arena, url, strlen(url));
    return handle->url != NULL;
}

/* ---- In the snapshot's folder, and in its job's ---- */

static bool find_near(struct file_search *search, struct stream_handle *handle)
{
    const char *folder = search->snapshot->folder;
    const char *uri = uri_of(handle);
    if (handle->kind == HANDLE_RELATIVE)
        return settle(search, handle, path_of("%s/%s", folder, uri).text);
    const char *name = strrchr(uri, '/');
    if (name && settle(search, handle, path_of("%s%s", folder, name).text))
        return true;
    const char *tail = handle_uri_tail(uri);
    size_t job = above(search, strlen(folder));
    if (!tail || job == 0 || starts_with(tail, "/" CHECKPOINT_PREFIX))
        return false;
    struct path url = below(search, job, tail);
    io_survey(path_of("%.*s", (int)(strchr(url.text + job + 1, '/') - url.text), url.text).text);
    return settle(search, handle, url.text);
}

/* Flink writes neither of these, which could lead out of the bucket or add to a list of names. */
static bool is_harmless(const struct stream_handle *handle)
{
    const char *uri = uri_of(handle);
    return handle->location.text.size < PATH_MAX && !strpbrk(uri, "\r\n") &&
           !strstr(path_of("/%s/", uri).text, "/../");
}

static void look_near(struct stream_handle *handle, void *context)
{
    struct file_search *search = context;
    if (handle->kind > HANDLE_INLINE && !handle->url && is_harmless(handle) &&
        !find_near(search, handle))
        put_bytes(&search->lost, (void *)&handle, sizeof(struct stream_handle *));
}

static void look_near_for_all(struct file_search *search)
{
    struct metadata *metadata = &search->snapshot->metadata;
    search->lost.size = 0;
    io_survey(search->snapshot->folder);
    for (size_t i = 0; i < metadata->operator_count; i++)
        handles_visit(&metadata->operators[i], look_near, search);
}

/* ---- Further off: in an earlier job's folder, or in folders with entropy ---- */

/* The URI's path, with its first slash. NULL if it has none. */
static const char *path_in(const char *uri)
{
    const char *slash = strchr(uri, '/');
    return slash && slash > uri && starts_with(slash - 1, "://") ? strchr(slash + 2, '/') : slash;
}

static bool moved_url(const struct file_search *search, const struct stream_handle *handle,
                      struct move move, struct path *url)
{
    const char *end =
        handle->url || handle->kind != HANDLE_ABSOLUTE ? NULL : path_in(uri_of(handle));
    for (size_t i = 0; end && i < move.dropped; i++)
        end = strchr(end + 1, '/');
    if (!end || (move.dropped > 0 && !strchr(end + 1, '/')))
        return false;
    *url = below(search, move.kept, end);
    return true;
}

/* Tries some moves on some handles in one round. Returns whether one was right, and then which. */
static bool try_moves(struct file_search *search, struct stream_handle **handles, size_t count,
                      struct bytes moves, struct move *right)
{
    const struct move *first = (const void *)moves.start;
    const struct move *end = first + (moves.size / sizeof *first);
    struct builder urls = {.start = NULL};
    struct path url;
    bool has_found = false;
    for (size_t i = 0; i < count; i++)
        for (const struct move *move = first; move < end; move++)
            if (moved_url(search, handles[i], *move, &url))
                io_want(&urls, url.text);
    int error = io_probe(&urls);
    builder_free(&urls);
    for (size_t i = 0; i < count && !error; i++)
        for (const struct move *move = first; move < end; move++)
            if (moved_url(search, handles[i], *move, &url) &&
                settle(search, handles[i], url.text)) {
                has_found = true;
                *right = *move;
            }
    return has_found;
}

static void try_move(struct file_search *search, struct stream_handle **handles, size_t count,
                     struct move move)
{
    try_moves(search, handles, count, (struct bytes){(void *)&move, sizeof move},
              &(struct move){0});
}

static bool names_own_bucket(const struct file_search *search, const struct stream_handle *handle)
{
    const char *folder = search->snapshot->folder;
    const char *bucket = strstr(folder, "://");
    const char *named = strstr(uri_of(handle), "://");
    size_t length = (size_t)(folder + search->root - bucket);
    return named && strncmp(named, bucket, length) == 0 && named[length] == '/';
}

static void list_moves(const struct file_search *search, struct builder *moves)
{
    for (size_t kept = strlen(search->snapshot->folder); (kept = above(search, kept)) > 0;)
        for (size_t dropped = 0; dropped < MAX_DEPTH; dropped++)
            put_bytes(moves, &(struct move){kept, dropped}, sizeof(struct move));
}

/*
 * Most snapshots lie where they were written, and rights often end at the job's folders, so the
 * places that are named come before any guess. The files of a copy have mostly moved alike, so all
 * moves are tried on a few files, and the one that is right on the rest.
 */
static void look_further(struct file_search *search)
{
    size_t count;
    struct stream_handle **lost = lost_handles(search, &count);
    struct builder moves = {.start = NULL};
    bool is_in_place = false;
    for (size_t i = 0; i < count; i++)
        is_in_place |= names_own_bucket(search, lost[i]);
    if (is_in_place)
        try_move(search, lost, count, (struct move){.kept = search->root});
    list_moves(search, &moves);
    for (size_t done = 0, sample = FIRST_SAMPLE; done < count; sample *= SAMPLE_GROWTH) {
        struct move right;
        sample = MIN(sample, count - done);
        if (try_moves(search, lost + done, sample, built(&moves), &right))
            try_move(search, lost, count, right);
        done += sample;
    }
    search->lost.has_failed |= moves.has_failed;
    builder_free(&moves);
}

/* ---- In other buckets ---- */

/* The length of a URI's scheme://BUCKET, or zero if it is a path on a disk. */
static size_t origin_length(const char *uri)
{
    const char *path = path_in(uri);
    return path && !starts_with(uri, "file:") && starts_with(uri + strcspn(uri, ":/"), "://")
               ? (size_t)(path - uri)
               : 0;
}

static void note_origin(struct stream_handle *handle, void *origins)
{
    if (handle->url)
        json_object_setn_nocheck(origins, uri_of(handle), origin_length(uri_of(handle)),
                                 json_true());
}

/*
 * A healthy job that was restored from another bucket goes on using files there. So such a file is
 * only known to be missing if others of its bucket have been copied to this one.
 */
static void mark_those_elsewhere(const struct file_search *search)
{
    struct metadata *metadata = &search->snapshot->metadata;
    json_auto_t *copied = json_object();
    size_t count;
    struct stream_handle **lost = lost_handles(search, &count);
    for (size_t i = 0; i < metadata->operator_count; i++)
        handles_visit(&metadata->operators[i], note_origin, copied);
    for (size_t i = 0; i < count; i++) {
        size_t length = origin_length(uri_of(lost[i]));
        lost[i]->may_be_elsewhere = length > 0 && !names_own_bucket(search, lost[i]) &&
                                    !json_object_getn(copied, uri_of(lost[i]), length);
    }
}

/* ---- All of them ---- */

static bool has_lost_any(const struct file_search *search)
{
    size_t count;
    struct stream_handle **lost = lost_handles(search, &count);
    while (count > 0 && lost[count - 1]->url)
        count--;
    return count > 0;
}

/* A listing takes a while, in which a running job may have finished or removed this checkpoint. */
static int list_again(struct file_search *search)
{
    const char *folder = search->snapshot->folder;
    size_t job = above(search, strlen(folder));
    io_forget(folder);
    if (job > 0) {
        io_forget(below(search, job, "/shared").text);
        io_forget(below(search, job, "/taskowned").text);
    }
    look_near_for_all(search);
    mark_those_elsewhere(search);
    return io_exists(search->snapshot->path) ? 0 : handle_report_removed(folder);
}

int remote_files_find(struct flink_snapshot *snapshot)
{
    const char *bucket = strstr(snapshot->folder, "://") + strlen("://");
    struct file_search search = {snapshot, (size_t)(strchrnul(bucket, '/') - snapshot->folder),
                                 .lost.start = NULL};
    look_near_for_all(&search);
    if (has_lost_any(&search))
        look_further(&search);
    int error = has_lost_any(&search) && io_failure(NULL) == 0 ? list_again(&search) : 0;
    int failure = search.lost.has_failed || snapshot->arena.has_failed ? -ENOMEM
                  : has_lost_any(&search)                              ? io_failure(NULL)
                                                                       : 0;
    builder_free(&search.lost);
    return !error && failure ? error_with_errno(failure, "cannot read %s", snapshot->folder)
                             : error;
}
