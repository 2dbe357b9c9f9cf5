#include "spark/skew/rules.h"

#include "spark/skew/census.h"
#include "spark/skew/record_keys.h"

#include <sys/param.h>

enum {
    BROADCAST_BYTES = 64 << 20, /* as stored: what an executor holds with ease */
    TASKS_FOR_A_MEDIAN = 3,
};

const char *cause_name(enum cause cause)
{
    static const char *const names[] = {
        [CAUSE_HOT_KEY] = "hot_key",
        [CAUSE_FEW_KEYS] = "few_keys",
        [CAUSE_ONE_PARTITION] = "one_partition",
        [CAUSE_JOIN_MULTIPLIES] = "join_multiplies",
        [CAUSE_MANY_KEYS] = "many_keys",
        [CAUSE_UNKNOWN] = "unknown",
    };
    return names[cause];
}

/* ---- The remedy ---- */

/* Splitting one side, or broadcasting the other, repeats the other's rows in many tasks. */
static bool may_repeat_other_side(const struct consuming_join *join)
{
    if (join->type == JOIN_INNER)
        return true;
    if (join->type == JOIN_FULL_OUTER || join->type == JOIN_UNKNOWN)
        return false;
    return join->is_right == (join->type == JOIN_RIGHT_OUTER);
}

static enum remedy remedy_for_join(const struct profile *own, const struct profile *other,
                                   const struct diagnosis *diagnosis)
{
    const struct consumer *consumer = &own->logged->consumer;
    /* An expression may turn a null into a value that matches. */
    if (diagnosis->key && diagnosis->key->has_null && own->keys->basis == KEY_BY_VALUE)
        return REMEDY_FILTER_NULLS;
    if (consumer->join.is_stateful)
        return REMEDY_FINER_STATE;
    if (consumer->join.is_broadcast)
        return REMEDY_REBALANCE;
    bool only_filters =
        consumer->join.type == JOIN_LEFT_SEMI || consumer->join.type == JOIN_LEFT_ANTI;
    if (!may_repeat_other_side(&consumer->join))
        return only_filters ? REMEDY_DISTINCT_SIDE : REMEDY_JOIN_APART;
    if (other && (double)other->stats->total * other->all_to_seen <= BROADCAST_BYTES)
        return REMEDY_BROADCAST;
    bool is_adaptive = !consumer->is_requested && !stream_name_length(own->logged);
    return is_adaptive ? REMEDY_SPLIT_JOIN : REMEDY_SALT_JOIN;
}

static enum remedy remedy_for_aggregate(const struct consumer *consumer)
{
    if (consumer->collects)
        return REMEDY_COLLECT_LESS;
    return consumer->has_exact_percentile ? REMEDY_APPROXIMATE : REMEDY_TWO_STEPS;
}

static enum remedy remedy_for_one_partition(const struct logged_shuffle *logged)
{
    enum exchange_method method = logged->exchange.method;
    if (logged->consumer.is_by_number)
        return REMEDY_DROP_REPARTITION;
    if (method != EXCHANGE_SINGLE)
        return method == EXCHANGE_OTHER ? REMEDY_AVOID_SINGLE : REMEDY_MORE_PARTITIONS;
    if (logged->consumer.kind == CONSUMER_WINDOW)
        return REMEDY_PARTITION_BY;
    return logged->consumer.kind == CONSUMER_AGGREGATE ? remedy_for_aggregate(&logged->consumer)
                                                       : REMEDY_AVOID_SINGLE;
}

static enum remedy remedy_for_many_keys(const struct profile *own)
{
    const struct consumer *consumer = &own->logged->consumer;
    const struct key_census *census = own->keys->census;
    bool is_rdd = census && census->shuffle.reach == ROWS_BUT_NO_SECRETS;
    if (is_rdd || consumer->is_by_number)
        return REMEDY_RAISE_NUMBER;
    return consumer->is_rebalanced ? REMEDY_LOWER_ADVISORY : REMEDY_MORE_PARTITIONS;
}

/* Single values in PySpark are of partitionBy() or sortByKey(), or have been combined already. */
static enum remedy remedy_for_records(const struct profile *own)
{
    if (own->holds_both_sides || own->logged->consumer.kind == CONSUMER_JOIN)
        return REMEDY_JOIN_APART; /* An outer join's records look like an inner one's. */
    bool is_single = record_keys_shape(&own->keys->census->reader) == RECORDS_PICKLED;
    return is_single ? REMEDY_FINER_KEY : REMEDY_COMBINE;
}

