/*
 * A key's rows on the left times those on the right is what a join puts out for it. The join
 * multiplies if that is ten times what it reads: for one key that outweighs whole reducers, or for
 * all keys together. A one-to-many join never does, since it puts out less than it reads.
 */
#include "spark/skew/rules.h"

#include "base/error.h"
#include "spark/skew/census.h"
#include "spark/skew/record_join.h"
#include "spark/skew/record_keys.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    GROWTH = 10,
    MANY_ROWS = JOIN_MANY_ROWS,
    KEY_FACTOR = 5,          /* a key is named with so many fair shares of the output */
    MOST_LISTED = 100,       /* keys with 1% of a reducer */
    SEARCHED_REDUCERS = 256, /* for rows that the log counts and no suspect explains */
    SEARCHED_REMOTELY = 8,
    SEARCHED_BYTES = 256 << 20,
    FETCHED_BYTES = 16 << 20, /* of an RDD's join; of a larger one, one reducer is read */
};

static const double EVEN_MARGIN = 1.2; /* for the error of the estimates */

struct product {
    const struct hot_key *key; /* as one of the sides lists it */
    uint64_t rows[2];
};

struct join {
    struct profile *const *sides;
    bool *is_examined; /* by reducer */
    struct product worst;
    double found;          /* what the examined reducers put out for keys that multiply */
    double typical_output; /* the part of that from the left side's typical reducer */
    size_t examined;
};

static bool gives_pairs(const struct logged_shuffle *logged)
{
    const struct consumer *consumer = &logged->consumer;
    return consumer->kind == CONSUMER_JOIN && consumer->join.type != JOIN_LEFT_SEMI &&
           consumer->join.type != JOIN_LEFT_ANTI;
}

bool join_can_multiply(const struct logged_shuffle *one, const struct logged_shuffle *other)
{
    const struct consuming_join *join = &one->consumer.join;
    if (!gives_pairs(one) || other->consumer.kind != CONSUMER_JOIN)
        return false;
    if (join->partner < 0)
        return other != one && join->output_rows >= MANY_ROWS;
    return join->partner == other->id && other->consumer.join.partner == one->id;
}

static double output_of(const struct product *product)
{
    return (double)product->rows[0] * (double)product->rows[1];
}

/* A null matches nothing, and a side with a few rows for a key cannot multiply the other. */
static bool may_multiply(const struct hot_key *key)
{
    return !key->has_null && key->rows > GROWTH;
}

static void add_product(struct join *join, struct product product)
{
    if (MIN(product.rows[0], product.rows[1]) <= GROWTH)
        return;
    join->found += output_of(&product);
    if (output_of(&product) > output_of(&join->worst))
        join->worst = product;
}

/* Adds the keys that are frequent on one side. Those that are on both count with the left. */
static int add_products(struct join *join, size_t reducer, int side)
{
    const struct reducer_keys *own = join->sides[side]->counted[reducer];
    const struct reducer_keys *theirs = join->sides[!side]->counted[reducer];
    if (!own || !theirs || own->count > MOST_LISTED)
        return 0;
    uint64_t matches[MOST_LISTED];
    bool lacks_some = false;
    for (size_t i = 0; i < own->count; i++) {
        const struct hot_key *match = reducer_keys_find(theirs, own->all[i].fingerprint);
        matches[i] = match ? match->rows : 0;
        lacks_some |= !match && may_multiply(&own->all[i]) && theirs->rows > theirs->distinct;
    }
    int error =
        lacks_some ? hot_keys_match(join->sides[!side]->keys, join->sides[side]->keys, own, matches)
                   : 0;
    for (size_t i = 0; !error && i < own->count; i++) {
        struct product product = {.key = &own->all[i]};
        product.rows[side] = own->all[i].rows;
        product.rows[!side] = matches[i];
        if (may_multiply(product.key) &&
            (side == 0 || !reducer_keys_find(theirs, product.key->fingerprint)))
            add_product(join, product);
    }
    return error == -ENODATA ? 0 : error;
}

