#include "store/watch/ledger.h"

#include "base/builder.h"
#include "store/index/apps.h"
#include "store/watch/watched.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

struct bundle {
    RB_ENTRY(bundle) by_key;
    RB_ENTRY(bundle) by_age;
    struct bundle_key key;
    int64_t written_ns;      /* of its newest block */
    uint64_t number;         /* orders those that were written in one tick of the clock */
    struct link_queue links; /* those of kept blocks first */
    uint64_t kept;
};

static int compare_keys(const struct bundle *first, const struct bundle *second)
{
    const struct bundle_key *a = &first->key;
    const struct bundle_key *b = &second->key;
    if (a->owner != b->owner)
        return ORDER(a->owner, b->owner);
    if (a->id != b->id)
        return ORDER(a->id, b->id);
    return a->type != b->type ? ORDER(a->type, b->type) : ORDER(a->is_index, b->is_index);
}

static int compare_ages(const struct bundle *a, const struct bundle *b)
{
    return a->written_ns != b->written_ns ? ORDER(a->written_ns, b->written_ns)
                                          : ORDER(a->number, b->number);
}

RB_PROTOTYPE(bundles_by_key, bundle, by_key, compare_keys)
RB_GENERATE(bundles_by_key, bundle, by_key, compare_keys)
RB_PROTOTYPE(bundles_by_age, bundle, by_age, compare_ages)
RB_GENERATE(bundles_by_age, bundle, by_age, compare_ages)

static struct amount amount_of(const struct link *link)
{
    return (struct amount){link->bytes, 1};
}

/* ---- Bundles ---- */

static struct bundle *find_bundle(struct ledger *ledger, struct bundle_key key)
{
    return RB_FIND(bundles_by_key, &ledger->by_key, &(struct bundle){.key = key});
}

static struct bundles_by_age *peers_of(struct ledger *ledger, const struct bundle *bundle)
{
    return &ledger->by_age[bundle->key.is_index][bundle->kept > 0];
}

/* Its age and its count of kept blocks decide where a bundle is filed, so they change only here. */
static void refile(struct ledger *ledger, struct bundle *bundle, int64_t written_ns, uint64_t kept)
{
    RB_REMOVE(bundles_by_age, peers_of(ledger, bundle), bundle);
    bundle->written_ns = written_ns;
    bundle->kept = kept;
    RB_INSERT(bundles_by_age, peers_of(ledger, bundle), bundle);
}

static struct bundle *add_bundle(struct ledger *ledger, struct bundle_key key)
{
    struct bundle *bundle = slab_take(&ledger->watch->data->tree->slabs, sizeof *bundle);
    if (!bundle)
        return NULL;
    *bundle = (struct bundle){.key = key, .number = ++ledger->bundles_made};
    TAILQ_INIT(&bundle->links);
    RB_INSERT(bundles_by_key, &ledger->by_key, bundle);
    RB_INSERT(bundles_by_age, peers_of(ledger, bundle), bundle);
    return bundle;
}

static void unfile(struct ledger *ledger, struct link *link)
{
    struct bundle *bundle = link->bundle;
    link->block->link = NULL;
    link->bundle = NULL;
    TAILQ_REMOVE(&bundle->links, link, in_queue);
    if (bundle->key.is_index)
        ledger->indexes = amount_minus(ledger->indexes, amount_of(link));
    if (TAILQ_EMPTY(&bundle->links)) {
        RB_REMOVE(bundles_by_age, peers_of(ledger, bundle), bundle);
        slab_give(RB_REMOVE(bundles_by_key, &ledger->by_key, bundle));
    } else if (link->is_kept) {
        refile(ledger, bundle, bundle->written_ns, bundle->kept - 1);
    }
}

static int64_t bundle_id(const struct bfs_block_id *id, const struct node *block)
{
    switch (bfs_block_id_type(id)) {
    case BFS_TYPE_RDD:
        return id->rdd.id;
    case BFS_TYPE_SHUFFLE:
        return id->shuffle.id;
    case BFS_TYPE_BROADCAST:
        return id->number;
    default:
        return (int64_t)block->ino;
    }
}

/* A shuffle lies in the managers of all its application's executors. */
static uint64_t bundle_owner(const struct entry *name)
{
    const struct app *app = name->alias ? dir_info(name->alias->parent)->app : NULL;
    return app ? app->hash + app->uid : index_manager_node(name->parent)->ino;
}

