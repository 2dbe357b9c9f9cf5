#include "tools/cli/skew_explanation.h"

#include "base/quantity.h"
#include "tools/cli/skew_advice.h"
#include "tools/cli/skew_words.h"

#include <assert.h>
#include <inttypes.h>
#include <sys/param.h>

enum {
    KEYS_NAMED = 3 /* with more, the remedy would not end within ten lines */
};

/* Below this, a percentage alone does not sound like trouble. */
static const double SMALL_SHARE = 0.2;

struct writer {
    struct explanation *explanation;
    const struct shuffle_stats *stats;
    const struct causes *causes;
    const struct diagnosis *diagnosis;
};

struct builder *explanation_start_line(struct explanation *explanation, const char *label)
{
    assert(explanation->count < EXPLANATION_MAX_LINES);
    if (explanation->count > 0)
        put_byte(&explanation->text, '\0');
    explanation->lines[explanation->count].label = label;
    explanation->lines[explanation->count++].start = explanation->text.size;
    return &explanation->text;
}

static struct builder *start_line(const struct writer *writer, const char *label)
{
    return explanation_start_line(writer->explanation, label);
}

static const char *place_of(const struct logged_shuffle *logged)
{
    static const char *const places[] = {
        [CONSUMER_UNKNOWN] = "",
        [CONSUMER_JOIN] = " in a join",
        [CONSUMER_AGGREGATE] = " in an aggregate",
        [CONSUMER_WINDOW] = " in a window",
        [CONSUMER_SORT] = " in a sort",
        [CONSUMER_STATEFUL] = " in a stream's state",
        [CONSUMER_GROUPS] = " in a function on groups",
        [CONSUMER_LIMIT] = " in a limit",
        [CONSUMER_WRITE] = " in a write",
        [CONSUMER_REPARTITION] = " in a repartition",
    };
    return logged ? places[logged->consumer.kind] : "";
}

static bool is_one_row(const struct diagnosis *diagnosis)
{
    return diagnosis->key_count == 1 && diagnosis->key->row_bytes * 4 > diagnosis->key->bytes * 3;
}

static void write_headline(const struct writer *writer)
{
    const struct diagnosis *diagnosis = writer->diagnosis;
    const char *place = place_of(writer->causes->logged);
    struct builder *out = start_line(writer, "");
    /* A stage that reads a healthy shuffle may still suffer from another. */
    if (diagnosis->stage >= 0 && diagnosis->cause != CAUSE_NONE)
        put_format(out, "Stage %" PRId64 ": ", diagnosis->stage);
    else
        put_format(out, "Shuffle %d: ", writer->stats->indexes->shuffle);
    switch (diagnosis->cause) {
    case CAUSE_NONE:
        put_string(out, diagnosis->unchecked ? "cannot tell, since " : "no skew that matters");
        put_string(out, diagnosis->unchecked ? diagnosis->unchecked : "");
        break;
    case CAUSE_HOT_KEY:
        if (diagnosis->remedy == REMEDY_SMALLER_ROWS)
            put_string(out, is_one_row(diagnosis) ? "a large row" : "large rows");
        else if (diagnosis->key_count > 1)
            put_count(out, diagnosis->key_count, "hot key");
        else
            put_string(out, "a hot key");
        put_string(out, place);
        break;
    case CAUSE_FEW_KEYS:
        put_format(out, "too few keys%s", place);
        break;
    case CAUSE_ONE_PARTITION:
        put_format(out, "one task gets all rows%s", place);
        break;
    case CAUSE_JOIN_MULTIPLIES:
        put_string(out, "a join multiplies rows");
        break;
    case CAUSE_MANY_KEYS:
        put_format(out, "too many keys for one task%s", place);
        break;
    case CAUSE_UNKNOWN:
        put_format(out, "skewed%s, by a key that is not known", place);
        break;
    }
}

void explanation_write_query(struct explanation *explanation, const struct causes *causes)
{
    if (!causes_description(causes))
        return;
    struct builder *out = explanation_start_line(explanation, "query");
    causes_put_description(out, causes);
    if (causes->history->app_name) {
        put_string(out, ", of the application ");
        causes_put_quoted(out, causes, causes->history->app_name);
    }
}