static int examine(struct join *join, size_t reducer)
{
    if (join->is_examined[reducer])
        return 0;
    join->is_examined[reducer] = true;
    join->examined++;
    double before = join->found;
    int error = 0;
    for (int side = 0; !error && side < 2; side++)
        error = profile_count(join->sides[side], reducer);
    for (int side = 0; !error && side < 2; side++)
        error = add_products(join, reducer, side);
    if (reducer == join->sides[0]->middle)
        join->typical_output = join->found - before;
    return error;
}

static bool has_repeated_key(const struct reducer_keys *reducer)
{
    for (size_t i = 0; reducer && i < reducer->count; i++)
        if (may_multiply(&reducer->all[i]))
            return true;
    return false;
}

static int examine_suspects(struct join *join)
{
    int error = 0;
    for (size_t reducer = 0; !error && reducer < join->sides[0]->stats->reducers; reducer++)
        if (has_repeated_key(join->sides[0]->counted[reducer]) ||
            has_repeated_key(join->sides[1]->counted[reducer]))
            error = examine(join, reducer);
    return error;
}

/* These are for all maps, also those of other nodes. */

static double all_input(const struct join *join)
{
    return join->sides[0]->rows * join->sides[0]->all_to_seen +
           join->sides[1]->rows * join->sides[1]->all_to_seen;
}

static double for_all_maps(const struct join *join, double output)
{
    return output * join->sides[0]->all_to_seen * join->sides[1]->all_to_seen;
}

/* What comes out if all keys are alike, and the side with more keys has those of the other. */
static double even_output(const struct join *join)
{
    const struct profile *left = join->sides[0];
    const struct profile *right = join->sides[1];
    double left_rows = (double)left->typical->rows / (double)MAX(left->typical->distinct, 1);
    double right_rows = (double)right->typical->rows / (double)MAX(right->typical->distinct, 1);
    return left_rows * right_rows * MIN(left->distinct, right->distinct);
}

/* It is negative if unknown, or if rows went in that are not: from a stream's state, or other maps.
 */
static double logged_output(const struct join *join)
{
    const struct logged_shuffle *left = join->sides[0]->logged;
    bool knows_input = !left->consumer.join.is_stateful && left->all_maps >= 0 &&
                       join->sides[1]->logged->all_maps >= 0;
    return knows_input ? (double)left->consumer.join.output_rows : -1;
}

static bool key_multiplies(double key_input, double key_output, double all_input, size_t reducers)
{
    double fair_input = all_input / (double)MAX(reducers, GROWTH);
    return key_output >= MANY_ROWS && key_output >= GROWTH * MAX(key_input, fair_input);
}

bool join_multiplies_all(double input, double output)
{
    return output >= MAX(GROWTH * input, MANY_ROWS);
}

static bool key_stands_out(double key_output, double all_output, size_t reducers)
{
    return key_output >= KEY_FACTOR * all_output / MAX((double)reducers, 2.0 * KEY_FACTOR);
}

static bool has_multiplying_key(const struct join *join)
{
    const struct product *worst = &join->worst;
    double output = for_all_maps(join, output_of(worst));
    double input = (double)worst->rows[0] * join->sides[0]->all_to_seen +
                   (double)worst->rows[1] * join->sides[1]->all_to_seen;
    return MIN(worst->rows[0], worst->rows[1]) > 1 &&
           key_multiplies(input, output, all_input(join), join->sides[0]->planned);
}

/* More rows came out than even keys would give, and the keys so far explain less than half. */
static bool has_unexplained_output(const struct join *join)
{
    double beyond = logged_output(join) - MAX(all_input(join), EVEN_MARGIN * even_output(join));
    return beyond >= MANY_ROWS && 2 * for_all_maps(join, join->found) < beyond;
}