struct candidate ledger_candidate(struct node *block, uint64_t bytes, struct timespec written)
{
    const struct entry *name = LIST_FIRST(&block->names);
    struct bfs_block_id id = {.kind = BFS_KIND_TEST};
    bfs_block_id_of_file(name->name, &id);
    bool is_index = id.kind == BFS_KIND_SHUFFLE_INDEX || id.kind == BFS_KIND_MERGED_INDEX;
    int64_t seconds = MIN(MAX(written.tv_sec, 0), (int64_t)UINT32_MAX);
    return (struct candidate){
        .block = block,
        .key = {bundle_owner(name), bundle_id(&id, block), bfs_block_id_type(&id), is_index},
        .bytes = bytes,
        .written_ns = seconds * 1000000000 + written.tv_nsec,
    };
}

/* ---- The life of a link ---- */

struct link *ledger_add(struct ledger *ledger, const struct candidate *candidate)
{
    struct link *link = slab_take(&ledger->watch->data->tree->slabs, sizeof *link);
    if (!link)
        return NULL;
    struct node *block = candidate->block;
    *link = (struct link){
        .block = block, .ino = block->ino, .bytes = candidate->bytes, .slot = block->origin};
    if (ledger->held.inodes == 0) /* from now on the keeper must look at the disk's free space */
        worker_wake(&ledger->watch->slots[link->slot]->keeper);
    ledger->held = amount_plus(ledger->held, amount_of(link));
    return link;
}

int ledger_file(struct ledger *ledger, struct link *link, const struct candidate *candidate)
{
    struct bundle *bundle = find_bundle(ledger, candidate->key);
    if (!bundle && !(bundle = add_bundle(ledger, candidate->key))) {
        ledger_drop(ledger, link);
        return -ENOMEM;
    }
    link->block->link = link;
    link->bundle = bundle;
    TAILQ_INSERT_TAIL(&bundle->links, link, in_queue);
    if (bundle->key.is_index)
        ledger->indexes = amount_plus(ledger->indexes, amount_of(link));
    refile(ledger, bundle, MAX(bundle->written_ns, candidate->written_ns), bundle->kept);
    return 0;
}

void ledger_resize(struct ledger *ledger, struct link *link, uint64_t bytes)
{
    ledger->held.bytes += bytes - link->bytes;
    if (link->bundle->key.is_index)
        ledger->indexes.bytes += bytes - link->bytes;
    link->bytes = bytes;
}

void ledger_note_kept(struct ledger *ledger, struct link *link)
{
    struct bundle *bundle = link->bundle;
    if (link->is_kept)
        return;
    link->is_kept = true;
    TAILQ_REMOVE(&bundle->links, link, in_queue);
    TAILQ_INSERT_HEAD(&bundle->links, link, in_queue);
    refile(ledger, bundle, bundle->written_ns, bundle->kept + 1);
}

void ledger_drop(struct ledger *ledger, struct link *link)
{
    if (link->bundle)
        unfile(ledger, link);
    link->block = NULL;
    ledger->dropped = amount_plus(ledger->dropped, amount_of(link));
    if (link->is_kept)
        ledger->released = amount_plus(ledger->released, amount_of(link));
    TAILQ_INSERT_TAIL(&ledger->to_remove, link, in_queue);
    worker_wake(&ledger->watch->slots[link->slot]->keeper);
}

void ledger_take(struct ledger *ledger, struct link *link)
{
    TAILQ_REMOVE(&ledger->to_remove, link, in_queue);
}

void ledger_forget(struct ledger *ledger, struct link *link)
{
    if (link->bundle)
        unfile(ledger, link);
    if (!link->block)
        ledger->dropped = amount_minus(ledger->dropped, amount_of(link));
    if (!link->block && link->is_kept)
        ledger->freed = amount_plus(ledger->freed, amount_of(link));
    ledger->held = amount_minus(ledger->held, amount_of(link));
    slab_give(link);
    pthread_cond_broadcast(&ledger->has_shrunk);
}

/* ---- Making room ---- */

static struct bundle *older_of(struct bundle *a, struct bundle *b)
{
    return !a || (b && compare_ages(b, a) < 0) ? b : a;
}

static struct bundle *oldest(struct ledger *ledger, bool is_index)
{
    return older_of(RB_MIN(bundles_by_age, &ledger->by_age[is_index][false]),
                    RB_MIN(bundles_by_age, &ledger->by_age[is_index][true]));
}

/*
 * Index files are tiny, and are all that skew needs. But if they never went, they would in the end
 * take all inodes, and leave none for the data of new shuffles.
 */
