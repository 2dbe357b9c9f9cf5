/*
 * Ties a stage to the node that it wrote for. The REST API has no id that the two share. Once a
 * query has ended, a metric of several tasks names the stage of the largest. Otherwise it is done
 * by elimination, with the rows, the bytes and the order of the query's stages.
 *
 * A stage's node may be missing from the plan: it is an RDD's, or adaptive execution has dropped
 * it. So it is not enough that a stage fits only one node. That node must fit no other stage.
 */
#include "spark/events/ui_writers.h"

#include "base/error.h"

#include <errno.h>
#include <stdlib.h>

#define NONE SIZE_MAX

struct match {
    struct writers writers;
    const struct ui_stage *stages;
    size_t stage_count;
    size_t sought; /* among the stages */
    uint32_t reducers;

    bool fit[MOST_WRITERS][MOST_WRITERS]; /* by writer, and then by stage */
    bool is_settled[MOST_WRITERS];        /* by writer */
};

/* Zero if it is not known. A partitioning by range may have fewer than it says. */
static int64_t reducers_of(const struct plan_node *node)
{
    struct bytes text = plan_field(node, "Arguments");
    if (!plan_node_is(node, "Exchange") || text_take(&text, "SinglePartition"))
        return 1;
    if (!text_take(&text, "hashpartitioning(") && !text_take(&text, "RoundRobinPartitioning("))
        return 0;
    const uint8_t *end = memrchr(text.start, ')', text.size);
    size_t at = end ? (size_t)(end - text.start) : 0;
    while (at > 0 && text.start[at - 1] != ' ')
        at--;
    text = text_from(text, at);
    int64_t count = text_take_number(&text);
    return count > 0 && text.start == end ? count : 0;
}

static bool has_reducers(const struct writer *writer, uint32_t reducers)
{
    int64_t own = writer->node ? reducers_of(writer->node) : 0;
    return own == 0 || reducers == 0 || own == reducers;
}

static bool is_within(int64_t number, struct span span)
{
    return span.most == 0 || (span.least <= number && number <= span.most);
}

static bool may_fit(const struct writer *writer, const struct ui_stage *stage)
{
    if (writer->stage >= 0)
        return writer->stage == stage->id;
    if (writer->records.most == 0)
        return stage->ends_job == (writer->state != WRITER_FIXED);
    return stage->is_exact ? is_within(stage->records, writer->records) &&
                                 is_within(stage->bytes, writer->bytes)
                           : stage->records >= writer->records.least;
}

/* ---- Elimination ---- */

static size_t first_fit(const struct match *match, size_t writer)
{
    const bool *found = memchr(match->fit[writer], true, match->stage_count);
    return found ? (size_t)(found - match->fit[writer]) : NONE;
}

static size_t last_fit(const struct match *match, size_t writer)
{
    const bool *found = memrchr(match->fit[writer], true, match->stage_count);
    return found ? (size_t)(found - match->fit[writer]) : NONE;
}

/* Returns whether that is news. */
static bool rule_out(struct match *match, size_t writer, size_t first, size_t end)
{
    bool *fit = match->fit[writer];
    bool is_news = memchr(fit + first, true, end - first) != NULL;
    memset(fit + first, false, end - first);
    return is_news;
}

/* A stage starts after those whose rows it needs. */
static bool keep_order(struct match *match, size_t writer)
{
    const struct writer *all = match->writers.all;
    size_t above = all[writer].above ? (size_t)(all[writer].above - all) : NONE;
    if (above == NONE || first_fit(match, writer) == NONE || last_fit(match, above) == NONE)
        return false;
    bool is_news = rule_out(match, above, 0, first_fit(match, writer) + 1);
    size_t last = last_fit(match, above);
    return rule_out(match, writer, last == NONE ? 0 : last, match->stage_count) || is_news;
}

/* A writer that ran has a stage. If only one is left for it, that is no other's. */
static bool settle(struct match *match, size_t writer)
{
    size_t stage = first_fit(match, writer);
    if (match->is_settled[writer] || stage == NONE || stage != last_fit(match, writer))
        return false;
    match->is_settled[writer] = true;
    for (size_t other = 0; other < match->writers.count; other++)
        match->fit[other][stage] &= other == writer;
    return true;
}

static bool may_be_sought(const struct match *match, size_t writer)
{
    return may_fit(&match->writers.all[writer], &match->stages[match->sought]) &&
           has_reducers(&match->writers.all[writer], match->reducers);
}