static enum remedy remedy_for_keys(const struct profile *own, const struct profile *other,
                                   const struct diagnosis *diagnosis)
{
    const struct consumer *consumer = &own->logged->consumer;
    /* An aggregate's partial result stands for the many rows that it has collected. */
    bool is_collected = consumer->has_growing_buffers && !consumer->is_requested;
    if (diagnosis->key && hot_key_is_few_rows(diagnosis->key) && !is_collected)
        return REMEDY_SMALLER_ROWS;
    if (consumer->is_split)
        return REMEDY_ALREADY_SPLIT;
    if (consumer->is_rebalanced)
        return REMEDY_LOWER_ADVISORY;
    if (own->keys->basis == KEY_OF_RECORD)
        return remedy_for_records(own);
    if (own->logged->exchange.method == EXCHANGE_RANGE)
        return REMEDY_FINER_SORT;
    switch (consumer->kind) {
    case CONSUMER_JOIN:
        return remedy_for_join(own, other, diagnosis);
    case CONSUMER_AGGREGATE:
        return consumer->is_requested ? REMEDY_REBALANCE : remedy_for_aggregate(consumer);
    case CONSUMER_WINDOW:
        return REMEDY_FINER_WINDOW;
    case CONSUMER_STATEFUL:
        return REMEDY_FINER_STATE;
    case CONSUMER_WRITE:
    case CONSUMER_REPARTITION:
        return REMEDY_REBALANCE;
    default:
        return REMEDY_FINER_KEY;
    }
}

static enum remedy remedy_for(const struct profile *own, const struct profile *other,
                              const struct diagnosis *diagnosis)
{
    switch (diagnosis->cause) {
    case CAUSE_HOT_KEY:
    case CAUSE_FEW_KEYS:
        return remedy_for_keys(own, other, diagnosis);
    case CAUSE_ONE_PARTITION:
        return remedy_for_one_partition(own->logged);
    case CAUSE_JOIN_MULTIPLIES:
        return REMEDY_DEDUPLICATE;
    case CAUSE_MANY_KEYS:
        return remedy_for_many_keys(own);
    default:
        return REMEDY_NONE;
    }
}

/* ---- The cost ---- */

/* Few keys cost only as much as cores stand idle while the slowest task runs. */
static double lost_to_idle_cores(const struct diagnosis *diagnosis,
                                 const struct logged_reader *reader)
{
    if (reader->cores <= 0)
        return reader->tasks < TASKS_FOR_A_MEDIAN
                   ? 0
                   : MAX(reader->slowest_seconds - reader->median_seconds, 0);
    double busy = MIN(1 / diagnosis->share, (double)reader->tasks);
    return reader->slowest_seconds * MAX(1 - busy / (double)reader->cores, 0);
}

/*
 * Where one task suffers, the median shows what it should have taken. Where all tasks suffer, or
 * adaptive execution has left too few for a median, the cause takes its share of the slowest.
 */
static double lost_seconds(const struct diagnosis *diagnosis, const struct logged_reader *reader)
{
    if (diagnosis->cause == CAUSE_NONE)
        return 0;
    if (diagnosis->cause == CAUSE_FEW_KEYS)
        return lost_to_idle_cores(diagnosis, reader);
    if (diagnosis->cause == CAUSE_JOIN_MULTIPLIES && !diagnosis->join.values)
        return reader->slowest_seconds;
    if (reader->tasks < TASKS_FOR_A_MEDIAN)
        return reader->slowest_seconds * MIN(diagnosis->share * (double)reader->tasks, 1);
    return MAX(reader->slowest_seconds - reader->median_seconds, 0);
}

static void set_cost(struct diagnosis *diagnosis, const struct logged_shuffle *logged,
                     int64_t stage)
{
    diagnosis->stage = -1;
    for (size_t i = 0; i < logged->reader_count; i++) {
        const struct logged_reader *reader = &logged->readers[i];
        double lost = lost_seconds(diagnosis, reader);
        if ((stage >= 0 && reader->stage != stage) ||
            (diagnosis->stage >= 0 && lost <= diagnosis->lost_seconds))
            continue;
        diagnosis->stage = reader->stage;
        diagnosis->lost_seconds = lost;
    }
}

/* ---- The whole ---- */

size_t stream_name_length(const struct logged_shuffle *logged)
{
    const char *run = logged && logged->query ? strstr(logged->query, "runId = ") : NULL;
    const char *batch = run ? strstr(run, "batch = ") : NULL;
    return batch ? (size_t)(batch - logged->query) : 0;
}

static struct profile profile_of(const struct examined_shuffle *shuffle)
{
    static const struct logged_shuffle nothing = {.stage = -1, .all_maps = -1};
    return (struct profile){shuffle->stats, shuffle->logged ? shuffle->logged : &nothing,
                            .keys = shuffle->keys};
}

