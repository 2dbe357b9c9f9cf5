#include "spark/skew/skew.h"

#include "spark/skew/ranking.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

/* One application's shuffles, in the order of their indexes, which is that of its history too. */
struct app {
    struct history history; /* findings borrow from it */
    size_t *starts;         /* of each shuffle's indexes */
    bool *is_done;
    size_t count;
    struct app *previous;
};

struct survey {
    struct skew *skew;
    struct ranking ranking;
    struct app *app; /* the last */
    struct stage_finding *stages;
    bool has_wanted;
};

static void note(struct skew *skew, int result)
{
    if (result < 0 && !skew->error)
        skew->error = result;
}

static bool has_wanted_number(const struct skew *skew, size_t index)
{
    return skew->shuffle == ANY_SHUFFLE || skew->shuffle == skew->indexes.all[index].shuffle;
}

/* Of the shuffles whose indexes are [first, end). */
static size_t count_wanted(const struct skew *skew, size_t first, size_t end)
{
    size_t shuffles = 0;
    for (; first < end; first += map_indexes_in_shuffle(&skew->indexes, first))
        shuffles += has_wanted_number(skew, first);
    return shuffles;
}

size_t skew_count(const struct skew *skew)
{
    return count_wanted(skew, 0, skew->indexes.count);
}

static const struct logged_shuffle *logged_at(const struct app *app, size_t number)
{
    return number < app->history.shuffle_count ? &app->history.shuffles[number] : NULL;
}

static bool is_wanted(const struct survey *survey, size_t number)
{
    const struct skew *skew = survey->skew;
    return has_wanted_number(skew, survey->app->starts[number]) &&
           (skew->stage == ANY_STAGE || stage_reads(logged_at(survey->app, number), skew->stage));
}

static void forget_transfers(const struct finding *finding)
{
    for (size_t i = 0; i < finding->stats.index_count; i++)
        block_forget(finding->stats.indexes[i].file);
}

/* Measures a shuffle, and finds its key if that is wanted. Returns NULL if it has no map. */
static struct finding *examine(const struct survey *survey, size_t number)
{
    struct skew *skew = survey->skew;
    const struct app *app = survey->app;
    struct finding *finding = calloc(1, sizeof *finding);
    app->is_done[number] = true;
    if (!finding) {
        note(skew, error_explain(-ENOMEM, "out of memory"));
        return NULL;
    }
    size_t first = app->starts[number];
    const struct logged_shuffle *logged = logged_at(app, number);
    struct shuffle_stats *stats = &finding->stats;
    stats->indexes = skew->indexes.all + first;
    stats->index_count = map_indexes_in_shuffle(&skew->indexes, first);
    stats->may_fetch = skew->wants_keys;
    finding->causes = (struct causes){logged ? &app->history : NULL, logged,
                                      .schema = is_wanted(survey, number) ? skew->schema : NULL};
    if (logged)
        causes_drop_replaced(stats, logged);
    note(skew, shuffle_stats_measure(stats, skew->factor, skew->wants_heat));
    if (stats->maps == 0) {
        forget_transfers(finding);
        finding_free(finding);
        return NULL;
    }
    if (skew->wants_keys) {
        finding->causes.keys = &finding->keys;
        finding->causes.diagnosis = &finding->diagnosis;
        int error = hot_keys_find(stats, logged, finding->causes.schema, &finding->keys);
        finding->is_unreadable = error < 0;
        note(skew, error);
    }
    return finding;
}

/* Frees the finding. */
static void visit(struct skew *skew, struct finding *finding)
{
    note(skew, skew->visit(skew->context, &finding->stats, &finding->causes));
    finding_free(finding);
}

/* A join reads the first. */
static bool are_joined(const struct logged_shuffle *one, const struct logged_shuffle *other)
{
    if (other->consumer.kind != CONSUMER_JOIN)
        return false;
    if (one->consumer.join.partner == other->id)
        return true;
    bool is_in_chain = one->consumer.join.partner < 0 || other->consumer.join.partner < 0;
    return is_in_chain && one->reader_count > 0 && stage_reads(other, one->readers[0].stage);
}