static void put_share_of_work(struct builder *out, const struct writer *writer)
{
    put_format(out, "reducer %zu of ", writer->diagnosis->reducer);
    put_grouped(out, writer->stats->reducers);
    put_string(out, " has ");
    put_percent(out, writer->diagnosis->share);
    put_string(out, " of the work");
    double shares = writer->diagnosis->share * (double)writer->stats->reducers;
    if (writer->diagnosis->share < SMALL_SHARE && shares >= 1.5)
        put_format(out, ", %.0f times its share", shares);
}

/* Where the keys could not be counted, `key_count` is that of the reducers with rows. */
static void put_idleness(struct builder *out, const struct diagnosis *diagnosis)
{
    if (diagnosis->key) {
        put_string(out, "with only ");
        put_count(out, diagnosis->key_count, "key");
        put_string(out, ", ");
    }
    put_string(out, "at most ");
    put_count(out, diagnosis->key_count, "task");
    put_string(out, " can work at once, however many cores there are");
}

static void put_product(struct builder *out, const struct writer *writer)
{
    const struct join_product *join = &writer->diagnosis->join;
    const struct logged_shuffle *logged = writer->causes->logged;
    bool has_condition = logged && logged->consumer.join.has_condition;
    put_string(out, "keys repeat on both sides, so about ");
    put_count(out, join->input_rows, "row");
    put_string(out, " become ");
    put_grouped(out, join->output_rows);
    if (has_condition && (int64_t)join->output_rows != logged->consumer.join.output_rows)
        put_string(out, " pairs for the join's condition to test");
}

static void write_cause(const struct writer *writer)
{
    const struct diagnosis *diagnosis = writer->diagnosis;
    struct builder *out = start_line(writer, "cause");
    switch (diagnosis->cause) {
    case CAUSE_HOT_KEY:
        if (diagnosis->remedy == REMEDY_SMALLER_ROWS)
            put_string(out, "a row goes whole to one task: ");
        else
            put_format(out, "a key's rows all go to one %s: ",
                       diagnosis->remedy == REMEDY_ALREADY_SPLIT ? "reducer" : "task");
        break;
    case CAUSE_FEW_KEYS:
        put_idleness(out, diagnosis);
        return;
    case CAUSE_ONE_PARTITION:
        put_format(out, "the shuffle has a single partition, so one core works through all %s",
                   size_text(writer->stats->total).text);
        return;
    case CAUSE_JOIN_MULTIPLIES:
        put_product(out, writer);
        return;
    case CAUSE_MANY_KEYS:
        if (diagnosis->key_count == 0) {
            put_string(out, "the reducers are even, but each is too large for its task's memory");
            return;
        }
        put_string(out, "about ");
        put_count(out, diagnosis->key_count, "key");
        put_string(out, " fall together: ");
        break;
    case CAUSE_NONE:
    case CAUSE_UNKNOWN:
        break;
    }
    put_share_of_work(out, writer);
}

static struct builder *write_hot_key(const struct writer *writer, const char *label,
                                     const struct hot_key *key)
{
    struct builder *out = start_line(writer, label);
    causes_put_values(out, writer->causes, key->values);
    const struct logged_shuffle *logged = writer->causes->logged;
    if (logged && logged->consumer.has_growing_buffers && !logged->consumer.is_requested) {
        put_format(out, " has %s of collected values", size_text(key->bytes).text);
    } else {
        put_string(out, " has ");
        put_count(out, key->rows, "row");
        put_format(out, " (%s)", size_text(key->bytes).text);
        if (writer->diagnosis->remedy == REMEDY_SMALLER_ROWS && key->rows > 1 &&
            hot_key_is_few_rows(key))
            put_format(out, ", mostly in rows of about %s", size_text(key->row_bytes).text);
    }
    return out;
}

static void write_hot_keys(const struct writer *writer)
{
    const struct hot_keys *keys = writer->causes->keys;
    const struct diagnosis *diagnosis = writer->diagnosis;
    struct builder *out = write_hot_key(writer, "key", diagnosis->key);
    size_t named = 1;
    for (size_t i = 0; i < keys->count && named < MIN(diagnosis->key_count, KEYS_NAMED); i++) {
        if (keys->all[i].fingerprint == diagnosis->key->fingerprint)
            continue;
        out = write_hot_key(writer, "", &keys->all[i]);
        named++;
    }
    if (diagnosis->key_count > named) {
        put_string(out, "; and ");
        put_count(out, diagnosis->key_count - named, "more key");
    }
}

