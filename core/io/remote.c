/*
 * The files of remote stores: rclone lists them into the catalog, and copies those that are read.
 *
 * The lock guards the catalog, the copies and the failures. It is let go while rclone runs, so two
 * threads may ask for the same thing, and the first answer stands. Functions above the calls of
 * io.h are called with it held, except for io_failure().
 */
#include "base/text.h"
#include "io/copies.h"
#include "io/scratch.h"
#include "io/storage.h"

#include <argz.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    MAX_TRIES = 4 /* to fetch a file that keeps changing */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* ---- Failures ---- */

static struct error last_failure;
static struct path failed_root; /* empty once the failure is forgotten */

static int note_failure(const struct url *url, const struct error *why)
{
    last_failure = *why;
    failed_root = url_root(url);
    error_set_remote_cause(why->cause);
    return IO_STORE_FAILED;
}

static bool has_failed(const struct url *url)
{
    return strcmp(failed_root.text, url_root(url).text) == 0;
}

int io_failure(struct error *why)
{
    pthread_mutex_lock(&lock);
    int error = failed_root.text[0] ? IO_STORE_FAILED : 0;
    if (error && why)
        *why = last_failure;
    pthread_mutex_unlock(&lock);
    return error;
}

/* ---- Listing ---- */

/* `keys` are for LIST_FILES. */
static int list_keys(const struct url *url, enum list_mode mode, struct bytes keys)
{
    struct error why;
    FILE *listing;
    if (has_failed(url))
        return IO_STORE_FAILED;
    pthread_mutex_unlock(&lock);
    int error = mode == LIST_FILES ? rclone_list_files(url, keys, &listing, &why)
                                   : rclone_list(url, mode, &listing, &why);
    pthread_mutex_lock(&lock);
    if (!error) {
        error = catalog_add_listing(url, mode, listing);
        fclose(listing);
        if (error)
            error =
                store_failure(&why, "cannot take in rclone's listing: %s", strerrordesc_np(-error));
    }
    return error == IO_STORE_FAILED ? note_failure(url, &why) : error;
}

static int list_once(const struct url *url, enum list_mode mode)
{
    return list_keys(url, mode, bytes_of(""));
}

/*
 * Only the path itself is listed, never the folder above, which may be vast or forbidden. If
 * nothing lies below it, it may still be a file. HDFS lists a file as if it lay in a folder of its
 * name, so there that question comes first.
 */
static int learn(const struct url *url, enum list_mode mode)
{
    bool is_new = catalog_look_up(url).presence == PRESENCE_UNKNOWN && *url_key(url);
    int error = is_new && url->kind == STORE_HDFS ? list_once(url, LIST_ITSELF) : 0;
    if (!error && catalog_look_up(url).presence != PRESENCE_FILE)
        error = list_once(url, mode);
    /* A walk of HDFS fails if the job removes a folder meanwhile. Each is then listed on demand. */
    if (error == -ENOENT && mode == LIST_TREE)
        error = list_once(url, LIST_FOLDER);
    if (!error && catalog_look_up(url).presence == PRESENCE_UNKNOWN)
        error = url->kind == STORE_HDFS
                    ? catalog_set(url, (struct facts){PRESENCE_FOLDER, .is_listed = true})
                    : list_once(url, LIST_ITSELF);
    if (error == -ENOENT || (!error && catalog_look_up(url).presence == PRESENCE_UNKNOWN)) {
        if (catalog_look_up(url).presence == PRESENCE_FOLDER)
            catalog_forget(url);
        error = catalog_set(url, (struct facts){PRESENCE_MISSING, .is_listed = true});
    }
    copies_remove_stale(url);
    return error;
}

static int look_up(const struct url *url, struct facts *facts)
{
    int error = catalog_look_up(url).presence == PRESENCE_UNKNOWN ? learn(url, LIST_FOLDER) : 0;
    *facts = catalog_look_up(url);
    if (error || facts->presence == PRESENCE_MISSING)
        return error ? error : -ENOENT;
    return facts->presence == PRESENCE_BELOW_FILE ? -ENOTDIR : 0;
}

