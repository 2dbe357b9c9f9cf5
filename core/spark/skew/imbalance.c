/*
 * The causes that lie within one shuffle. The first rule that holds decides:
 *
 * 1. A few rows are no cause, however they lie. Nor are rows that no task reads by their reducer.
 * 2. One partition: there is only one reducer.
 * 3. A hot key has five times as much as a typical key, and half as much again as a typical
 * reducer. If it has a fifth of the shuffle, the other keys of its reducer count toward the latter.
 * 4. Few keys: there are under 1,000, and less than one for every five reducers.
 * 5. Many keys: a reducer has three times as much as the others, in more keys than chance explains.
 * But if a few large rows are most of it, their keys are hot.
 *
 * "As much" is in rows or in decompressed bytes. Even keys that happen to share a reducer meet none
 * of the rules.
 */
#include "spark/skew/rules.h"

#include <math.h>
#include <sys/param.h>

enum {
    MANY_ROWS = 1000,         /* for a key or a reducer */
    MANY_ROWS_IN_ALL = 10000, /* for a cause that lies in the whole shuffle */
    FEW_ROWS_PER_MAP = 10,    /* as an aggregate's partial results are */
    WIDE_ROW_SIZE = 256,      /* a wider row counts as several */
    COLLECTED_ROW_SIZE = 32,  /* the same where a row holds a list of others */
    STORED_ROW_SIZE = 16,     /* where rows cannot be counted */
    HUGE_REDUCER = 256 << 20, /* as stored. Adaptive execution, too, calls no less skewed. */
    KEY_FACTOR = 5,
    REDUCERS_PER_KEY = 5,
    PLENTY_OF_KEYS = 1000, /* enough to keep a large cluster's cores busy */
    HANDFUL_OF_KEYS = 4,
    CROWD_FACTOR = 3,
    CROWD_OF_KEYS = 32,
};

static const double REDUCER_FACTOR = 1.5;
static const double CHANCE = 0.01;

enum measure {
    BY_ROWS,
    BY_BYTES,
    MEASURES
};

struct load {
    double by[MEASURES];
};

static struct load load_of(uint64_t rows, uint64_t bytes)
{
    return (struct load){{(double)rows, (double)bytes}};
}

static struct load whole_load(const struct profile *profile)
{
    return (struct load){{profile->rows, profile->bytes}};
}

/* ---- Rule 1 ---- */

static bool has_many_rows(const struct profile *profile, double rows, double least)
{
    return rows * profile->all_to_seen >= least &&
           rows > FEW_ROWS_PER_MAP * (double)profile->stats->maps;
}

static bool is_much(const struct profile *profile, struct load load, double least)
{
    bool holds_lists =
        profile->logged->consumer.has_growing_buffers || profile->keys->basis == KEY_OF_RECORD;
    double row_size = holds_lists ? COLLECTED_ROW_SIZE : WIDE_ROW_SIZE;
    return has_many_rows(profile, MAX(load.by[BY_ROWS], load.by[BY_BYTES] / row_size), least);
}

static bool is_much_in_all(const struct profile *profile)
{
    if (profile->typical)
        return is_much(profile, whole_load(profile), MANY_ROWS_IN_ALL);
    return has_many_rows(profile, (double)profile->stats->max / STORED_ROW_SIZE, MANY_ROWS_IN_ALL);
}

bool imbalance_can_matter(const struct profile *profile)
{
    const struct consumer *consumer = &profile->logged->consumer;
    bool is_dealt_out =
        profile->logged->exchange.method == EXCHANGE_ROUND_ROBIN && profile->planned > 1;
    if (profile->busy == 0 || is_dealt_out || consumer->is_read_locally)
        return false;
    bool is_cut_down_by_maps =
        !consumer->is_requested &&
        (consumer->kind == CONSUMER_LIMIT ||
         (consumer->kind == CONSUMER_AGGREGATE && !consumer->has_growing_buffers));
    return !is_cut_down_by_maps || profile->stats->max >= HUGE_REDUCER;
}

