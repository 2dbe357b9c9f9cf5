#include "spark/skew/search.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

enum {
    PLENTY_OF_KEYS = 64,  /* so many do not all fall right by chance, even among two reducers */
    STEPS = 12 * 1000000, /* for each pattern */
};

/* How likely it may be that a wrong choice explains the sample, where it has only a few keys. */
#define MOST_CHANCE (1.0 / 32)

/* Which columns may follow one another. The stricter ones reach longer keys in their steps. */
enum pattern {
    PLANNED,
    LEADING,   /* 0, 1, 2 and so on, as an aggregate has them */
    ASCENDING, /* in the order of the row */
    ANY_ORDER,
    PATTERN_COUNT
};

/* One way to hash a column or an expression, and its value in the row that is tried first. */
struct reading {
    struct key_part part;
    struct sql_value probe;
};

struct search {
    const struct key_question *question;
    struct key_answer *answer;
    size_t column_count;
    struct builder listed;
    const struct reading *readings; /* those, by column or by the plan's key, the likeliest first */
    size_t *first_reading;          /* of each column or key, and then their number */
    struct sampled_row probe;
    size_t last_misfit; /* a row that refutes one choice tends to refute the next */
    enum pattern pattern;
    int64_t steps[PATTERN_COUNT];
    struct key trial;
    bool has_rival; /* a second choice explains the sample, with other values */
};

/* A null says nothing about its column, so the row with the fewest is tried first. */
static struct sampled_row choose_probe(const struct row_sample *sample, size_t column_count)
{
    struct sampled_row best = row_sample_at(sample, 0);
    size_t fewest = SIZE_MAX;
    for (size_t i = 0; i < sample->count && fewest > 0; i++) {
        struct sampled_row row = row_sample_at(sample, i);
        size_t nulls = row.bytes.size < sql_fixed_size(column_count) ? SIZE_MAX : 0;
        for (size_t at = 0; nulls < SIZE_MAX && at < sql_null_bits_size(column_count); at += 8)
            nulls += (size_t)__builtin_popcountll(sql_word_at(row.bytes.start + at));
        best = nulls < fewest ? row : best;
        fewest = nulls < fewest ? nulls : fewest;
    }
    return best;
}

static void add_reading(struct search *search, struct key_part part)
{
    struct reading reading = {.part = part};
    struct sql_room room;
    struct bytes *bytes = &reading.probe.bytes;
    if (!key_part_value(&part, search->column_count, search->probe.bytes, &room, &reading.probe))
        return;
    if (reading.probe.is_null || sql_width(part.type) > 0)
        *bytes = (struct bytes){.size = 0};
    else if (part.program)
        bytes->start =
            (const uint8_t *)arena_copy(search->question->arena, bytes->start, bytes->size);
    put_bytes(&search->listed, &reading, sizeof reading);
}

static void add_column(struct search *search, size_t column, const char *words)
{
    const struct sql_type *types[MOST_READINGS];
    size_t count = readings_of_column(search->question, column, types);
    for (size_t i = 0; i < count; i++) {
        struct key_part part = part_of_column(search->question, column, types[i]);
        part.words = words;
        add_reading(search, part);
    }
}

static void add_expression(struct search *search, const struct exchange_key *key)
{
    struct builder parts = {.start = NULL};
    readings_of_expression(search->question, key, search->question->plan->zone, &parts);
    for (size_t i = 0; i < parts.size / sizeof(struct key_part); i++)
        add_reading(search, ((const struct key_part *)parts.start)[i]);
    search->listed.has_failed |= parts.has_failed;
    builder_free(&parts);
}

static void list_readings(struct search *search, size_t count)
{
    const struct exchange *plan = search->question->plan;
    for (size_t i = 0; i < count; i++) {
        if (!plan)
            add_column(search, i, NULL);
        else if (plan->keys[i].is_column)
            add_column(search, plan->keys[i].reads[0], plan->keys[i].words);
        else
            add_expression(search, &plan->keys[i]);
        search->first_reading[i + 1] = search->listed.size / sizeof *search->readings;
    }
    search->readings = (const struct reading *)search->listed.start;
}

