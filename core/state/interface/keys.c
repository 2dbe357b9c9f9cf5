#include "state/interface/keys.h"

#include "base/error.h"
#include "state/interface/engine.h"

#include <errno.h>
#include <jansson.h>
#include <stdlib.h>

static struct key_summary *summaries_of(const struct group_keys *keys)
{
    return (struct key_summary *)(void *)keys->summaries.start;
}

static struct bytes bytes_in(const struct group_keys *keys, const struct key_summary *summary)
{
    return (struct bytes){keys->bytes.start + summary->offset, summary->length};
}

const struct key_summary *group_key(const struct group_keys *keys, size_t index, struct bytes *key)
{
    *key = bytes_in(keys, &summaries_of(keys)[index]);
    return &summaries_of(keys)[index];
}

void group_keys_free(struct group_keys *keys)
{
    builder_free(&keys->summaries);
    builder_free(&keys->bytes);
}

static bool add_entry(struct group_keys *keys, struct bytes key, uint64_t size)
{
    if (keys->count == 0 ||
        !bytes_equal(bytes_in(keys, &summaries_of(keys)[keys->count - 1]), key)) {
        struct key_summary summary = {.offset = keys->bytes.size, .length = key.size};
        put_bytes(&keys->summaries, &summary, sizeof summary);
        put_bytes(&keys->bytes, key.start, key.size);
        if (keys->summaries.has_failed || !builder_grow(&keys->bytes, 1) || keys->bytes.has_failed)
            return false;
        keys->count++;
    }
    summaries_of(keys)[keys->count - 1].entries++;
    summaries_of(keys)[keys->count - 1].size += size;
    return true;
}

static int compare_keys(const void *a, const void *b, void *keys)
{
    return bytes_compare(bytes_in(keys, a), bytes_in(keys, b));
}

/* A key's entries need not be next to each other: Flink sorts timers by time, for example. */
static void merge_repeats(struct group_keys *keys)
{
    struct key_summary *summaries = summaries_of(keys);
    size_t distinct = 1;
    qsort_r(summaries, keys->count, sizeof *summaries, compare_keys, keys);
    for (size_t i = 1; i < keys->count; i++) {
        if (compare_keys(&summaries[distinct - 1], &summaries[i], keys) != 0) {
            summaries[distinct++] = summaries[i];
            continue;
        }
        summaries[distinct - 1].entries += summaries[i].entries;
        summaries[distinct - 1].size += summaries[i].size;
    }
    keys->count = distinct;
}

int keys_of_next_group(const struct state *state, struct selection groups, struct group_keys *keys)
{
    groups.fails_early = true;
    struct reader reader = reader_start(state, groups);
    struct raw_entry entry;
    int result;
    keys->count = keys->summaries.size = keys->bytes.size = 0;
    while ((result = reader_next_entry(&reader, &entry)) > 0 &&
           (keys->count == 0 || entry.key_group == keys->group)) {
        keys->group = entry.key_group;
        if (!add_entry(keys, reader_entry_key(&reader, &entry),
                       entry.key.size + entry.value.size)) {
            result =
                error_with_errno(-ENOMEM, "cannot list the keys of state %s", state->name.json);
            break;
        }
    }
    reader_end(&reader);
    if (result < 0)
        keys->count = 0;
    if (keys->count > 0)
        merge_repeats(keys);
    return result < 0 ? result : keys->count > 0;
}

bool state_select_key(const struct state *state, struct bytes text, struct builder *key,
                      struct selection *selection)
{
    return engine_of(state)->select_key(state, text, key, selection);
}

bool state_refuses_key(const struct state *state, struct bytes text, struct builder *why)
{
    if (engine_of(state)->refuses_key)
        return engine_of(state)->refuses_key(state, text, why);
    struct builder key = {.start = NULL};
    struct selection selection;
    bool is_refused = state->has_exact_key && !state_select_key(state, text, &key, &selection);
    builder_free(&key);
    if (is_refused)
        put_string(why, "its keys are of another type, which 'blockfs state list' shows");
    return is_refused;
}

bool state_key_json(const struct state *state, struct bytes key, struct builder *out)
{
    return engine_of(state)->key_json(state, key, out);
}

/* Writes the key as a person would type it: a string bare, and anything else as JSON. */
static void put_key_text(const struct state *state, struct bytes key, struct builder *text)
{
    if (!state_key_json(state, key, text) || !state->has_text_key || text->has_failed)
        return;
    json_auto_t *json =
        json_loadb((const char *)text->start, text->size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    bool is_row = json_is_object(json);
    const json_t *value = is_row ? json_object_iter_value(json_object_iter(json)) : json;
    if (is_row && json_is_null(value))
        return;
    text->size = 0;
    if (json_is_integer(value))
        put_decimal(text, json_integer_value(value));
    else
        put_bytes(text, json_string_value(value), json_string_length(value));
}

struct file_name key_file_name(const struct state *state, uint32_t group, struct bytes key)
{
    struct builder text = {.start = NULL};
    struct builder encoded = {.start = NULL};
    struct selection sought;
    put_key_text(state, key, &text);
    bool is_found_by_text = state_select_key(state, built(&text), &encoded, &sought) &&
                            !sought.is_matched_by_engine && bytes_equal(sought.key, key) &&
                            group >= sought.first_group && group < sought.end_group;
    struct file_name name = is_found_by_text ? file_name_of(built(&text), group)
                                             : file_name_tagged(built(&text), group, key);
    builder_free(&text);
    builder_free(&encoded);
    return name;
}

static int find_tagged(const struct state *state, const char *name, uint32_t group,
                       struct builder *key)
{
    struct group_keys keys = {.count = 0};
    int result = keys_of_next_group(state, one_group(group), &keys);
    int error = result < 0 ? result : -ENOENT;
    for (size_t i = 0; i < keys.count && error; i++) {
        struct bytes candidate;
        group_key(&keys, i, &candidate);
        if (strcmp(key_file_name(state, group, candidate).text, name) == 0) {
            put_bytes(key, candidate.start, candidate.size);
            error = key->has_failed ? -ENOMEM : 0;
        }
    }
    group_keys_free(&keys);
    return error;
}

int key_of_file_name(const struct state *state, const char *name, struct builder *key,
                     struct selection *selection)
{
    uint32_t group;
    if (file_name_number(name, &group)) {
        int error = find_tagged(state, name, group, key);
        *selection = (struct selection){
            .first_group = group, .end_group = group + 1, .has_key = true, .key = built(key)};
        return error;
    }
    struct builder text = {.start = NULL};
    file_name_text(name, &text);
    bool is_key = !text.has_failed && state_select_key(state, built(&text), key, selection);
    builder_free(&text);
    return is_key ? 0 : -ENOENT;
}