static int list_names(const struct url *url, struct builder *names)
{
    struct facts facts;
    int error = look_up(url, &facts);
    if (!error && facts.presence == PRESENCE_FOLDER && !facts.is_listed)
        error = learn(url, LIST_FOLDER);
    if (!error)
        catalog_names(url, names);
    return !error && facts.presence == PRESENCE_FILE ? -ENOTDIR : error;
}

/* ---- Fetching ---- */

/* One start of rclone, for files of one root. */
struct round {
    const struct url *root;
    struct builder keys; /* one on each line */
    bool is_hasty;
    bool is_sure; /* rclone had no trouble, so what has not come does not exist */
    char folder[PATH_MAX];
    struct error why;
};

static bool is_wanted(const struct url *url)
{
    enum presence presence = catalog_look_up(url).presence;
    return presence == PRESENCE_UNKNOWN || (presence == PRESENCE_FILE && !copies_find(url, NULL));
}

/* Takes in one file of a round, or leaves it wanted. */
static int take_in(const struct round *round, const struct url *url)
{
    struct path fetched = path_of("%s/%s", round->folder, url_key(url));
    struct facts facts = catalog_look_up(url);
    bool is_sure = round->is_sure && !round->is_hasty;
    struct stat file;
    int error = lstat(fetched.text, &file) < 0 ? -errno : 0;
    if (error == -ENOENT || error == -ENOTDIR || (!error && !S_ISREG(file.st_mode)))
        return is_sure ? catalog_set(url, (struct facts){.presence = PRESENCE_MISSING}) : 0;
    if (error)
        return error;
    bool is_listed = facts.presence == PRESENCE_FILE;
    if (!is_listed || facts.size != (uint64_t)file.st_size) {
        if (!is_sure)
            return 0;
        error =
            catalog_set(url, (struct facts){PRESENCE_FILE, .size = (uint64_t)file.st_size,
                                            .modified = is_listed ? facts.modified : file.st_mtim});
    }
    return error ? error : copies_add(url, fetched.text);
}

static int take_all_in(struct round *round)
{
    struct path root = url_root(round->root);
    char *rest = (char *)builder_string(&round->keys);
    int error = 0;
    for (const char *key; !error && *(key = strsep(&rest, "\n"));) {
        struct url url;
        if (!url_parse(path_of("%s/%s", root.text, key).text, &url) && is_wanted(&url))
            error = take_in(round, &url);
    }
    return error ? store_failure(&round->why, "cannot keep a copy in $TMPDIR: %s",
                                 strerrordesc_np(-error))
                 : 0;
}

static int run_round(struct round *round)
{
    struct error_catch caught = {.visit = NULL};
    builder_string(&round->keys);
    if (round->keys.has_failed)
        return store_failure(&round->why, "there is no memory for the names of the files");
    pthread_mutex_unlock(&lock);
    error_catch(&caught);
    int error = scratch_make(round->folder);
    error_release(&caught);
    error = error ? store_failure(&round->why, "%s", caught.first.cause)
                  : rclone_copy(round->root, built(&round->keys), round->folder, round->is_hasty,
                                &round->why);
    pthread_mutex_lock(&lock);
    round->is_sure = !error;
    if (!error || error == -EAGAIN)
        error = take_all_in(round);
    scratch_discard(round->folder);
    return error;
}

static const char *next_path(struct bytes paths, const char *path)
{
    return argz_next((const char *)paths.start, paths.size, path);
}

static bool parse_under(const struct url *root, const char *path, struct url *url)
{
    return !url_parse(path, url) && *url_key(url) &&
           path_contains(url_root(root).text, url->path.text);
}

static void put_key(struct builder *keys, const struct url *url)
{
    put_string(keys, url_key(url));
    put_byte(keys, '\n');
}

static bool is_unknown(const struct url *url)
{
    return catalog_look_up(url).presence == PRESENCE_UNKNOWN;
}