static bool explains_sample(struct search *search)
{
    const struct row_sample *sample = search->question->sample;
    for (size_t tried = 0, i = search->last_misfit; tried < sample->count; tried++) {
        struct sampled_row row = row_sample_at(sample, i);
        search->steps[search->pattern] -= (int64_t)search->trial.count;
        if (!key_explains(&search->trial, row.bytes, row.reducer, search->question->reducers)) {
            search->last_misfit = i;
            return false;
        }
        i = i + 1 < sample->count ? i + 1 : 0;
    }
    return true;
}

bool keys_have_same_values(const struct row_sample *sample, const struct key *a,
                           const struct key *b)
{
    for (size_t i = 0; i < sample->count; i++) {
        uint64_t first;
        uint64_t second;
        if (!key_fingerprint(a, row_sample_at(sample, i).bytes, &first) ||
            !key_fingerprint(b, row_sample_at(sample, i).bytes, &second) || first != second)
            return false;
    }
    return true;
}

static void take_trial(struct search *search)
{
    struct key_answer *answer = search->answer;
    if (answer->key.count == 0)
        answer->key = search->trial;
    if (search->pattern == PLANNED) { /* The likeliest readings come first. */
        search->steps[PLANNED] = 0;
        return;
    }
    bool has_other_columns = false;
    for (size_t i = 0; i < search->trial.count; i++)
        has_other_columns |=
            !key_has_column(&answer->key, answer->key.count, search->trial.parts[i].column);
    if (!has_other_columns)
        return;
    if (!keys_have_same_values(search->question->sample, &answer->key, &search->trial))
        search->has_rival = true;
    else if (answer->twin.count == 0)
        answer->twin = search->trial;
}

/* The columns [first, end), or the plan's key, that may come at `place` in the key. */
static void find_columns(const struct search *search, size_t place, size_t *first, size_t *end)
{
    if (search->pattern == PLANNED) {
        *first = place;
        *end = place + 1;
        return;
    }
    *first = 0;
    *end = search->column_count;
    if (search->pattern != ANY_ORDER && place > 0)
        *first = search->trial.parts[place - 1].column + 1;
    /* Columns of nulls have no readings, and are passed over. */
    while (search->pattern == LEADING && *first < *end &&
           search->first_reading[*first] == search->first_reading[*first + 1])
        ++*first;
    if (search->pattern == LEADING && *first < *end)
        *end = *first + 1;
}

/* `seed` is the probe's hash of the parts before `place`. */
/* NOLINTNEXTLINE(misc-no-recursion): KEY_MAX_PARTS bounds it. */
static void extend(struct search *search, size_t place, uint32_t seed)
{
    size_t first;
    size_t end;
    find_columns(search, place, &first, &end);
    struct key_part *part = &search->trial.parts[place];
    for (size_t i = search->first_reading[first];
         i < search->first_reading[end] && search->steps[search->pattern] > 0; i++) {
        const struct reading *reading = &search->readings[i];
        search->steps[search->pattern] -= 1 + (int64_t)reading->probe.bytes.size / 16;
        if (search->pattern == ANY_ORDER &&
            key_has_column(&search->trial, place, reading->part.column))
            continue;
        *part = reading->part;
        uint32_t hash = seed;
        if (!key_part_hash(part, &reading->probe, &hash))
            continue;
        if (place + 1 < search->trial.count)
            extend(search, place + 1, hash);
        else if (sql_partition(hash, search->question->reducers) == search->probe.reducer &&
                 explains_sample(search))
            take_trial(search);
    }
}

static void try_pattern(struct search *search, enum pattern pattern, size_t count)
{
    search->pattern = pattern;
    search->trial.count = count;
    extend(search, 0, SQL_HASH_SEED);
}

/* What the sample holds of a choice of columns. */
struct variety {
    size_t values;
    bool is_scattered; /* some value lies in two reducers */
};