/* Such a key can hide in a reducer of the usual size. The larger ones are still the likelier. */
static int search(struct join *join)
{
    const struct shuffle_stats *left = join->sides[0]->stats;
    uint64_t *sizes = calloc(left->reducers, sizeof *sizes);
    if (!sizes)
        return error_explain(-ENOMEM, "out of memory");
    for (size_t reducer = 0; reducer < left->reducers; reducer++)
        sizes[reducer] =
            left->reducer_bytes[reducer] + join->sides[1]->stats->reducer_bytes[reducer];
    size_t largest[SEARCHED_REDUCERS];
    size_t most = profile_is_remote(join->sides[0]) ? SEARCHED_REMOTELY : SEARCHED_REDUCERS;
    size_t count = highest_scores(sizes, left->reducers, largest, most);
    int error = 0;
    for (uint64_t i = 0, bytes = 0;
         !error && i < count && bytes < SEARCHED_BYTES && has_unexplained_output(join); i++) {
        bytes += sizes[largest[i]];
        error = examine(join, largest[i]);
    }
    free(sizes);
    return error;
}

/*
 * The log counts fewer if the join has a condition, or has not run to its end. Without its count,
 * keys that are too small to be listed and matched are taken to be on both sides.
 */
static double all_output(const struct join *join)
{
    double unexamined = (double)join->sides[0]->busy - (double)join->examined;
    /* The worst key alone says nothing of other reducers, even if it lies in the typical one. */
    double typical = MIN(join->typical_output, join->found - output_of(&join->worst));
    double estimate = for_all_maps(join, join->found + typical * MAX(unexamined, 0));
    if (logged_output(join) < 0 &&
        join->sides[0]->typical->count + join->sides[1]->typical->count == 0)
        return estimate + even_output(join);
    return logged_output(join) * 2 >= estimate ? logged_output(join) : estimate;
}

static uint64_t whole_number(double number)
{
    return (uint64_t)MIN(number + 0.5, 0x1p62);
}

static int blame_key(const struct join *join, int side, struct diagnosis *diagnosis)
{
    struct profile *own = join->sides[side];
    const struct product *worst = &join->worst;
    diagnosis->reducer = worst->key->reducer;
    diagnosis->key = reducer_keys_find(own->counted[diagnosis->reducer], worst->key->fingerprint);
    diagnosis->key_count = 1;
    diagnosis->share = MIN(for_all_maps(join, output_of(worst)) / all_output(join), 1);
    diagnosis->join.rows = worst->rows[side];
    diagnosis->join.partner_rows = worst->rows[!side];
    if (!(diagnosis->join.values = hot_keys_copy_values(own->keys, worst->key->values)))
        return error_explain(-ENOMEM, "out of memory");
    return diagnosis->key ? hot_keys_list_reducer(own->keys, worst->key->reducer) : 0;
}

static int blame(const struct join *join, int side, struct diagnosis *diagnosis)
{
    const struct profile *own = join->sides[side];
    const struct profile *other = join->sides[!side];
    *diagnosis = (struct diagnosis){
        CAUSE_JOIN_MULTIPLIES, .reducer = own->largest, .share = 1 / (double)own->busy,
        .join = {other->logged->id, .rows = whole_number(own->rows / MAX(own->distinct, 1)),
                 .partner_rows = whole_number(other->rows / MAX(other->distinct, 1)),
                 .input_rows = whole_number(all_input(join)),
                 .output_rows = whole_number(all_output(join))}};
    bool stands_out =
        key_stands_out(for_all_maps(join, output_of(&join->worst)), all_output(join), own->planned);
    return join->worst.key && stands_out ? blame_key(join, side, diagnosis) : 0;
}

/*
 * A condition may drop most pairs, as when each fact is joined with one version of its key. To test
 * a pair costs far less than to put it out, so it counts for a tenth.
 */
static double weighed_output(const struct join *join)
{
    if (!join->sides[0]->logged->consumer.join.has_condition)
        return all_output(join);
    return MAX(logged_output(join), all_output(join) / GROWTH);
}

/*
 * In a chain of joins on one key, the right side's rows come through an earlier join, which may
 * drop them or add others. So only a key counts there, and only if the log shows its rows coming
 * out.
 */
static bool multiplies(const struct join *join)
{
    if (join->sides[0]->logged->consumer.join.partner < 0)
        return has_multiplying_key(join) &&
               2 * logged_output(join) >= for_all_maps(join, output_of(&join->worst));
    return has_multiplying_key(join) || join_multiplies_all(all_input(join), weighed_output(join));
}