static bool may_multiply(const struct profile *profiles, size_t count, const struct profile *own)
{
    for (const struct profile *other = profiles; other < profiles + count; other++)
        if (join_can_multiply(own->logged, other->logged) ||
            join_can_multiply(other->logged, own->logged))
            return true;
    return false;
}

static int judge_alone(struct profile *profile, bool is_joined, struct diagnosis *diagnosis)
{
    int error = profile_start(profile);
    bool can_matter = !error && imbalance_can_matter(profile);
    if (!error && (can_matter || is_joined))
        error = profile_count_suspects(profile);
    if (!error && can_matter)
        error = imbalance_judge(profile, diagnosis);
    return error ? error : join_judge_records(profile, diagnosis);
}

static int judge_joins(const struct examined_shuffle *shuffles, struct profile *profiles,
                       size_t count)
{
    int error = 0;
    for (size_t i = 0; i < count; i++) {
        /* Two partners are judged once. */
        size_t first = profiles[i].logged->consumer.join.partner >= 0 ? i : 0;
        for (size_t k = first; !error && k < count; k++)
            if (shuffles[i].diagnosis->cause != CAUSE_JOIN_MULTIPLIES &&
                join_can_multiply(profiles[i].logged, profiles[k].logged))
                error = join_judge(
                    (struct profile *[]){&profiles[i], &profiles[k]},
                    (struct diagnosis *[]){shuffles[i].diagnosis, shuffles[k].diagnosis});
    }
    return error;
}

static bool is_join_blamed(const struct examined_shuffle *shuffles, size_t count, int64_t join)
{
    for (size_t i = 0; i < count; i++)
        if (shuffles[i].logged && shuffles[i].logged->ties.output_rows == join &&
            shuffles[i].diagnosis->cause == CAUSE_JOIN_MULTIPLIES)
            return true;
    return false;
}

/* Where the sides' keys cannot be matched, as when only one is a shuffle, Spark's counts tell. */
static void judge_by_counts(const struct examined_shuffle *shuffles, size_t count)
{
    for (const struct examined_shuffle *own = shuffles; own < shuffles + count; own++) {
        const struct consuming_join *join = own->logged ? &own->logged->consumer.join : NULL;
        if (!join || join->input_rows <= 0 ||
            !join_multiplies_all((double)join->input_rows, (double)join->output_rows) ||
            is_join_blamed(shuffles, count, own->logged->ties.output_rows))
            continue;
        *own->diagnosis = (struct diagnosis){
            CAUSE_JOIN_MULTIPLIES, .key = own->keys->count > 0 ? own->keys->all : NULL,
            .key_count = own->keys->count > 0,
            .join = {join->partner, .input_rows = (uint64_t)join->input_rows,
                     .output_rows = (uint64_t)join->output_rows}};
    }
}

/* The other side of its join, if that is another of these shuffles. */
static const struct profile *partner_of(const struct profile *profiles, size_t count,
                                        const struct profile *own)
{
    for (const struct profile *other = profiles; other < profiles + count; other++)
        if (other != own && other->logged->id == own->logged->consumer.join.partner)
            return other;
    return NULL;
}

static const char *why_unchecked(const struct examined_shuffle *shuffle)
{
    if (shuffle->is_unreadable)
        return "the rows cannot be read";
    if (shuffle->stats->total > 0 && shuffle->keys->maps_without_data >= shuffle->stats->maps)
        return "the data files are missing";
    if (shuffle->stats->precision == SIZES_AVERAGED)
        return "the driver has only average sizes for most maps";
    return NULL;
}

int diagnose(const struct examined_shuffle *shuffles, size_t count, int64_t stage)
{
    struct profile profiles[MOST_JOINED];
    for (size_t i = 0; i < count; i++) {
        profiles[i] = profile_of(&shuffles[i]);
        *shuffles[i].diagnosis = (struct diagnosis){.cause = CAUSE_NONE};
    }
    int error = 0;
    for (size_t i = 0; !error && i < count; i++)
        error = judge_alone(&profiles[i], may_multiply(profiles, count, &profiles[i]),
                            shuffles[i].diagnosis);
    if (!error)
        error = judge_joins(shuffles, profiles, count);
    if (!error)
        judge_by_counts(shuffles, count);
    for (size_t i = 0; i < count; i++) {
        struct diagnosis *diagnosis = shuffles[i].diagnosis;
        if (error && diagnosis->cause == CAUSE_NONE)
            diagnosis->cause = CAUSE_UNKNOWN;
        if (diagnosis->cause == CAUSE_NONE)
            diagnosis->unchecked = why_unchecked(&shuffles[i]);
        diagnosis->remedy =
            remedy_for(&profiles[i], partner_of(profiles, count, &profiles[i]), diagnosis);
        set_cost(diagnosis, profiles[i].logged, stage);
        profile_free(&profiles[i]);
    }
    return error;
}