/* Looks up those of `paths` that have the root of `any`. */
static int probe_in(const struct url *any, struct bytes paths)
{
    struct builder keys = {.start = NULL};
    struct url root;
    struct url url;
    url_parse(url_root(any).text, &root);
    for (const char *path = NULL; (path = next_path(paths, path));)
        if (parse_under(&root, path, &url) && is_unknown(&url))
            put_key(&keys, &url);
    int error = keys.has_failed ? -ENOMEM : list_keys(&root, LIST_FILES, built(&keys));
    /* Another thread may have forgotten more meanwhile, so only what was asked for is missing. */
    char *rest = (char *)builder_string(&keys);
    error = !error && keys.has_failed ? -ENOMEM : error;
    for (const char *key; !error && *(key = strsep(&rest, "\n"));)
        if (!url_parse(path_of("%s/%s", root.path.text, key).text, &url) && is_unknown(&url))
            error = catalog_set(&url, (struct facts){.presence = PRESENCE_MISSING});
    builder_free(&keys);
    return error;
}

/* Only listed files can be fetched in haste, since only their sizes are known. */
static void plan_round(struct round *round, struct bytes paths, bool is_first)
{
    round->keys.size = 0;
    round->is_hasty = is_first;
    for (const char *path = NULL; (path = next_path(paths, path));) {
        struct url url;
        if (!parse_under(round->root, path, &url) || !is_wanted(&url))
            continue;
        round->is_hasty &= catalog_look_up(&url).presence == PRESENCE_FILE;
        put_key(&round->keys, &url);
    }
}

/* Fetches those of `paths` that have the root of `root`. */
static int fetch_from(const struct url *root, struct bytes paths)
{
    struct round round = {.root = root};
    int error = 0;
    store_failure(&round.why, "a file changed each time that it was fetched");
    for (int try = 0; !error; try++) {
        plan_round(&round, paths, try == 0);
        if (round.keys.size == 0 && !round.keys.has_failed)
            break;
        if (has_failed(root))
            round.why = last_failure;
        error = try == MAX_TRIES || has_failed(root) ? IO_STORE_FAILED : run_round(&round);
    }
    builder_free(&round.keys);
    return error == IO_STORE_FAILED ? note_failure(root, &round.why) : error;
}

static int copy_of_file(const struct url *url, struct path *local, struct facts *facts)
{
    int error = look_up(url, facts);
    if (!error && facts->presence == PRESENCE_FOLDER)
        return -EISDIR;
    if (!error)
        error = fetch_from(
            url, (struct bytes){(const uint8_t *)url->path.text, strlen(url->path.text) + 1});
    *facts = catalog_look_up(url);
    return error || copies_find(url, local) ? error : -ENOENT;
}

/* A new scratch folder with the files that lie directly in a remote one. */
static int copy_of_folder(const struct url *url, struct path *local)
{
    struct builder names = {.start = NULL};
    struct builder paths = {.start = NULL};
    int error = list_names(url, &names);
    for (const char *name = NULL; (name = next_path(built(&names), name));)
        io_want(&paths, path_of("%s/%s", url->path.text, name).text);
    if (!error)
        error = names.has_failed || paths.has_failed ? -ENOMEM : fetch_from(url, built(&paths));
    error = error ? error : scratch_make(local->text);
    for (const char *path = NULL; !error && (path = next_path(built(&paths), path));) {
        struct url file;
        struct path copy;
        if (!url_parse(path, &file) && copies_find(&file, &copy) &&
            link(copy.text, path_of("%s/%s", local->text, basename(path)).text) < 0)
            error = scratch_failure(-errno);
    }
    builder_free(&names);
    builder_free(&paths);
    return error;
}

/* ---- The calls of io.h ---- */

/* Takes the lock, unless it fails. Text that is no URL names no file. */
static int enter(const char *path, struct url *url)
{
    if (url_parse(path, url))
        return -ENOENT;
    pthread_mutex_lock(&lock);
    return 0;
}

static int leave(int result)
{
    pthread_mutex_unlock(&lock);
    return result;
}

