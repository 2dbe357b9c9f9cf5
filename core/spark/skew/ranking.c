#include "spark/skew/ranking.h"

#include <stdlib.h>
#include <utlist.h>

void finding_free(struct finding *finding)
{
    hot_keys_free(&finding->keys);
    shuffle_stats_free(&finding->stats);
    free(finding);
}

/* Where no times are known, the bytes or rows that one task must get through stand in. */
static double worst_work(const struct finding *finding)
{
    const struct diagnosis *diagnosis = &finding->diagnosis;
    return diagnosis->share * ((double)finding->stats.total + (double)diagnosis->join.output_rows);
}

static int compare_places(const struct finding *a, const struct finding *b)
{
    return ORDER(a->stats.indexes, b->stats.indexes);
}

static int compare_costs(const struct finding *a, const struct finding *b)
{
    int order = ORDER(b->diagnosis.lost_seconds, a->diagnosis.lost_seconds);
    order = order ? order : ORDER(a->diagnosis.is_repeat, b->diagnosis.is_repeat);
    order = order ? order : ORDER(worst_work(b), worst_work(a));
    return order ? order : compare_places(a, b);
}

static bool has_same_columns(const struct exchange *a, const struct exchange *b)
{
    bool is_same = a->column_count == b->column_count;
    for (size_t i = 0; is_same && i < a->column_count; i++)
        is_same = strcmp(a->columns[i], b->columns[i]) == 0;
    return is_same;
}

/* The key may differ, as the time of a window does. */
static bool is_other_batch(const struct finding *a, const struct finding *b)
{
    const struct logged_shuffle *one = a->causes.logged;
    const struct logged_shuffle *other = b->causes.logged;
    size_t length = stream_name_length(one);
    return length > 0 && length == stream_name_length(other) &&
           a->diagnosis.cause == b->diagnosis.cause && one->execution != other->execution &&
           memcmp(one->query, other->query, length) == 0 && one->exchange.partitioning &&
           other->exchange.partitioning &&
           strcmp(one->exchange.partitioning, other->exchange.partitioning) == 0 &&
           has_same_columns(&one->exchange, &other->exchange);
}

/* The costlier batch speaks for both. Returns the other one, or NULL if this is the first. */
static struct finding *fold_batch(const struct ranking *ranking, struct finding *finding)
{
    struct finding *leader = stream_name_length(finding->causes.logged) ? ranking->troubled : NULL;
    while (leader && (leader->diagnosis.is_repeat || !is_other_batch(leader, finding)))
        leader = leader->next;
    if (!leader)
        return NULL;
    bool takes_over = compare_costs(finding, leader) < 0;
    struct diagnosis *kept = &(takes_over ? finding : leader)->diagnosis;
    struct diagnosis *folded = &(takes_over ? leader : finding)->diagnosis;
    kept->repeats += folded->repeats + 1;
    kept->repeats_lost_seconds += folded->repeats_lost_seconds + folded->lost_seconds;
    folded->repeats = 0;
    folded->repeats_lost_seconds = 0;
    folded->is_repeat = true;
    return takes_over ? leader : finding;
}

/* A stream's finding stays, since its later batches still count towards it. */
static void cut_cheapest(struct ranking *ranking, struct skew *skew)
{
    struct finding *cheapest = NULL;
    size_t count = 0;
    for (struct finding *finding = ranking->troubled; finding; finding = finding->next) {
        if (stream_name_length(finding->causes.logged) > 0)
            continue;
        count++;
        cheapest = !cheapest || compare_costs(finding, cheapest) > 0 ? finding : cheapest;
    }
    if (count <= skew->top)
        return;
    skew->summary.cut++;
    LL_DELETE(ranking->troubled, cheapest);
    finding_free(cheapest);
}

/* Most of a finding's memory holds counts that are never shown. A key that is blamed is listed. */
static void slim_down(struct finding *finding)
{
    const struct hot_key *blamed = finding->diagnosis.key;
    finding->diagnosis.key = NULL;
    for (size_t i = 0; blamed && i < finding->keys.count; i++)
        if (finding->keys.all[i].values == blamed->values)
            finding->diagnosis.key = &finding->keys.all[i];
    hot_keys_close(&finding->keys);
}

static void add_troubled(struct ranking *ranking, struct skew *skew, struct finding *finding)
{
    struct finding *repeat = finding->diagnosis.is_repeat ? finding : fold_batch(ranking, finding);
    skew->summary.troubled++;
    LL_PREPEND(ranking->troubled, finding);
    if (repeat && (!skew->wants_all || skew->top > 0)) {
        LL_DELETE(ranking->troubled, repeat);
        finding_free(repeat);
    }
    if (skew->top > 0)
        cut_cheapest(ranking, skew);
}

void ranking_add(struct ranking *ranking, struct skew *skew, struct finding *finding)
{
    struct skew_summary *summary = &skew->summary;
    const struct logged_shuffle *logged = finding->causes.logged;
    slim_down(finding);
    if (logged && logged->all_maps >= (int64_t)finding->stats.maps) {
        summary->maps_seen += finding->stats.maps;
        summary->maps_in_all += (uint64_t)logged->all_maps;
    }
    if (finding->diagnosis.cause != CAUSE_NONE) {
        add_troubled(ranking, skew, finding);
        return;
    }
    if (!finding->diagnosis.unchecked) {
        summary->healthy++;
        summary->healthy_bytes += finding->stats.total;
    } else if (summary->unchecked++ == 0) {
        summary->why_unchecked = finding->diagnosis.unchecked;
    }
    if (skew->wants_all && (skew->top == 0 || summary->healthy + summary->unchecked <= skew->top))
        LL_PREPEND(ranking->healthy, finding);
    else
        finding_free(finding);
}

struct finding *ranking_finish(struct ranking *ranking)
{
    LL_SORT(ranking->troubled, compare_costs);
    LL_SORT(ranking->healthy, compare_places);
    struct finding *all = ranking->troubled;
    LL_CONCAT(all, ranking->healthy);
    *ranking = (struct ranking){.troubled = NULL};
    return all;
}
