/* blockfs state list --top: the keys whose entries in one state take the most bytes. */
#include "state/interface/keys.h"
#include "state/interface/summary.h"
#include "tools/cli/report.h"
#include "tools/cli/state_subcommands.h"

#include <stdlib.h>

static const struct column columns[] = {
    {"SIZE", "bytes", COLUMN_SIZE, false},
    {"OPERATOR", "label", COLUMN_TEXT, false},
    {"STATE", "state", COLUMN_TEXT, false},
    {"KEY", "file", COLUMN_TEXT, false},
    {0},
};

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

static void rank_group(struct ranking *ranking, const struct state *state,
                       const struct group_keys *keys)
{
    for (size_t i = 0; i < keys->count; i++) {
        struct bytes key;
        uint64_t size = group_key(keys, i, &key)->size;
        rank_key(ranking, state, keys->group, key, size);
    }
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
        rank_group(ranking, state, &keys);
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
        for (size_t j = 0; j < op->state_count && !error; j++)
            if (query_has_state(query, op->states[j].name.text))
                error = rank_state(ranking, &op->states[j], groups_of(&op->partitions[i]));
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

static json_t *candidate_json(const struct ranked_key *candidate, bool is_for_table)
{
    const struct state *state = candidate->state;
    json_auto_t *row = operator_json(state->owner);
    /* clang-format off */
    json_t *rest = json_pack("{so so ss sI ss*}",
        "state", name_json(state->name),
        "key", key_json(candidate),
        "file", key_file_name(state, candidate->group, built(&candidate->key)).text,
        "bytes", (json_int_t)candidate->size,
        "label", is_for_table ? state->owner->label : NULL);
    /* clang-format on */
    return json_object_update_new(row, rest) == 0 && !candidate->key.has_failed ? json_incref(row)
                                                                                : NULL;
}

static int print_ranking(struct ranking *ranking, bool json)
{
    struct report report = report_start(columns, json);
    keep_largest(ranking, ranking->wanted);
    for (size_t i = 0; i < ranking->count; i++)
        report_add(&report, candidate_json(&ranking->candidates[i], !json));
    return report_finish(&report, STATUS_DONE);
}

int state_top(const struct query *query, struct snapshot *snapshot)
{
    if (query_check_readable(query, snapshot) != STATUS_DONE)
        return STATUS_FAILED;
    struct ranking ranking = {.wanted = query->top,
                              .candidates = calloc(2 * query->top, sizeof(struct ranked_key))};
    if (!ranking.candidates)
        return cli_fail("out of memory");
    int error = 0;
    for (size_t i = 0; i < snapshot->operator_count && !error; i++)
        if (query_has_operator(query, &snapshot->operators[i]))
            error = rank_operator(&ranking, query, &snapshot->operators[i]);
    int status = error ? STATUS_FAILED : print_ranking(&ranking, query->json);
    keep_largest(&ranking, 0);
    free(ranking.candidates);
    return status;
}