int join_judge(struct profile *const sides[2], struct diagnosis *const diagnoses[2])
{
    int error = 0;
    /* The log's count can be judged only against the rows that went in. */
    for (int side = 0; !error && side < 2; side++)
        if (sides[side]->logged->consumer.join.output_rows >= MANY_ROWS || sides[!side]->typical)
            error = profile_count(sides[side], sides[side]->middle);
    size_t reducers = sides[0]->stats->reducers;
    if (error || !sides[0]->typical || !sides[1]->typical || sides[1]->stats->reducers != reducers)
        return error;
    struct join join = {sides, .is_examined = calloc(reducers, sizeof *join.is_examined)};
    if (!join.is_examined)
        return error_explain(-ENOMEM, "out of memory");
    error = examine_suspects(&join);
    if (!error && has_unexplained_output(&join))
        error = search(&join);
    for (int side = 1; !error && side >= 0 && multiplies(&join); side--)
        error = blame(&join, side, diagnoses[side]);
    free(join.is_examined);
    return error;
}

/* ---- A join of PySpark's RDDs, whose output no log counts ---- */

static int blame_record_key(struct profile *profile, const struct record_join *join,
                            struct diagnosis *diagnosis)
{
    diagnosis->reducer = join->reducer;
    diagnosis->key_count = 1;
    diagnosis->join.values = join->values;
    diagnosis->join.rows = join->left_rows;
    diagnosis->join.partner_rows = join->right_rows;
    int error = profile_count(profile, join->reducer);
    diagnosis->key = reducer_keys_find(profile->counted[join->reducer], join->fingerprint);
    return !error && diagnosis->key ? hot_keys_list_reducer(profile->keys, join->reducer) : error;
}

/* If only one reducer was read, its keys but the worst stand for those of the others. */
static int judge_record_join(struct profile *profile, const struct record_join *join,
                             double reducers_per_read, struct diagnosis *diagnosis)
{
    double scale = profile->all_to_seen;
    double key_input = ((double)join->left_rows + (double)join->right_rows) * scale;
    double key_output = (double)join->left_rows * (double)join->right_rows * scale * scale;
    double input = key_input + ((double)join->input_rows * scale - key_input) * reducers_per_read;
    double output =
        key_output + ((double)join->output_rows * scale * scale - key_output) * reducers_per_read;
    bool has_key = MIN(join->left_rows, join->right_rows) > 1 &&
                   key_multiplies(key_input, key_output, input, profile->planned);
    if (!has_key && !join_multiplies_all(input, output))
        return 0;
    bool stands_out = key_stands_out(key_output, output, profile->planned);
    *diagnosis =
        (struct diagnosis){CAUSE_JOIN_MULTIPLIES, .reducer = profile->largest,
                           .share = stands_out ? key_output / output : 1 / (double)profile->busy,
                           .join = {.partner = -1,
                                    .rows = join->matched_left_rows / join->matched_keys,
                                    .partner_rows = join->matched_right_rows / join->matched_keys,
                                    .input_rows = whole_number(input),
                                    .output_rows = whole_number(output)}};
    return stands_out ? blame_record_key(profile, join, diagnosis) : 0;
}

int join_judge_records(struct profile *profile, struct diagnosis *diagnosis)
{
    struct hot_keys *keys = profile->keys;
    if (keys->basis != KEY_OF_RECORD || record_keys_shape(&keys->census->reader) != RECORDS_GROUPED)
        return 0;
    bool reads_all =
        profile->stats->total <= (profile_is_remote(profile) ? FETCHED_BYTES : SEARCHED_BYTES);
    struct series read = reads_all ? keys->census->shuffle
                                   : census_reducer(keys->census, (uint32_t)profile->largest);
    struct record_join join;
    int error = record_join_measure(&read, &keys->arena, &join);
    if (error || join.output_rows == 0)
        return error;
    profile->holds_both_sides = true;
    return judge_record_join(profile, &join, reads_all ? 1 : (double)profile->busy, diagnosis);
}