/* ---- Rule 3 ---- */

static double mean_of_other_reducers(const struct profile *profile, const struct reducer_keys *own,
                                     enum measure measure)
{
    double rest = whole_load(profile).by[measure] - load_of(own->rows, own->bytes).by[measure];
    return rest / (double)(profile->planned - 1);
}

/*
 * A key must also fill a fair share by itself, or else a fifth of the shuffle. The typical reducer
 * is too low a bar where most of them have next to nothing.
 */
static bool is_hot_by(const struct profile *profile, const struct hot_key *key,
                      enum measure measure)
{
    const struct reducer_keys *own = profile->counted[key->reducer];
    const struct reducer_keys *typical = profile->typical;
    double load = load_of(key->rows, key->bytes).by[measure];
    double whole = whole_load(profile).by[measure];
    double usual_reducer = mean_of_other_reducers(profile, own, measure);
    double usual_key = profile->distinct > 1 ? (whole - load) / (profile->distinct - 1) : load;
    if (typical != own) {
        double typical_load = load_of(typical->rows, typical->bytes).by[measure];
        usual_reducer = MIN(usual_reducer, typical_load);
        usual_key = typical_load / (double)MAX(typical->distinct, 1);
    }
    /* Among few reducers, a key need not outweigh a whole one to make its own the longest. */
    double burden = load * KEY_FACTOR >= whole ? load_of(own->rows, own->bytes).by[measure] : load;
    return load >= KEY_FACTOR * usual_key && burden >= REDUCER_FACTOR * usual_reducer &&
           load * (double)MAX(profile->planned, KEY_FACTOR) >= whole;
}

static bool is_hot(const struct profile *profile, const struct hot_key *key)
{
    return is_much(profile, load_of(key->rows, key->bytes), MANY_ROWS) &&
           (is_hot_by(profile, key, BY_ROWS) || is_hot_by(profile, key, BY_BYTES));
}

/* Counts the keys that pass, lists their reducers, and names the largest. */
static int blame_keys(struct profile *profile, struct diagnosis *diagnosis,
                      bool passes(const struct profile *, const struct hot_key *))
{
    int error = 0;
    for (size_t reducer = 0; !error && reducer < profile->stats->reducers; reducer++) {
        const struct reducer_keys *counted = profile->counted[reducer];
        size_t before = diagnosis->key_count;
        for (size_t i = 0; counted && i < counted->count; i++) {
            if (passes && !passes(profile, &counted->all[i]))
                continue;
            diagnosis->key_count++;
            if (!diagnosis->key || counted->all[i].bytes > diagnosis->key->bytes)
                diagnosis->key = &counted->all[i];
        }
        if (diagnosis->key_count > before)
            error = hot_keys_list_reducer(profile->keys, (uint32_t)reducer);
    }
    return error;
}

/* ---- Rules 4 and 5 ---- */

/*
 * Input that is sorted or stored by the key gives each map keys of its own. The maps of other nodes
 * may then fill the reducers that look idle here. Returns how much more the shuffle may hold,
 * without any more for this reducer.
 */
static double unseen_factor(const struct profile *profile, size_t reducer)
{
    const struct shuffle_stats *stats = profile->stats;
    bool is_fed_by_few = false;
    for (const struct hot_reducer *hot = stats->hot; hot < stats->hot + stats->hot_count; hot++)
        is_fed_by_few |= hot->reducer == reducer && hot->feeding_maps * 2 <= stats->maps;
    bool is_ranged = profile->logged->exchange.method == EXCHANGE_RANGE;
    return is_fed_by_few || is_ranged ? profile->all_to_seen : 1;
}

