#include "fs/views/column_names.h"

#include "base/error.h"
#include "base/log.h"
#include "base/monotonic.h"
#include "base/text.h"
#include "fs/session/charge.h"
#include "fs/views/decoded_file.h"
#include "fs/views/log_choice.h"
#include "spark/events/facts.h"
#include "spark/formats/range.h"

#include <bsd/string.h>
#include <bsd/sys/queue.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>
#include <xxhash.h>

enum {
    MOST_KEPT = 256,
    BYTES_PER_COLUMN = 512, /* its name and its type, at a guess */

    /* A running job's log changes all the time. Rereading it takes at most a third of the time. */
    REST_PER_READ = 2,
    /* To answer takes the driver's time, and nothing tells whether it has news. */
    REST_PER_QUESTION = 20,
    LEAST_REST_MS = 1000,
};

/* It is compared as bytes, and has no padding. */
struct subject {
    uint64_t user;
    vfs_ino block_dir;
    int64_t number;
    int64_t modified_ms; /* zero unless the manager may have blocks of several applications */
    char app[BFS_NAME_MAX + 1];
};

struct answer {
    struct named_columns columns; /* a count of zero until something has told */
    struct subject subject;
    _Atomic size_t references;
    TAILQ_ENTRY(answer) link;

    pthread_mutex_t lock; /* held while it is sought, so that others wait for the result */
    uint64_t log_version; /* that did not tell */
    int64_t log_rests_until_ms, ui_rests_until_ms;
    struct arena arena;
    struct charge charge;
};

struct column_names {
    struct bfs_store *store;
    const char *location;
    pthread_mutex_t lock;
    TAILQ_HEAD(answers, answer) kept; /* the last used comes first */
    size_t count;
};

struct column_names *column_names_new(struct bfs_store *store, const char *location)
{
    struct column_names *names = malloc(sizeof *names);
    if (names) {
        *names = (struct column_names){store, location, .lock = PTHREAD_MUTEX_INITIALIZER};
        TAILQ_INIT(&names->kept);
    }
    return names;
}

void named_columns_release(struct named_columns *columns)
{
    struct answer *answer = (struct answer *)columns;
    if (!answer || --answer->references > 0)
        return;
    arena_free(&answer->arena);
    charge_set(&answer->charge, 0);
    free(answer);
}

void column_names_free(struct column_names *names)
{
    for (struct answer *answer = names ? TAILQ_FIRST(&names->kept) : NULL, *next; answer;
         answer = next) {
        next = TAILQ_NEXT(answer, link);
        named_columns_release(&answer->columns);
    }
    free(names);
}

static struct answer *new_answer_locked(struct column_names *names, const struct subject *subject)
{
    struct answer *answer = malloc(sizeof *answer);
    if (!answer)
        return NULL;
    *answer = (struct answer){.subject = *subject,
                              .references = 1,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .charge.user = (uid_t)subject->user};
    if (names->count < MOST_KEPT) {
        names->count++;
    } else {
        struct answer *oldest = TAILQ_LAST(&names->kept, answers);
        TAILQ_REMOVE(&names->kept, oldest, link);
        named_columns_release(&oldest->columns);
    }
    return answer;
}

/* NULL without memory. */
static struct answer *hold_answer(struct column_names *names, const struct subject *subject)
{
    pthread_mutex_lock(&names->lock);
    struct answer *answer;
    TAILQ_FOREACH(answer, &names->kept, link)
        if (memcmp(&answer->subject, subject, sizeof *subject) == 0)
            break;
    if (answer)
        TAILQ_REMOVE(&names->kept, answer, link);
    else
        answer = new_answer_locked(names, subject);
    if (answer) {
        TAILQ_INSERT_HEAD(&names->kept, answer, link);
        answer->references++;
    }
    pthread_mutex_unlock(&names->lock);
    return answer;
}

static uint64_t digest_of(struct known_columns known)
{
    uint64_t digest = known.count;
    for (const struct known_column *column = known.all; column < known.all + known.count;
         column++) {
        const char *name = column->name ? column->name : "";
        digest = XXH3_64bits_withSeed(name, strlen(name), digest + (column->type != NULL));
    }
    return digest;
}

static int find_answer(struct answer *answer, const char *location, const struct block_clues *clues)
{
    struct known_columns known = {.count = 0};
    int error = facts_find_columns(location, clues, &answer->arena, &known);
    if (!error)
        error = charge_set(&answer->charge, known.count * BYTES_PER_COLUMN);
    if (error)
        arena_free(&answer->arena);
    else
        answer->columns = (struct named_columns){known, digest_of(known)};
    return error;
}