static struct bundle *next_to_go(struct ledger *ledger)
{
    struct bundle *other = oldest(ledger, false);
    struct bundle *indexes = oldest(ledger, true);
    if (!indexes ||
        (other && amount_fits(amount_plus(ledger->indexes, ledger->indexes), ledger->most)))
        return other;
    struct bundle_key key_of_data = indexes->key;
    key_of_data.is_index = false;
    struct bundle *data = find_bundle(ledger, key_of_data);
    return data ? data : indexes;
}

static struct bundle *next_kept_to_go(struct ledger *ledger)
{
    struct bundle *other = RB_MIN(bundles_by_age, &ledger->by_age[false][true]);
    return other ? other : RB_MIN(bundles_by_age, &ledger->by_age[true][true]);
}

/* A live block is counted only if Spark deletes it, for the reason that it is given here. */
static void evict(struct ledger *ledger, struct link *link, enum vfs_miss reason)
{
    struct node *block = link->block;
    ledger_drop(ledger, link);
    block->miss = (uint8_t)reason;
    if (watched_is_kept(block))
        losses_evict(ledger->watch->slots[block->origin], block);
}

/* The bundle is freed with its last link, so the next link is found beforehand. */
static void evict_all(struct ledger *ledger, struct bundle *bundle, bool only_kept,
                      enum vfs_miss reason)
{
    struct link *next = TAILQ_FIRST(&bundle->links);
    for (struct link *link; (link = next) && (link->is_kept || !only_kept);) {
        next = TAILQ_NEXT(link, in_queue);
        evict(ledger, link, reason);
    }
}

/* A scan finds old blocks in any order, and those must not push out newer ones. */
static bool is_worth_more(const struct bundle *bundle, const struct candidate *candidate)
{
    return bundle->written_ns > candidate->written_ns &&
           (bundle->key.is_index || !candidate->key.is_index);
}

static bool is_of_one_shuffle_or_rdd(const struct bundle_key *a, const struct bundle_key *b)
{
    return a->owner == b->owner && a->id == b->id && a->type == b->type;
}

bool ledger_evict(struct ledger *ledger, const struct candidate *candidate, enum vfs_miss reason)
{
    struct bundle *bundle = next_to_go(ledger);
    if (!bundle || (candidate && is_worth_more(bundle, candidate)))
        return false;
    if (candidate && is_of_one_shuffle_or_rdd(&bundle->key, &candidate->key))
        evict(ledger, TAILQ_FIRST(&bundle->links), reason);
    else
        evict_all(ledger, bundle, false, reason);
    return true;
}

bool ledger_evict_kept(struct ledger *ledger)
{
    struct bundle *bundle = next_kept_to_go(ledger);
    if (bundle)
        evict_all(ledger, bundle, true, VFS_MISS_RESERVE);
    return bundle != NULL;
}

bool ledgers_evict_kept(struct watch *watch)
{
    struct ledger *chosen = NULL;
    struct bundle *first = NULL;
    for (struct ledger *ledger = watch->ledgers; ledger; ledger = ledger->next) {
        struct bundle *older = older_of(first, next_kept_to_go(ledger));
        chosen = older == first ? chosen : ledger;
        first = older;
    }
    return chosen && ledger_evict_kept(chosen);
}

/* ---- Ledgers ---- */

struct ledger *ledger_of(struct watch *watch, dev_t device)
{
    struct ledger *ledger = watch->ledgers;
    while (ledger && ledger->device != device)
        ledger = ledger->next;
    if (ledger || !(ledger = malloc(sizeof *ledger)))
        return ledger;
    *ledger = (struct ledger){
        .next = watch->ledgers,
        .watch = watch,
        .device = device,
        .to_remove = TAILQ_HEAD_INITIALIZER(ledger->to_remove),
        .has_shrunk = PTHREAD_COND_INITIALIZER,
        .most = {UINT64_MAX, UINT64_MAX},
    };
    return watch->ledgers = ledger;
}

void ledgers_free(struct watch *watch)
{
    for (struct ledger *ledger; (ledger = watch->ledgers);) {
        for (struct bundle *bundle; (bundle = RB_ROOT(&ledger->by_key));)
            ledger_forget(ledger, TAILQ_FIRST(&bundle->links));
        for (struct link *link; (link = TAILQ_FIRST(&ledger->to_remove));) {
            ledger_take(ledger, link);
            ledger_forget(ledger, link);
        }
        watch->ledgers = ledger->next;
        free(ledger);
    }
}