/* Few reducers, as an RDD has, are never five for each key. A handful of keys may idle half. */
static bool are_few(const struct profile *profile, double keys)
{
    keys = round(keys * unseen_factor(profile, profile->largest));
    double reducers = (double)profile->planned;
    return is_much_in_all(profile) && keys < PLENTY_OF_KEYS &&
           (keys * REDUCERS_PER_KEY < reducers ||
            (keys <= HANDFUL_OF_KEYS && keys * 2 <= reducers));
}

/* Stray keys of a few rows give no reducer work, so this counts in keys of the typical size. */
static bool has_few_keys(const struct profile *profile)
{
    const struct reducer_keys *typical = profile->typical;
    double of_typical_size = profile->rows / (double)typical->rows * (double)typical->distinct;
    return are_few(profile, MIN(profile->distinct, of_typical_size));
}

static int blame_few_keys(struct profile *profile, struct diagnosis *diagnosis)
{
    int error = 0;
    for (size_t reducer = 0; !error && reducer < profile->stats->reducers; reducer++)
        if (profile->stats->reducer_bytes[reducer] > 0 && !profile->counted[reducer])
            error = profile_count(profile, reducer);
    error = error ? error : blame_keys(profile, diagnosis, NULL);
    diagnosis->key_count = (size_t)round(profile->distinct);
    return error;
}

/* Chernoff's bound on the chance that some reducer gets so many of the keys. */
static bool is_beyond_chance(const struct profile *profile, double keys)
{
    double expected = profile->distinct / (double)profile->planned;
    double bound = exp(keys - expected) * pow(expected / keys, keys);
    return keys > expected && bound * (double)profile->planned < CHANCE;
}

static bool is_crowded(const struct profile *profile, const struct reducer_keys *own)
{
    struct load load = load_of(own->rows, own->bytes);
    struct load whole = whole_load(profile);
    bool stands_out = false;
    for (enum measure by = BY_ROWS; by < MEASURES; by++) {
        double rest = whole.by[by] * unseen_factor(profile, own->reducer) - load.by[by];
        stands_out |= load.by[by] * (double)(profile->stats->reducers - 1) >= CROWD_FACTOR * rest;
    }
    return stands_out && is_much(profile, load, MANY_ROWS) &&
           (own->distinct >= CROWD_OF_KEYS || is_beyond_chance(profile, (double)own->distinct));
}

static const struct reducer_keys *find_crowd(const struct profile *profile)
{
    const struct reducer_keys *worst = NULL;
    for (size_t reducer = 0; reducer < profile->stats->reducers; reducer++) {
        const struct reducer_keys *own = profile->counted[reducer];
        if (own && is_crowded(profile, own) && (!worst || own->bytes > worst->bytes))
            worst = own;
    }
    return worst;
}

/* How many of a reducer's largest keys are a few large rows each. Zero unless they are most of it.
 */
static size_t count_keys_of_large_rows(const struct profile *profile,
                                       const struct reducer_keys *own)
{
    uint64_t usual_key = profile->typical->bytes / MAX(profile->typical->distinct, 1);
    uint64_t bytes = 0;
    size_t count = 0;
    for (; count < own->count && hot_key_is_few_rows(&own->all[count]) &&
           own->all[count].row_bytes >= KEY_FACTOR * usual_key;
         count++)
        bytes += own->all[count].bytes;
    return bytes * 2 > own->bytes ? count : 0;
}

static int blame_crowd(struct profile *profile, const struct reducer_keys *crowd,
                       struct diagnosis *diagnosis)
{
    size_t large = count_keys_of_large_rows(profile, crowd);
    diagnosis->cause = large > 0 ? CAUSE_HOT_KEY : CAUSE_MANY_KEYS;
    diagnosis->reducer = crowd->reducer;
    diagnosis->key = large > 0 ? crowd->all : NULL;
    diagnosis->key_count = large > 0 ? large : crowd->distinct;
    return large > 0 ? hot_keys_list_reducer(profile->keys, crowd->reducer) : 0;
}

