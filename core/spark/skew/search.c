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

/* One way to hash a column, and its value in the row that is tried first. */
struct reading {
    struct key_part part;
    struct sql_value probe;
};

struct search {
    const struct key_question *question;
    struct key_answer *answer;
    size_t column_count;
    struct reading *readings; /* by column, the likeliest first */
    size_t *first_reading;    /* of each column, and then their number */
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

static void list_readings(struct search *search)
{
    size_t count = 0;
    for (size_t column = 0; column < search->column_count; column++) {
        const struct sql_type *types[MOST_READINGS];
        size_t type_count = readings_of_column(search->question, column, types);
        for (size_t i = 0; i < type_count; i++) {
            struct reading *reading = &search->readings[count];
            reading->part = (struct key_part){column, types[i], false};
            count += key_part_value(&reading->part, search->column_count, search->probe.bytes,
                                    &reading->probe);
        }
        search->first_reading[column + 1] = count;
    }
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

static bool has_column(const struct key *key, size_t count, size_t column)
{
    for (size_t i = 0; i < count; i++)
        if (key->parts[i].column == column)
            return true;
    return false;
}

static bool have_same_values(const struct row_sample *sample, const struct key *a,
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
    bool has_other_columns = false;
    for (size_t i = 0; i < search->trial.count; i++)
        has_other_columns |=
            !has_column(&answer->key, answer->key.count, search->trial.parts[i].column);
    if (!has_other_columns)
        return;
    if (!have_same_values(search->question->sample, &answer->key, &search->trial))
        search->has_rival = true;
    else if (answer->twin.count == 0)
        answer->twin = search->trial;
}

/* The columns [first, end) that may come at `place` in the key. */
static void find_columns(const struct search *search, size_t place, size_t *first, size_t *end)
{
    *first = 0;
    *end = search->column_count;
    if (search->pattern == PLANNED)
        *first = search->question->planned->parts[place].column;
    else if (search->pattern != ANY_ORDER && place > 0)
        *first = search->trial.parts[place - 1].column + 1;
    /* Columns of nulls have no readings, and are passed over. */
    while (search->pattern == LEADING && *first < *end &&
           search->first_reading[*first] == search->first_reading[*first + 1])
        ++*first;
    if (search->pattern <= LEADING && *first < *end)
        *end = *first + 1;
}

static bool is_widened(const struct search *search, size_t place)
{
    const struct sql_type *type = search->trial.parts[place].type;
    return search->pattern == PLANNED && search->question->planned->parts[place].is_widened &&
           type && type->kind >= SQL_TINYINT && type->kind <= SQL_INT;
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
        if (search->pattern == ANY_ORDER && has_column(&search->trial, place, reading->part.column))
            continue;
        *part = reading->part;
        part->is_widened = is_widened(search, place);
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
        struct key single = {search->column_count, 1, {search->readings[i].part}};
        struct variety variety = variety_of(sample, &single, values + 1);
        rivals += variety.values <= values && (key->count > 1 || !variety.is_scattered);
    }
    return pow((double)rivals, (double)key->count) >
           MOST_CHANCE * pow(search->question->reducers, (double)values);
}

static enum key_verdict find_key(struct search *search)
{
    const struct key *found = &search->answer->key;
    const struct key *planned = search->question->planned;
    if (planned) {
        try_pattern(search, PLANNED, planned->count);
        return found->count > 0 ? KEY_FOUND : KEY_UNEXPLAINED;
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
    size_t count = question->format->schema->field_count;
    struct search search = {question,
                            answer,
                            count,
                            calloc(count * MOST_READINGS + 1, sizeof *search.readings),
                            calloc(count + 1, sizeof *search.first_reading),
                            choose_probe(question->sample, count),
                            .steps = {STEPS, STEPS, STEPS, 3 * (int64_t)STEPS},
                            .trial.column_count = count};
    *answer = (struct key_answer){.verdict = KEY_UNEXPLAINED};
    bool has_memory = search.readings && search.first_reading;
    if (has_memory) {
        list_readings(&search);
        answer->verdict = find_key(&search);
    }
    free(search.readings);
    free(search.first_reading);
    return has_memory && !question->arena->has_failed ? 0 : -ENOMEM;
}