/* Shuffles that are judged together, since they may share a cause. Not all of them are wanted. */
struct group {
    size_t numbers[MOST_JOINED];
    struct finding *findings[MOST_JOINED];
    size_t count;
};

static void add_joined(const struct survey *survey, struct group *group)
{
    const struct app *app = survey->app;
    for (size_t member = 0; member < group->count; member++) {
        const struct logged_shuffle *own = group->findings[member]->causes.logged;
        if (!own || own->consumer.kind != CONSUMER_JOIN)
            continue;
        for (size_t i = 0; i < app->history.shuffle_count && group->count < MOST_JOINED; i++) {
            if (app->is_done[i] || !are_joined(own, logged_at(app, i)))
                continue;
            group->numbers[group->count] = i;
            group->findings[group->count] = examine(survey, i);
            group->count += group->findings[group->count] != NULL;
        }
    }
}

/* A join that multiplies is one finding, which the side with more rows for the key tells. */
static void mark_second_side(struct finding *one, struct finding *other)
{
    struct diagnosis *a = &one->diagnosis;
    struct diagnosis *b = &other->diagnosis;
    if (a->cause == CAUSE_JOIN_MULTIPLIES && b->cause == CAUSE_JOIN_MULTIPLIES &&
        a->join.partner == other->stats.indexes->shuffle &&
        b->join.partner == one->stats.indexes->shuffle)
        (a->join.rows >= b->join.rows ? b : a)->is_repeat = true;
}

static void judge(struct survey *survey, size_t number, struct finding *first)
{
    struct group group = {{number}, {first}, .count = 1};
    add_joined(survey, &group);
    struct examined_shuffle shuffles[MOST_JOINED];
    for (size_t i = 0; i < group.count; i++) {
        struct finding *finding = group.findings[i];
        shuffles[i] =
            (struct examined_shuffle){&finding->stats, finding->causes.logged, &finding->keys,
                                      &finding->diagnosis, finding->is_unreadable};
    }
    note(survey->skew, diagnose(shuffles, group.count, survey->skew->stage));
    for (size_t i = 0; i < group.count; i++) {
        forget_transfers(group.findings[i]);
        slow_stages_note_told(&survey->app->history, shuffles[i].logged, shuffles[i].diagnosis);
        if (!is_wanted(survey, group.numbers[i])) {
            finding_free(group.findings[i]);
            continue;
        }
        for (size_t later = i + 1; later < group.count; later++)
            if (is_wanted(survey, group.numbers[later]))
                mark_second_side(group.findings[i], group.findings[later]);
        ranking_add(&survey->ranking, survey->skew, group.findings[i]);
    }
}

static void notice_app(struct skew *skew, const char *id)
{
    skew->has_several_apps |= skew->logged_app[0] && strncmp(skew->logged_app, id, NAME_MAX) != 0;
    snprintf(skew->logged_app, sizeof skew->logged_app, "%s", id);
}

/* Takes the indexes [first, end). Returns false without memory. */
static bool start_app(struct survey *survey, size_t first, size_t end)
{
    struct app *app = calloc(1, sizeof *app);
    if (!app)
        return false;
    app->previous = survey->app;
    survey->app = app;
    const struct map_indexes *indexes = &survey->skew->indexes;
    for (size_t at = first; at < end; at += map_indexes_in_shuffle(indexes, at))
        app->count++;
    app->starts = arena_array(&app->history.arena, app->count, sizeof *app->starts);
    app->is_done = arena_array(&app->history.arena, app->count, sizeof *app->is_done);
    if (!app->starts || !app->is_done)
        return false;
    for (size_t i = 0; i < app->count; first += map_indexes_in_shuffle(indexes, first))
        app->starts[i++] = first;
    return true;
}

