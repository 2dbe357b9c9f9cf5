#include "state/queries/key_search.h"

#include "base/error.h"
#include "base/log.h"
#include "state/interface/keys.h"

#include <errno.h>

static void add_reading(struct key_readings *readings, struct bytes text, bool is_tagged)
{
    struct key_reading *reading = &readings->all[readings->count++];
    *reading = (struct key_reading){.is_tagged = is_tagged};
    put_bytes(&reading->text, text.start, text.size);
    builder_string(&reading->text);
}

/* The text as it is, and then as the name of a file in keys/ if it could be one. */
static void add_readings(struct key_readings *readings, const char *text, size_t size)
{
    struct builder plain = {.start = NULL};
    uint32_t group;
    add_reading(readings, (struct bytes){(const uint8_t *)text, size}, false);
    file_name_text(text, &plain);
    if (file_name_number(text, &group))
        add_reading(readings, bytes_of(text), true);
    else if (plain.size < strlen(text) && strcmp(file_name_of(built(&plain), 0).text, text) == 0)
        add_reading(readings, built(&plain), false);
    builder_free(&plain);
}

/* People copy keys from a dump with their quotes, which are also the only way to type a NUL. */
int key_readings_make(struct key_readings *readings, const char *typed)
{
    json_auto_t *quoted = json_loads(typed, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    readings->count = 0;
    add_reading(readings, bytes_of(typed), false);
    add_readings(readings, typed, strlen(typed));
    readings->all[0].search = SEARCH_LIKELY_GROUP;
    readings->all[1].search = SEARCH_AFTER_LIKELY;
    if (json_is_string(quoted))
        add_readings(readings, json_string_value(quoted), json_string_length(quoted));
    for (size_t i = 0; i < readings->count; i++)
        if (readings->all[i].text.has_failed)
            return error_explain(-ENOMEM, "out of memory");
    return 0;
}

void key_readings_free(struct key_readings *readings)
{
    for (size_t i = 0; i < readings->count; i++)
        builder_free(&readings->all[i].text);
}

static int select_tagged(const char *name, const struct state *state, struct selection groups,
                         struct builder *key, struct selection *sought)
{
    uint32_t group;
    if (!file_name_number(name, &group) || group < groups.first_group || group >= groups.end_group)
        return 0;
    int error = key_of_file_name(state, name, key, sought);
    return error == -ENOENT ? 0 : error ? error : 1;
}

int key_reading_select(const struct key_reading *reading, const struct state *state,
                       struct selection groups, struct builder *key, struct selection *sought)
{
    if (reading->is_tagged)
        return select_tagged((const char *)reading->text.start, state, groups, key, sought);
    if (!state_select_key(state, built(&reading->text), key, sought))
        return key->has_failed ? error_explain(-ENOMEM, "out of memory") : 0;
    if (!state->has_exact_key) { /* so its group is not certain */
        sought->first_group = 0;
        sought->end_group = UINT32_MAX;
    }
    if (reading->search == SEARCH_AFTER_LIKELY && !sought->has_likely_group)
        return 0;
    if (reading->search == SEARCH_LIKELY_GROUP && sought->has_likely_group)
        groups = selection_within(groups, one_group(sought->likely_group));
    *sought = selection_within(*sought, groups);
    return 1;
}

static bool could_have(const struct state *state, const struct key_readings *readings)
{
    struct builder why = {.start = NULL};
    bool is_possible = false;
    for (size_t i = 0; i < readings->count && !is_possible; i++)
        is_possible = readings->all[i].is_tagged ||
                      !state_refuses_key(state, built(&readings->all[i].text), &why);
    builder_free(&why);
    return is_possible;
}

/* Engines start the names of their own states so, as in _timer_state/… and $rowCounter_…. */
static bool is_engines_own(const struct state *state)
{
    return state->name.text.start[0] == '_' || state->name.text.start[0] == '$';
}

int key_explain_absence(const struct query *query, const struct key_readings *readings)
{
    const struct state *example = NULL;
    for (struct state_operator *op = NULL;
         query_next_operator(query, query->sides[0].snapshot, &op);) {
        for (const struct state *state = NULL; query_next_state(query, op, &state);) {
            if (could_have(state, readings)) {
                log_line(BFS_LOG_INFO, "no entry has the key '%s'", query->key);
                return 0;
            }
            if (!example || (is_engines_own(example) && !is_engines_own(state)))
                example = state;
        }
    }
#define NOT_UNDERSTOOD "'%s' is not understood as a key of any selected state: "
    if (!example)
        return error_explain(-EINVAL, NOT_UNDERSTOOD "none of them has keys", query->key);
    struct builder why = {.start = NULL};
    state_refuses_key(example, bytes_of(query->key), &why);
    error_explain(-EINVAL, NOT_UNDERSTOOD "in state %s of %s, %s", query->key, example->name.json,
                  example->owner->label, builder_string(&why));
    builder_free(&why);
    return -EINVAL;
}
