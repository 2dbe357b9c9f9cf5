/*
 * A stage lists its RDDs, which leads to a query that reads a cache. The cache's RDD is named after
 * its table, or else by the first 1,024 characters of its plan. Those have the ids of its
 * attributes, which tell it from the query's other caches.
 */
#include "spark/events/ui.h"

#include "base/error.h"
#include "base/text.h"

#include <errno.h>
#include <stdio.h>

enum {
    MOST_NAME_BYTES = 4096
};

/* ---- The cached plan that an RDD is named by ---- */

/* Steps over the next attribute's id, such as "#12L". Gives nothing at the end. */
static struct bytes take_id(struct bytes *text)
{
    while (text->size > 0 && attribute_id_size(*text) == 0)
        *text = text_from(*text, 1);
    struct bytes id = text_before(*text, attribute_id_size(*text));
    *text = text_from(*text, id.size);
    return id;
}

static bool has_id(struct bytes text, struct bytes id)
{
    while (text.size > 0)
        if (bytes_equal(take_id(&text), id))
            return true;
    return false;
}

/* A projection lists its output in the same words in both spellings, but a name cuts it short. */
static bool has_output(struct bytes words, const struct plan_node *node, bool is_cut)
{
    struct bytes output = node->details;
    text_take_until(&output, "\nOutput");
    text_take_until(&output, ": ");
    output = text_take_until(&output, "\n");
    struct bytes rest = words;
    struct bytes head = text_take_until(&rest, ", ... ");
    return is_cut || rest.size > 0 ? bytes_start_with(output, head) : bytes_equal(output, words);
}

static bool is_same_operator(struct bytes words, const struct plan_node *node, bool is_cut)
{
    struct bytes name = node->name;
    name = text_take_until(&name, " ");
    text_take(&words, "File"); /* Only a name says FileScan. */
    if (!bytes_start_with(words, name))
        return is_cut && bytes_start_with(name, words);
    if (plan_node_is(node, "Project"))
        return has_output(text_from(words, name.size + 1), node, is_cut);
    for (struct bytes id; (id = take_id(&words)).size > 0;)
        if (!has_id(node->details, id) && !(is_cut && words.size == 0))
            return false;
    return true;
}

/* Follows the first children, until a subquery comes between them. */
static bool has_name(const struct plan_node *node, struct bytes name)
{
    bool has_begun = text_has(name, "== Initial Plan ==") || text_has(name, "== Final Plan ==");
    if (node->initial && !has_begun)
        node = node->initial;
    for (size_t matches = 0;; node = node->child, matches++) {
        while (node && plan_node_is(node, PLAN_WRAPPERS))
            node = node->child;
        plan_seek_operator(&name);
        bool is_cut = !text_has(name, "\n");
        struct bytes words = text_take_until(&name, "\n");
        words.size -= is_cut && words.size >= strlen("...") ? strlen("...") : 0;
        struct bytes first = words;
        if (!node || words.size == 0 || text_is_among(text_take_until(&first, " "), PLAN_BORDERS))
            return matches > 0;
        if (!is_same_operator(words, node, is_cut))
            return false;
        if (plan_node_is(node, "InMemoryTableScan Scan"))
            return true;
    }
}

/* ---- The query ---- */

struct search {
    int32_t rdd;
    const char *name;
    int64_t first, last; /* of the stages that have it, or -1 */
    bool is_checkpoint;  /* it is the result of the first, which a checkpoint ran */
};

static bool is_last_rdd(const json_t *rdds, int32_t rdd)
{
    size_t i;
    const json_t *each;
    json_array_foreach(rdds, i, each)
        if (json_integer_value(each) > rdd)
            return false;
    return true;
}

static int note_stage(const json_t *stage, void *context)
{
    struct search *search = context;
    const json_t *rdds = json_object_get(stage, "rddIds");
    int64_t id = field_number(stage, "stageId");
    if (!ui_list_has(rdds, search->rdd))
        return 0;
    if (search->first < 0 || id < search->first) {
        search->first = id;
        search->is_checkpoint = is_last_rdd(rdds, search->rdd) &&
                                starts_with(field_text(stage, "name"), "localCheckpoint at ");
    }
    search->last = id > search->last ? id : search->last;
    return 0;
}

static int add_from_query(struct ui *ui, int64_t stage, const struct search *search,
                          struct candidates *candidates)
{
    int error = ui_find_query(ui, stage);
    if (error)
        return error == -ESRCH ? 0 : error;
    const struct plan_node *root = ui->query.root;
    struct bytes name = text_before(bytes_of(search->name), strnlen(search->name, MOST_NAME_BYTES));
    candidates->is_unreadable |= !root;
    candidates_add_named_scans(candidates, root, search->name, search->rdd);
    for (const struct plan_node *node = root; node; node = node->next)
        if (plan_node_is(node, "InMemoryRelation") && node->child && has_name(node->child, name))
            candidates_add(candidates, node, PLAN_OUTPUT);
    if (root && candidates->count == 0 && stage == search->first && search->is_checkpoint &&
        strcmp(search->name, "MapPartitionsRDD") == 0)
        candidates_add(candidates, root, PLAN_OUTPUT);
    return 0;
}

int ui_find_rdd(struct ui *ui, int32_t rdd, struct candidates *candidates)
{
    char path[32];
    snprintf(path, sizeof path, "storage/rdd/%d", rdd);
    json_auto_t *stored = NULL;
    int error = live_get(ui->app, path, &stored);
    struct search search = {rdd, field_text(stored, "name"), .first = -1, .last = -1};
    if (!error)
        error = live_visit(ui->app, "stages", NULL, note_stage, &search);
    if (!error && search.first >= 0)
        error = add_from_query(ui, search.first, &search, candidates);
    /* The UI may have dropped the query that made it. */
    if (!error && candidates->count == 0 && search.last > search.first)
        error = add_from_query(ui, search.last, &search, candidates);
    if (error && error != -ENOENT)
        return error;
    return candidates->count > 0 || candidates->is_unreadable
               ? 0
               : error_explain(-ENODATA, "no query that the UI still lists shows this RDD's plan");
}