static void write_join_key(const struct writer *writer)
{
    const struct join_product *join = &writer->diagnosis->join;
    struct builder *out = start_line(writer, "key");
    if (join->values) {
        causes_put_values(out, writer->causes, join->values);
    } else {
        put_string(out, writer->causes->keys->key.count > 0 ? "a typical " : "a typical key");
        causes_put_names(out, writer->causes);
    }
    put_string(out, " has ");
    put_count(out, join->rows, "row");
    put_string(out, " on one side, and ");
    put_grouped(out, join->partner_rows);
    put_string(out, " on the other");
}

static void write_key(const struct writer *writer)
{
    const struct hot_keys *keys = writer->causes->keys;
    if (writer->diagnosis->cause == CAUSE_JOIN_MULTIPLIES && writer->diagnosis->join.rows > 0) {
        write_join_key(writer);
    } else if (keys->key.count == 0) {
        put_format(start_line(writer, "key"), "%s: %s",
                   keys->basis == KEY_NEEDLESS ? "none" : "not known", keys->why_none);
    } else if (writer->diagnosis->key && writer->diagnosis->cause != CAUSE_MANY_KEYS) {
        write_hot_keys(writer);
    } else if (writer->diagnosis->cause == CAUSE_JOIN_MULTIPLIES) {
        struct builder *out = start_line(writer, "key");
        causes_put_names(out, writer->causes);
        put_string(out, "; it is not known which values repeat on both sides");
    } else if (keys->basis == KEY_BY_INPUTS) {
        struct builder *out = start_line(writer, "key");
        put_string(out, "not known: it is computed from ");
        causes_put_names(out, writer->causes);
        put_string(out, ", where no value stands out");
    } else if (keys->basis == KEY_OF_RECORD) {
        put_string(start_line(writer, "key"), "no single key is to blame");
    } else {
        struct builder *out = start_line(writer, "key");
        put_string(out, "no single value of ");
        causes_put_names(out, writer->causes);
        put_string(out, " is to blame");
    }
}

static const struct logged_reader *slow_reader(const struct writer *writer)
{
    const struct logged_shuffle *logged = writer->causes->logged;
    for (size_t i = 0; logged && i < logged->reader_count; i++)
        if (logged->readers[i].stage == writer->diagnosis->stage)
            return &logged->readers[i];
    return NULL;
}

static void write_cost(const struct writer *writer)
{
    const struct logged_reader *reader = slow_reader(writer);
    struct builder *out = start_line(writer, "cost");
    if (!reader) {
        put_string(out, writer->causes->logged
                            ? "not known: Spark tells of no stage that has read this shuffle"
                            : "not known: give --events for the query, the stage and its times");
        return;
    }
    put_cost(out, writer->diagnosis->lost_seconds, reader);
}

void explanation_write_advice(struct explanation *explanation, enum remedy remedy)
{
    const struct advice *advice = advice_for(remedy);
    for (size_t i = 0; i < sizeof advice->lines / sizeof *advice->lines && advice->lines[i]; i++)
        put_string(explanation_start_line(explanation, i == 0 ? "remedy" : ""), advice->lines[i]);
}

static void write_remedy(const struct writer *writer)
{
    const struct advice *advice = advice_for(writer->diagnosis->remedy);
    if (!advice->name && writer->causes->keys->column_shares)
        put_format(start_line(writer, "remedy"),
                   "Look for what its rows have in common: blockfs rows --shuffle %d --reducer %zu",
                   writer->stats->indexes->shuffle, writer->diagnosis->reducer);
    explanation_write_advice(writer->explanation, writer->diagnosis->remedy);
}

static void write_shuffle(const struct writer *writer)
{
    const struct logged_shuffle *logged = writer->causes->logged;
    const struct map_index *first = writer->stats->indexes;
    struct builder *out = start_line(writer, "shuffle");
    put_decimal(out, first->shuffle);
    if (writer->diagnosis->cause == CAUSE_JOIN_MULTIPLIES && writer->diagnosis->join.partner >= 0)
        put_format(out, " (joined with %d)", writer->diagnosis->join.partner);
    put_format(out, ", %s", size_text(writer->stats->total).text);
    if (logged && logged->stage >= 0) {
        put_format(out, ", written by stage %" PRId64, logged->stage);
        causes_put_partitioning(out, writer->causes);
    } else if (first->group) {
        put_format(out, ", %s %s", first->has_app ? "of" : "in", first->group);
    }
}