/* All reducers are too large for their tasks' memory. */
static bool spills_evenly(const struct profile *profile)
{
    const struct logged_shuffle *logged = profile->logged;
    bool has_spilled = false;
    for (size_t i = 0; i < logged->reader_count; i++)
        has_spilled |= logged->readers[i].spilled_bytes > 0;
    return has_spilled && profile->busy * 2 > profile->planned &&
           profile->stats->median * profile->all_to_seen >= HUGE_REDUCER;
}

/* ---- Where the keys cannot be counted ---- */

/*
 * Spark SQL's hash spreads different values evenly, so its reducers' sizes tell the cause, though
 * not the key. A hot key is still claimed only where rows were read, as an expression's inputs are.
 * Where some reducers are empty, the keys are so few that several may meet by chance.
 */
static enum cause judge_by_sizes(const struct profile *profile)
{
    const struct shuffle_stats *stats = profile->stats;
    bool is_hashed = profile->logged->exchange.method == EXCHANGE_HASH;
    double factor = stats->empty_count > 0 ? 2 * KEY_FACTOR : KEY_FACTOR;
    if ((double)stats->max > factor * (double)stats->reducer_bytes[profile->middle] &&
        (double)stats->max * (double)stats->reducers > REDUCER_FACTOR * (double)stats->total &&
        has_many_rows(profile, (double)stats->max / STORED_ROW_SIZE, MANY_ROWS))
        return is_hashed && profile->typical ? CAUSE_HOT_KEY : CAUSE_UNKNOWN;
    /* Two of the keys may share a reducer, so there are a few more keys than busy reducers. */
    double keys =
        -(double)profile->planned * log1p(-(double)profile->busy / (double)profile->planned);
    if (are_few(profile, MAX(floor(keys), (double)profile->busy)))
        return is_hashed ? CAUSE_FEW_KEYS : CAUSE_UNKNOWN;
    return CAUSE_NONE;
}

/* ---- The order of the rules ---- */

static int judge_by_keys(struct profile *profile, struct diagnosis *diagnosis)
{
    int error = blame_keys(profile, diagnosis, is_hot);
    if (diagnosis->key) {
        diagnosis->cause = CAUSE_HOT_KEY;
        return error;
    }
    if (has_few_keys(profile)) {
        diagnosis->cause = CAUSE_FEW_KEYS;
        return blame_few_keys(profile, diagnosis);
    }
    /* An expression may make one key of many inputs. */
    const struct reducer_keys *crowd =
        profile->keys->basis == KEY_BY_INPUTS ? NULL : find_crowd(profile);
    return crowd ? blame_crowd(profile, crowd, diagnosis) : error;
}

static double share_of(const struct profile *profile, size_t reducer)
{
    const struct reducer_keys *own = profile->typical ? profile->counted[reducer] : NULL;
    return own ? (double)own->bytes / profile->bytes
               : (double)profile->stats->reducer_bytes[reducer] / (double)profile->stats->total;
}

int imbalance_judge(struct profile *profile, struct diagnosis *diagnosis)
{
    enum key_basis basis = profile->keys->basis;
    bool knows_keys = profile->typical && basis != KEY_NEEDLESS;
    int error = 0;
    diagnosis->reducer = profile->largest;
    if (profile->planned == 1)
        diagnosis->cause = is_much_in_all(profile) ? CAUSE_ONE_PARTITION : CAUSE_NONE;
    else if (knows_keys)
        error = judge_by_keys(profile, diagnosis);
    if (!diagnosis->cause && profile->planned > 1 && (!knows_keys || basis == KEY_BY_INPUTS)) {
        diagnosis->cause = judge_by_sizes(profile);
        diagnosis->key_count = diagnosis->cause == CAUSE_FEW_KEYS ? profile->busy : 0;
    }
    if (!diagnosis->cause && spills_evenly(profile))
        diagnosis->cause = CAUSE_MANY_KEYS;
    if (diagnosis->key)
        diagnosis->reducer = diagnosis->key->reducer;
    diagnosis->share = share_of(profile, diagnosis->reducer);
    return error;
}