/* Counts no further than `most`, which is at most PLENTY_OF_KEYS. */
static struct variety variety_of(const struct row_sample *sample, const struct key *key,
                                 size_t most)
{
    uint64_t seen[PLENTY_OF_KEYS];
    uint32_t reducers[PLENTY_OF_KEYS];
    struct variety variety = {.values = 0};
    for (size_t i = 0; i < sample->count && variety.values < most; i++) {
        struct sampled_row row = row_sample_at(sample, i);
        size_t at = 0;
        if (!key_fingerprint(key, row.bytes, &seen[variety.values]))
            continue;
        reducers[variety.values] = row.reducer;
        while (seen[at] != seen[variety.values])
            at++;
        variety.is_scattered |= reducers[at] != row.reducer;
        variety.values += at == variety.values;
    }
    return variety;
}

bool key_is_scattered(const struct row_sample *sample, const struct key *key)
{
    return variety_of(sample, key, PLENTY_OF_KEYS).is_scattered;
}

/*
 * A wrong choice puts each of its distinct values in the right reducer with a chance of one in
 * `reducers`. Only those made of columns with as few values as the key have a chance worth
 * counting, and a column that is scattered has none by itself.
 */
static bool could_be_chance(const struct search *search)
{
    const struct row_sample *sample = search->question->sample;
    const struct key *key = &search->answer->key;
    size_t values = variety_of(sample, key, PLENTY_OF_KEYS).values;
    if (values == PLENTY_OF_KEYS)
        return false;
    size_t rivals = 0;
    for (size_t i = 0; i < search->first_reading[search->column_count]; i++) {
        struct key single = {search->column_count, 1, .parts = {search->readings[i].part}};
        struct variety variety = variety_of(sample, &single, values + 1);
        rivals += variety.values <= values && (key->count > 1 || !variety.is_scattered);
    }
    return pow((double)rivals, (double)key->count) >
           MOST_CHANCE * pow(search->question->reducers, (double)values);
}

/* The plan vouches for a column, but only the hash vouches for what was computed. */
static bool could_be_miscomputed(const struct search *search)
{
    const struct key *key = &search->answer->key;
    double rivals = 1;
    bool is_computed = false;
    for (size_t place = 0; place < key->count; place++) {
        if (key->parts[place].column != KEY_NO_COLUMN)
            continue;
        is_computed = true;
        rivals *= (double)(search->first_reading[place + 1] - search->first_reading[place]);
    }
    size_t values = variety_of(search->question->sample, key, PLENTY_OF_KEYS).values;
    return is_computed && rivals > MOST_CHANCE * pow(search->question->reducers, (double)values);
}

static enum key_verdict find_key(struct search *search)
{
    const struct key *found = &search->answer->key;
    const struct exchange *plan = search->question->plan;
    if (plan) {
        try_pattern(search, PLANNED, plan->key_count);
        if (found->count == 0)
            return KEY_UNEXPLAINED;
        return could_be_miscomputed(search) ? KEY_UNCERTAIN : KEY_FOUND;
    }
    if (search->question->reducers == 1)
        return KEY_UNCERTAIN;
    for (size_t count = 1;
         found->count == 0 && count <= search->column_count && count <= KEY_MAX_PARTS; count++)
        for (enum pattern pattern = LEADING; pattern < PATTERN_COUNT; pattern++)
            try_pattern(search, pattern, count);
    if (found->count == 0)
        return KEY_UNEXPLAINED;
    return search->has_rival || could_be_chance(search) ? KEY_UNCERTAIN : KEY_FOUND;
}

int key_search(const struct key_question *question, struct key_answer *answer)
{
    size_t columns = question->format->schema->field_count;
    size_t count = question->plan ? question->plan->key_count : columns;
    struct search search = {question,
                            answer,
                            columns,
                            .first_reading = calloc(count + 1, sizeof *search.first_reading),
                            .probe = choose_probe(question->sample, columns),
                            .steps = {STEPS, STEPS, STEPS, 3 * (int64_t)STEPS},
                            .trial = {columns, .is_hashed = true}};
    *answer = (struct key_answer){.verdict = KEY_UNEXPLAINED};
    if (search.first_reading)
        list_readings(&search, count);
    bool has_memory =
        search.first_reading && !search.listed.has_failed && !question->arena->has_failed;
    if (has_memory)
        answer->verdict = find_key(&search);
    builder_free(&search.listed);
    free(search.first_reading);
    return has_memory ? 0 : -ENOMEM;
}
