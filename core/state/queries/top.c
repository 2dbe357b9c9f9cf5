#include "base/error.h"
#include "base/json_tree.h"
#include "state/interface/keys.h"
#include "state/interface/summary.h"
#include "state/queries/answers.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

struct ranked_key {
    const struct state *state;
    uint32_t group;
    uint64_t size;
    uint64_t arrival; /* of two keys of one size, the earlier ranks higher */
    struct builder key;
};

/* The largest keys so far. It grows to twice the wanted number, and is then sorted and cut back. */
struct ranking {
    size_t wanted;
    size_t count;
    uint64_t arrivals;
    uint64_t threshold; /* the size to beat */
    struct ranked_key *candidates;
};

static int compare_candidates(const void *first, const void *second)
{
    const struct ranked_key *a = first;
    const struct ranked_key *b = second;
    if (a->size != b->size)
        return a->size > b->size ? -1 : 1;
    return a->arrival < b->arrival ? -1 : 1;
}

static void keep_largest(struct ranking *ranking, size_t count)
{
    qsort(ranking->candidates, ranking->count, sizeof *ranking->candidates, compare_candidates);
    while (ranking->count > count) {
        ranking->threshold = ranking->candidates[--ranking->count].size;
        builder_free(&ranking->candidates[ranking->count].key);
    }
}

static void rank_key(struct ranking *ranking, const struct state *state, uint32_t group,
                     struct bytes key, uint64_t size)
{
    if (size <= ranking->threshold)
        return;
    struct ranked_key *candidate = &ranking->candidates[ranking->count++];
    *candidate = (struct ranked_key){state, group, size, ranking->arrivals++, {.start = NULL}};
    put_bytes(&candidate->key, key.start, key.size);
    if (ranking->count == 2 * ranking->wanted)
        keep_largest(ranking, ranking->wanted);
}

/* This needs no memory for a group's keys. */
static int rank_entries(struct ranking *ranking, const struct state *state, struct selection groups)
{
    struct reader reader = reader_start(state, groups);
    struct raw_entry entry;
    int result;
    while ((result = reader_next_entry(&reader, &entry)) > 0)
        rank_key(ranking, state, entry.key_group, reader_entry_key(&reader, &entry),
                 entry.key.size + entry.value.size);
    reader_end(&reader);
    return result < 0 ? result : 0;
}

static int rank_state(struct ranking *ranking, const struct state *state, struct selection groups)
{
    if (state->has_one_entry_per_key)
        return rank_entries(ranking, state, groups);
    struct group_keys keys = {.count = 0};
    int result;
    while ((result = keys_of_next_group(state, groups, &keys)) > 0) {
        for (size_t i = 0; i < keys.count; i++) {
            struct bytes key;
            uint64_t size = group_key(&keys, i, &key)->size;
            rank_key(ranking, state, keys.group, key, size);
        }
        groups.first_group = keys.group + 1;
    }
    group_keys_free(&keys);
    return result < 0 ? result : 0;
}

static int rank_operator(struct ranking *ranking, const struct query *query,
                         const struct state_operator *op)
{
    int error = 0;
    for (size_t i = 0; i < op->partition_count; i++)
        for (const struct state *state = NULL; !error && query_next_state(query, op, &state);)
            error = rank_state(ranking, state, groups_of(&op->partitions[i]));
    return error;
}

/* Null for a key that we cannot decode, or that has a lone surrogate; its file still names it. */
static json_t *key_json(const struct ranked_key *candidate)
{
    struct builder text = {.start = NULL};
    state_key_json(candidate->state, built(&candidate->key), &text);
    json_t *key = json_loads(builder_string(&text), JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    builder_free(&text);
    return key ? key : json_null();
}

/*
 * The key as --key takes it: its own text if that finds it, and otherwise its file's name. That
 * gets JSON's quotes if a table would hide some of it.
 */
static json_t *typed_json(const struct file_name *name)
{
    struct builder text = {.start = NULL};
    if (file_name_number(name->text, &(uint32_t){0}))
        put_string(&text, name->text);
    else
        file_name_text(name->text, &text);
    json_auto_t *typed = json_stringn(builder_string(&text), text.size);
    bool is_plain = text.size > 0 && text.start[0] != ' ' && text.start[text.size - 1] != ' ';
    for (size_t i = 0; i < text.size; i++)
        is_plain &= !iscntrl(text.start[i]);
    builder_free(&text);
    if (is_plain || !typed)
        return typed ? json_incref(typed) : json_text(name->text);
    char *quoted = json_dumps(typed, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    json_t *shown = json_string(quoted);
    free(quoted);
    return shown;
}

static json_t *candidate_json(const struct ranked_key *candidate, bool is_for_table)
{
    const struct state *state = candidate->state;
    struct file_name name = key_file_name(state, candidate->group, built(&candidate->key));
    json_auto_t *row = operator_json(state->owner);
    /* clang-format off */
    json_t *rest = json_pack("{so so ss sI ss* so*}",
        "state", name_json(state->name),
        "key", key_json(candidate),
        "file", name.text,
        "bytes", (json_int_t)candidate->size,
        "label", is_for_table ? state->owner->label : NULL,
        "typed", is_for_table ? typed_json(&name) : NULL);
    /* clang-format on */
    return json_object_update_new(row, rest) == 0 && !candidate->key.has_failed ? json_incref(row)
                                                                                : NULL;
}

int state_top(const struct query *query)
{
    struct ranking ranking = {.wanted = (size_t)query->top};
    ranking.candidates = calloc(2 * ranking.wanted, sizeof *ranking.candidates);
    if (!ranking.candidates)
        return error_explain(-ENOMEM, "out of memory");
    int error = 0;
    for (struct state_operator *op = NULL;
         !error && query_next_operator(query, query->sides[0].snapshot, &op);)
        error = rank_operator(&ranking, query, op);
    keep_largest(&ranking, ranking.wanted);
    for (size_t i = 0; i < ranking.count && !error; i++)
        query->add_row(candidate_json(&ranking.candidates[i], query->is_for_table));
    keep_largest(&ranking, 0);
    free(ranking.candidates);
    return error;
}