static void free_apps(struct survey *survey)
{
    for (struct app *app; (app = survey->app); free(app)) {
        survey->app = app->previous;
        arena_free(&app->history.arena);
    }
}

/* All shuffles help to tell the log from that of another run, also those that are not shown. */
static void read_history(struct skew *skew, size_t first, struct history *history)
{
    history->wants_readers = skew->wants_keys || skew->logs;
    history->wants_stages = skew->wants_keys;
    history->asked_stage = skew->stage;
    if (causes_have_source(&skew->indexes.all[first], skew->logs))
        note(skew,
             causes_read_history(&skew->indexes, first, skew->logs,
                                 skew->wants_keys ? ANY_SHUFFLE : skew->shuffle, false, history));
    if (history->app_id && !skew->indexes.all[first].has_app)
        notice_app(skew, history->app_id);
}

static void measure_app(struct survey *survey)
{
    struct skew *skew = survey->skew;
    struct app *app = survey->app;
    read_history(skew, app->starts[0], &app->history);
    for (size_t number = 0; number < app->count; number++) {
        if (app->is_done[number] || !is_wanted(survey, number))
            continue;
        survey->has_wanted = true;
        struct finding *finding = examine(survey, number);
        if (finding && skew->wants_keys) {
            judge(survey, number, finding);
        } else if (finding) {
            forget_transfers(finding);
            visit(skew, finding);
        }
    }
}

static void look_beyond_shuffles(struct survey *survey)
{
    struct skew *skew = survey->skew;
    struct history *history = &survey->app->history;
    if (!skew->wants_keys || !skew->visit_stage || skew->shuffle != ANY_SHUFFLE)
        return;
    if (!unseen_add(&skew->summary.unseen, history) ||
        !slow_stages_find(history, skew->stage, &survey->stages))
        note(skew, error_explain(-ENOMEM, "out of memory"));
}

static bool comes_first(const struct stage_finding *stage, const struct finding *finding)
{
    return stage && (!finding || finding->diagnosis.cause == CAUSE_NONE ||
                     stage->lost_seconds > finding->diagnosis.lost_seconds);
}

/* Merges the shuffles and the stages, which are each in order of cost. */
static void visit_ranked(struct survey *survey)
{
    struct skew *skew = survey->skew;
    const struct stage_finding *stage;
    for (stage = survey->stages; stage; stage = stage->next)
        skew->summary.joins += stage->join != NULL;
    stage = survey->stages;
    struct finding *finding = ranking_finish(&survey->ranking);
    for (size_t place = 0; stage || finding; place++) {
        bool is_cut = skew->top > 0 && place >= skew->top;
        if (comes_first(stage, finding)) {
            skew->summary.cut += is_cut;
            note(skew, is_cut ? 0 : skew->visit_stage(skew->context, stage));
            stage = stage->next;
            continue;
        }
        struct finding *next = finding->next;
        skew->summary.cut += is_cut && finding->diagnosis.cause != CAUSE_NONE;
        if (is_cut)
            finding_free(finding);
        else
            visit(skew, finding);
        finding = next;
    }
}

int skew_measure(struct skew *skew)
{
    struct survey survey = {.skew = skew};
    for (size_t first = 0, end; first < skew->indexes.count; first = end) {
        end = first + map_indexes_in_app(&skew->indexes, first);
        if (count_wanted(skew, first, end) == 0)
            continue;
        if (start_app(&survey, first, end)) {
            measure_app(&survey);
            look_beyond_shuffles(&survey);
        } else {
            note(skew, error_explain(-ENOMEM, "out of memory"));
        }
        if (!skew->wants_keys)
            free_apps(&survey);
    }
    survey.has_wanted |=
        survey.stages && (survey.stages->join || !survey.stages->stage->reads_shuffle);
    if (skew->stage != ANY_STAGE && survey.app && !survey.has_wanted && !skew->error)
        note(skew, stage_explain_absence(&survey.app->history, skew->stage));
    visit_ranked(&survey);
    free_apps(&survey);
    return skew->error;
}