static void put_maps_seen(struct builder *out, uint64_t seen, uint64_t all)
{
    put_string(out, "saw only ");
    put_grouped(out, seen);
    put_string(out, " of ");
    put_count(out, all, "map");
    put_string(out, " (");
    put_percent(out, (double)seen / (double)all);
    put_byte(out, ')');
}

static void write_repeats(const struct writer *writer)
{
    const struct diagnosis *diagnosis = writer->diagnosis;
    if (diagnosis->repeats == 0)
        return;
    struct builder *out = start_line(writer, "note");
    put_format(out, "the same in %zu more of the stream's batches, with about ",
               diagnosis->repeats);
    put_seconds(out, diagnosis->repeats_lost_seconds);
    put_string(out, " lost");
}

static void write_caveats(const struct writer *writer)
{
    const struct shuffle_stats *stats = writer->stats;
    const struct logged_shuffle *logged = writer->causes->logged;
    const struct hot_keys *keys = writer->causes->keys;
    if (logged && logged->all_maps > (int64_t)stats->maps) {
        struct builder *out = start_line(writer, "note");
        put_maps_seen(out, stats->maps, (uint64_t)logged->all_maps);
        put_string(out, ", and the rows and sizes are of those alone");
    }
    if (keys->maps_without_data > 0 && keys->key.count > 0)
        put_format(start_line(writer, "note"),
                   "the rows of %zu of the maps are not counted, for lack of a data file",
                   keys->maps_without_data);
    if (logged && logged->doubt)
        put_format(start_line(writer, "note"), "its place in the query's plan is not known: %s",
                   logged->doubt);
    if (stats->may_repeat_maps)
        put_string(start_line(writer, "note"),
                   "a map that Spark computed again may count twice; the files cannot tell");
    if (stats->precision == SIZES_AVERAGED)
        put_string(start_line(writer, "note"),
                   "for most maps the driver has only average sizes, which can hide skew");
    if (keys->basis == KEY_BY_INPUTS && writer->diagnosis->key)
        put_string(start_line(writer, "note"),
                   "the key is computed from the values shown, so others may give the same key");
}

bool explanation_write(struct explanation *explanation, const struct shuffle_stats *stats,
                       const struct causes *causes)
{
    *explanation = (struct explanation){.count = 0};
    const struct writer writer = {explanation, stats, causes, causes->diagnosis};
    write_headline(&writer);
    explanation_write_query(explanation, causes);
    if (causes->diagnosis->cause != CAUSE_NONE) {
        write_cause(&writer);
        write_key(&writer);
        write_cost(&writer);
        write_remedy(&writer);
    }
    write_shuffle(&writer);
    write_caveats(&writer);
    write_repeats(&writer);
    put_byte(&explanation->text, '\0');
    return !explanation->text.has_failed;
}

static void start_sentence(struct builder *out)
{
    put_string(out, out->size > 0 ? " " : "");
}

static void put_healthy(struct builder *out, const struct skew *skew)
{
    const struct skew_summary *summary = &skew->summary;
    start_sentence(out);
    put_string(out, "No skew in ");
    put_count(out, summary->healthy, summary->troubled > 0 ? "other shuffle" : "shuffle");
    put_format(out, " (%s)", size_text(summary->healthy_bytes).text);
    if (summary->maps_seen < summary->maps_in_all) {
        put_string(out, ", but ");
        put_maps_seen(out, summary->maps_seen, summary->maps_in_all);
    }
    put_byte(out, '.');
    if (!causes_have_source(skew->indexes.all, skew->logs))
        put_string(out, " Give --events to check for joins that multiply rows.");
}

void explanation_put_rest(struct builder *out, const struct skew *skew)
{
    const struct skew_summary *summary = &skew->summary;
    if (summary->cut > 0)
        put_format(out, "--top left out %zu more with a cause.", summary->cut);
    if (summary->healthy > 0)
        put_healthy(out, skew);
    if (summary->unchecked > 0) {
        start_sentence(out);
        put_string(out, "Cannot tell for ");
        put_count(out, summary->unchecked, "shuffle");
        put_format(out, ": %s.", summary->why_unchecked);
    }
}