/* Whatever is wrong with the log, the rows still show, as they would without it. */
static int ask_log_locked(struct answer *answer, const char *location,
                          const struct block_clues *clues, const struct viewed_block *block)
{
    int64_t start_ms = monotonic_ms();
    if (!location || answer->columns.known.count > 0 || start_ms < answer->log_rests_until_ms)
        return 0;
    struct error_catch silence = {.visit = NULL};
    error_catch(&silence);
    struct log_choice log;
    int error = log_choose(location, clues->app, block->at.caller, &log);
    bool is_news = log.version != answer->log_version;
    if (!error && is_news)
        error = find_answer(answer, log.path.text, clues);
    error_release(&silence);
    if (error == -ENOMEM || error == -EINTR)
        return error;
    if (error && error != -ENODATA && is_news)
        log_line(BFS_LOG_WARNING, "event_log= names no columns: %s", silence.first.cause);
    int64_t end_ms = monotonic_ms();
    answer->log_version = log.version;
    answer->log_rests_until_ms = end_ms + (end_ms - start_ms) * REST_PER_READ;
    return 0;
}

struct question {
    struct answer *answer;
    struct block_clues clues;
};

static int ask_ui_locked(struct live_app *app, void *context)
{
    struct question *question = context;
    int64_t start_ms = monotonic_ms();
    question->clues.live = app;
    struct error_catch silence = {.visit = NULL};
    error_catch(&silence);
    int error = find_answer(question->answer, NULL, &question->clues);
    error_release(&silence);
    int64_t end_ms = monotonic_ms();
    question->answer->ui_rests_until_ms =
        end_ms + MAX((end_ms - start_ms) * REST_PER_QUESTION, LEAST_REST_MS);
    return error == -ENOMEM ? error : 0;
}

struct app_search {
    const char *manager;
    char *app;
};

static int note_app(const struct vfs_block_dir *block_dir, void *context)
{
    const struct app_search *search = context;
    if (!block_dir->app || strcmp(block_dir->manager, search->manager) != 0)
        return 0;
    strlcpy(search->app, block_dir->app, BFS_NAME_MAX + 1);
    return 1;
}

/* A range lies in its map's data file. The name may be in `address`. */
static struct vfs_name stored_name(struct vfs_name at, const struct bfs_block_id *id,
                                   struct range_address *address)
{
    if (id->kind == BFS_KIND_SHUFFLE || id->kind == BFS_KIND_SHUFFLE_BATCH)
        at.name = range_address_of(id, NULL, address) == 0 ? address->data_name : "";
    return at;
}

static uint64_t map_bytes_of(struct bfs_store *store, struct vfs_name stored,
                             const struct bfs_block_id *id)
{
    if (id->kind != BFS_KIND_SHUFFLE && id->kind != BFS_KIND_SHUFFLE_BATCH &&
        id->kind != BFS_KIND_SHUFFLE_DATA)
        return UINT64_MAX;
    struct vfs_range data;
    struct stat stat;
    bool is_exact = vfs_find_whole(store, stored, &data, &stat) == 0 && !data.is_unfetched;
    return is_exact ? data.size : UINT64_MAX;
}

static int64_t number_of(const struct bfs_block_id *id)
{
    if (id->kind == BFS_KIND_RDD)
        return id->rdd.id;
    return id->kind == BFS_KIND_BROADCAST ? id->number : id->shuffle.id;
}

static int64_t modified_ms_of(const struct viewed_block *block)
{
    struct timespec modified = block->decoded->stat.st_mtim;
    return modified.tv_sec * 1000 + modified.tv_nsec / 1000000;
}

static struct subject subject_of(struct bfs_store *store, const struct viewed_block *block)
{
    struct subject subject = {block->at.caller->uid, block->at.parent,
                              .number = number_of(decoded_file_id(block->decoded))};
    if (block->app)
        strlcpy(subject.app, block->app, sizeof subject.app);
    else
        vfs_visit_block_dirs(store, block->at.caller, note_app,
                             &(struct app_search){block->manager, subject.app});
    if (!subject.app[0] && !starts_with(block->manager, "blockmgr-"))
        subject.modified_ms = modified_ms_of(block);
    return subject;
}

int column_names_find(struct column_names *names, const struct viewed_block *block,
                      struct named_columns **found)
{
    const struct bfs_block_id *id = decoded_file_id(block->decoded);
    struct subject subject = subject_of(names->store, block);
    struct range_address address;
    struct vfs_name stored = stored_name(block->at, id, &address);
    struct block_clues clues = {*id,
                                subject.app[0] ? subject.app : NULL,
                                map_bytes_of(names->store, stored, id),
                                .modified_ms = modified_ms_of(block),
                                .column_count = block->column_count,
                                .row_count = block->row_count};
    *found = NULL;
    struct answer *answer = hold_answer(names, &subject);
    if (!answer)
        return -ENOMEM;
    pthread_mutex_lock(&answer->lock);
    int error = ask_log_locked(answer, names->location, &clues, block);
    if (!error && answer->columns.known.count == 0 && monotonic_ms() >= answer->ui_rests_until_ms)
        error = vfs_visit_app_of(names->store, stored, ask_ui_locked,
                                 &(struct question){answer, clues});
    bool has_names = answer->columns.known.count > 0;
    pthread_mutex_unlock(&answer->lock);
    if (has_names)
        *found = &answer->columns;
    else
        named_columns_release(&answer->columns);
    return error;
}
