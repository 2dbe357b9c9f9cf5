/*
 * The key of a plan where no hash can confirm it: a range's, or one with an expression that is
 * beyond the evaluator. An expression is then computed only if its value is certain. Otherwise the
 * columns that it reads stand in for it.
 */
#include "spark/skew/search.h"

#include <errno.h>

/* A value that is the same in this zone as in UTC, on every row of a sample, depends on none. */
#define FAR_ZONE "+13:45"

/* It is certain if every reading gives a value for each row of the sample, and the same one. */
static bool find_certain(const struct key_question *question, const struct exchange_key *planned,
                         struct key_part *certain)
{
    struct builder list = {.start = NULL};
    readings_of_expression(question, planned, question->plan->zone, &list);
    if (!question->plan->zone)
        readings_of_expression(question, planned, FAR_ZONE, &list);
    question->arena->has_failed |= list.has_failed;
    const struct key_part *parts = (const struct key_part *)list.start;
    size_t columns = question->format->schema->field_count;
    bool agree = list.size > 0;
    for (size_t i = 0; agree && i < list.size / sizeof *parts; i++)
        agree =
            keys_have_same_values(question->sample, &(struct key){columns, 1, .parts = {parts[0]}},
                                  &(struct key){columns, 1, .parts = {parts[i]}});
    if (agree)
        *certain = parts[0];
    builder_free(&list);
    return agree;
}

static bool add_part(struct key *key, struct key_part part)
{
    if (key->count == KEY_MAX_PARTS)
        return false;
    key->parts[key->count++] = part;
    return true;
}

static struct key_part plain_part(const struct key_question *question, size_t column)
{
    return part_of_column(question, column, question->format->schema->fields[column].type);
}

static bool add_inputs(const struct key_question *question, const struct exchange_key *planned,
                       struct key *key)
{
    for (size_t i = 0; i < planned->read_count; i++) {
        struct key_part part = plain_part(question, planned->reads[i]);
        part.is_input = true;
        if (!key_has_column(key, key->count, part.column) && !add_part(key, part))
            return false;
    }
    return true;
}

static bool is_beyond_evaluator(const struct key_question *question)
{
    const struct exchange *plan = question->plan;
    bool is_beyond = false;
    for (size_t i = 0; !is_beyond && i < plan->key_count; i++) {
        struct builder list = {.start = NULL};
        if (!plan->keys[i].is_column)
            readings_of_expression(question, &plan->keys[i], plan->zone, &list);
        is_beyond = !plan->keys[i].is_column && list.size == 0;
        builder_free(&list);
    }
    return is_beyond;
}

/* Returns false for too many parts. */
static bool add_parts(const struct key_question *question, bool is_unexplained,
                      struct key_answer *answer)
{
    const struct exchange *plan = question->plan;
    /* If every part of a hash has a reading, and yet the search failed, then one is misread. */
    bool is_refuted = is_unexplained && !is_beyond_evaluator(question);
    bool fits = true;
    for (const struct exchange_key *planned = plan->keys;
         fits && planned < plan->keys + plan->key_count; planned++) {
        struct key_part part;
        if (planned->is_column) {
            part = plain_part(question, planned->reads[0]);
            part.words = planned->words;
            fits = add_part(&answer->key, part);
        } else if (!is_refuted && find_certain(question, planned, &part)) {
            fits = add_part(&answer->key, part);
        } else {
            answer->has_inputs = true;
            fits = add_inputs(question, planned, &answer->key);
        }
    }
    answer->has_inputs |= is_refuted;
    return fits;
}

int key_take_unhashed(const struct key_question *question, bool is_unexplained,
                      struct key_answer *answer)
{
    *answer = (struct key_answer){KEY_UNEXPLAINED,
                                  .key.column_count = question->format->schema->field_count};
    if (add_parts(question, is_unexplained, answer) && answer->key.count > 0 &&
        !key_is_scattered(question->sample, &answer->key))
        answer->verdict = KEY_FOUND;
    return question->arena->has_failed ? -ENOMEM : 0;
}