static void eliminate(struct match *match)
{
    const struct writers *writers = &match->writers;
    for (size_t i = 0; i < writers->count; i++)
        for (size_t stage = 0; stage < match->stage_count; stage++)
            match->fit[i][stage] = stage == match->sought
                                       ? may_be_sought(match, i)
                                       : may_fit(&writers->all[i], &match->stages[stage]);
    for (bool is_news = true; is_news;) {
        is_news = false;
        for (size_t i = 0; i < writers->count; i++)
            if (writers->all[i].state == WRITER_RAN)
                is_news |= keep_order(match, i) || settle(match, i);
    }
}

/* Whether a writer that may not have run can be taken for the only stage that it fits. */
static bool is_credible(const struct match *match, const struct writer *writer)
{
    if (writer->state == WRITER_STAGED)
        return match->stages[match->sought].is_active;
    if (writer->state == WRITER_FIXED)
        return !match->writers.scan_rdd;
    return writer->state != WRITER_UNSTAGED;
}

/* NULL if it is unclear. `any` says whether some writer could have been the stage's. */
static const struct writer *conclude(const struct match *match, bool *any)
{
    const struct writer *found = NULL;
    bool is_clear = true;
    for (size_t i = 0; i < match->writers.count; i++) {
        const struct writer *writer = &match->writers.all[i];
        /* One that ran and is left with no stage shows that some step took a wrong one. */
        bool is_robbed = writer->state == WRITER_RAN && first_fit(match, i) == NONE;
        if (!match->fit[i][match->sought] && !(is_robbed && may_be_sought(match, i)))
            continue;
        is_clear &= !found && !is_robbed && first_fit(match, i) == last_fit(match, i) &&
                    is_credible(match, writer);
        found = writer;
    }
    *any = found != NULL;
    return is_clear ? found : NULL;
}

static int refuse(const struct match *match, bool any)
{
    if (!match->writers.have_metrics)
        return error_explain(-ENODATA, "the UI does not tell which Exchange this stage wrote while "
                                       "its query runs; ask again later");
    return error_explain(-ENODATA, any ? "several Exchanges or stages of its query wrote the same "
                                         "numbers of rows and bytes"
                                       : "no Exchange in its query's plan has this stage's "
                                         "metrics: it is an RDD's, or Spark dropped it");
}

static int find_by_elimination(struct ui *ui, struct match *match, int64_t stage,
                               const struct writer **found)
{
    const struct ui_query *query = &ui->query;
    int error = ui_read_stages(ui);
    if (error)
        return error;
    match->stages = query->stages;
    match->stage_count = query->stage_count;
    while (match->sought < query->stage_count && query->stages[match->sought].id != stage)
        match->sought++;
    if (query->lacks_stages)
        return error_explain(-ENODATA, "the UI does not list all stages of its query");
    if (query->stage_count > MOST_WRITERS || match->writers.are_too_many)
        return error_explain(-ENODATA, "its query is beyond the limit of %d stages", MOST_WRITERS);
    bool any = false;
    if (match->sought < query->stage_count) {
        eliminate(match);
        *found = conclude(match, &any);
    }
    return *found ? 0 : refuse(match, any);
}

static const struct writer *find_by_name(const struct writers *writers, int64_t stage)
{
    for (size_t i = 0; i < writers->count && !writers->are_too_many; i++)
        if (writers->all[i].stage == stage)
            return &writers->all[i];
    return NULL;
}

int ui_find_exchange(struct ui *ui, int64_t stage, uint32_t reducers, const struct plan_node **node)
{
    if (!ui->query.root)
        return error_explain(-ENODATA, "its plan needs spark.sql.ui.explainMode=formatted");
    struct match *match = calloc(1, sizeof *match);
    if (match)
        writers_find(&ui->query, &match->writers);
    if (!match || ui->query.arena.has_failed) {
        free(match);
        return error_explain(-ENOMEM, "out of memory");
    }
    match->reducers = reducers;
    const struct writer *writer = find_by_name(&match->writers, stage);
    int error = writer ? 0 : find_by_elimination(ui, match, stage, &writer);
    *node = writer && has_reducers(writer, reducers) ? writer->node : NULL;
    free(match);
    if (!error && (!*node || (*node)->details.size == 0))
        return error_explain(-ENODATA, "the text of its plan does not show which Exchange it is");
    return error;
}