static struct io_status status_of(const struct url *url, struct facts facts)
{
    uint64_t name = XXH3_64bits(url->path.text, strlen(url->path.text));
    return (struct io_status){
        .is_folder = facts.presence == PRESENCE_FOLDER,
        .is_file = facts.presence == PRESENCE_FILE,
        .size = facts.size,
        .modified = facts.modified,
        .changed = facts.modified,
        .identity = {name, facts.presence == PRESENCE_FILE
                               ? facts.size << 32 ^ (uint64_t)facts.modified.tv_sec
                               : 0}};
}

static bool locate(const char *text, struct path *path)
{
    struct url url;
    if (url_parse(text, &url))
        return false;
    *path = url.path;
    return true;
}

static int get_status(const char *path, struct io_status *status)
{
    struct url url;
    struct facts facts;
    if (enter(path, &url))
        return -ENOENT;
    int error = look_up(&url, &facts);
    if (!error)
        *status = status_of(&url, facts);
    return leave(error);
}

/* Hadoop takes a URL's characters as they are, but a browser shows a space as %20. */
static int resolve(const char *path, char resolved[PATH_MAX])
{
    struct io_status status;
    struct path found = path_of("%s", path);
    int error = get_status(path, &status);
    if (error == -ENOENT) {
        url_unescape(found.text);
        error = get_status(found.text, &status);
    }
    if (!error && locate(found.text, &found))
        memcpy(resolved, found.text, strlen(found.text) + 1);
    return error;
}

static int list(const char *folder, struct builder *names)
{
    struct url url;
    return enter(folder, &url) ? -ENOENT : leave(list_names(&url, names));
}

static int open_file(const char *path, struct bfs_buffer **file)
{
    struct url url;
    struct path local;
    struct facts facts;
    if (enter(path, &url))
        return -ENOENT;
    int error = copy_of_file(&url, &local, &facts);
    return leave(error ? error : local_disk.open(local.text, file));
}

static int map(const char *path, struct bytes *bytes, struct io_status *status)
{
    struct url url;
    struct path local;
    struct facts facts;
    if (enter(path, &url))
        return -ENOENT;
    int error = copy_of_file(&url, &local, &facts);
    error = error ? error : local_disk.map(local.text, bytes, status);
    if (!error)
        *status = status_of(&url, facts);
    return leave(error);
}

static int fetch(const char *path, struct path *local)
{
    struct url url;
    struct facts facts;
    if (enter(path, &url))
        return -ENOENT;
    int error = copy_of_file(&url, local, &facts);
    return leave(error == -EISDIR ? copy_of_folder(&url, local) : error);
}

const struct storage remote_stores = {locate, resolve, get_status, list, open_file, map, fetch};

int io_survey(const char *folder)
{
    struct url url;
    if (enter(folder, &url))
        return 0;
    struct facts facts = catalog_look_up(&url);
    bool is_needed = facts.presence == PRESENCE_UNKNOWN ||
                     (facts.presence == PRESENCE_FOLDER && !facts.is_surveyed);
    return leave(is_needed ? learn(&url, LIST_TREE) : 0);
}

/* The first path that is due in each root starts a round for all of that root. */
static int run_by_root(const struct builder *paths, bool (*is_due)(const struct url *url),
                       int (*run)(const struct url *root, struct bytes paths))
{
    int error = paths->has_failed ? -ENOMEM : 0;
    for (const char *path = NULL; !error && (path = next_path(built(paths), path));) {
        struct url url;
        if (!enter(path, &url))
            error = leave(*url_key(&url) && is_due(&url) ? run(&url, built(paths)) : 0);
    }
    return error;
}

int io_prefetch(const struct builder *paths)
{
    return run_by_root(paths, is_wanted, fetch_from);
}

int io_probe(const struct builder *paths)
{
    return run_by_root(paths, is_unknown, probe_in);
}

void io_forget(const char *path)
{
    struct url url;
    if (enter(path, &url))
        return;
    catalog_forget(&url);
    failed_root.text[0] = '\0';
    leave(0);
}

void io_trim(uint64_t bytes)
{
    pthread_mutex_lock(&lock);
    copies_trim(bytes);
    pthread_mutex_unlock(&lock);
}
