/*
 * The JVM's objects in Kryo. A record is a run of whole objects, or in a shuffle of whole pairs.
 *
 * A stream says neither that it is Kryo, nor which Spark wrote it with which settings. So a run is
 * read under the class numbers of both lines of Spark, and counts only if one of them fails or both
 * agree. And the block's first run must not look as if it had other settings than the defaults.
 */
#include "base/error.h"
#include "java/kryo.h"
#include "spark/rows/kryo_kinds.h"
#include "spark/rows/kryo_window.h"
#include "spark/rows/sql_shuffle.h"
#include "spark/values/secrets.h"

#include <bsd/sys/endian.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    RUN_SIZE = 64 << 10,
    MOST_DOUBT = 24,   /* bits: chance gives as much in one block of 16 million */
    TELLING_SIZE = 32, /* so many random bytes are next to never objects */
    TELLING_COUNT = 3,
    MOST_REGISTERED = 64,
    LARGEST_ROW = 256 << 20
};

#define OTHER_SETTINGS "Kryo with registered classes or other settings than Spark's defaults"

/* How far the objects in a window go, in one dialect. */
struct run {
    size_t size; /* of the whole ones */
    size_t count;
    bool is_ragged; /* with nulls or mixed sorts at the top, as a misreading leaves them */
    bool has_ragged_keys;
    bool is_alive; /* nothing speaks against the dialect so far */
    bool is_doubtful;
    struct kryo_walk walk;
};

static bool is_shuffle(const struct row_reader *reader)
{
    return reader->block_kind != BFS_KIND_RDD && reader->block_kind != BFS_KIND_BROADCAST;
}

enum sort {
    SORT_NULL = 1,
    SORT_BOXED = 2,
    SORT_STRING = 4,
    SORT_OTHER = 8
};

static inline enum sort sort_of(struct kryo_class_ref class)
{
    if (!class.type || class.dimensions > 0)
        return class.type ? SORT_OTHER : SORT_NULL;
    if (class.type->shape == SHAPE_BOXED)
        return SORT_BOXED;
    return class.type->ids[SPARK_4] == KRYO_ID_STRING ? SORT_STRING : SORT_OTHER;
}

static bool are_ragged(unsigned sorts)
{
    return sorts & SORT_NULL || (sorts & (sorts - 1)) != 0;
}

/*
 * One registered class makes each tuple seem one longer. A key that is a tuple then takes in its
 * value, and two pairs pass for one whose key and value are alike.
 */
static bool could_be_two_pairs(const struct kryo_walk *walk, uint64_t key_signature)
{
    const struct kryo_type *type = walk->last.class.type;
    return walk->signature == key_signature && type && type->shape == SHAPE_TUPLE &&
           type->count > 2;
}

static void measure(struct run *run, const struct row_reader *reader, struct kryo_window window,
                    struct kryo_dialect dialect)
{
    struct kryo_walk *walk = &run->walk;
    unsigned keys = 0;
    unsigned values = 0;
    bool are_alike = is_shuffle(reader);
    run->size = run->count = 0;
    run->is_doubtful = false;
    kryo_walk_start(walk, window.bytes, dialect, NULL);
    size_t most = reader->block_kind == BFS_KIND_BROADCAST ? 1 : SIZE_MAX;
    while (run->size < MIN(window.bytes.size, RUN_SIZE) && run->count < most) {
        if (is_shuffle(reader) && kryo_walk_top(walk))
            keys |= sort_of(walk->last.class);
        uint64_t key_signature = walk->signature;
        if (!kryo_walk_top(walk))
            break;
        values |= sort_of(walk->last.class);
        are_alike = are_alike && could_be_two_pairs(walk, key_signature);
        run->size = kryo_walk_offset(walk);
        run->count++;
        run->is_doubtful = !walk->has_full_widths && walk->doubt >= MOST_DOUBT;
    }
    run->has_ragged_keys = are_ragged(keys);
    run->is_ragged = run->has_ragged_keys || are_ragged(values) || (are_alike && run->count > 0);
    if (most == 1 && run->count == 1 && run->size < window.bytes.size) {
        kryo_walk_stop(walk, KRYO_NONSENSE, "bytes follow the broadcast's value");
        run->size = run->count = 0;
    }
    run->is_alive = walk->stop == KRYO_GOING || (walk->stop == KRYO_CUT && !window.is_last);
    kryo_walk_free(walk);
}

/* Two live readings may still part, so the shorter one counts. Two dead ones name the later flaw.
 */
static bool is_better(const struct run *run, const struct run *other)
{
    if (run->is_alive != other->is_alive)
        return run->is_alive;
    if (run->size != other->size)
        return (run->size < other->size) == run->is_alive;
    bool has_name = run->walk.stop >= KRYO_FOREIGN_CLASS;
    if (has_name != (other->walk.stop >= KRYO_FOREIGN_CLASS))
        return has_name;
    return run->walk.stopped_at > other->walk.stopped_at;
}

/* `line` is SPARK_LINES until a run has ruled one out. */
static void measure_best(struct run *run, const struct row_reader *reader,
                         struct kryo_window window, struct kryo_dialect dialect,
                         enum spark_line *line)
{
    dialect.line = *line == SPARK_3 ? SPARK_3 : SPARK_4;
    measure(run, reader, window, dialect);
    if (*line != SPARK_LINES || !run->walk.depends_on_line)
        return;
    struct run older;
    dialect.line = SPARK_3;
    measure(&older, reader, window, dialect);
    bool is_settled =
        run->is_alive != older.is_alive || (!run->is_alive && run->size != older.size);
    older.walk.has_configuration = run->walk.has_configuration |= older.walk.has_configuration;
    if (is_better(&older, run))
        *run = older;
    if (is_settled)
        *line = run->walk.dialect.line;
}

static bool fits_better(const struct run *run, const struct row_reader *reader,
                        struct kryo_window window, struct kryo_dialect dialect)
{
    struct run other;
    measure_best(&other, reader, window, dialect, &(enum spark_line){SPARK_LINES});
    if (!other.is_alive || other.count == 0 || (other.is_ragged && run->count == 0))
        return false;
    if (dialect.registered > 0)
        return !other.is_ragged && (run->is_ragged || run->walk.stop == KRYO_NONSENSE);
    /* Read as varints, numbers of full width leave zeros over, which pass for nulls. */
    if (run->is_alive)
        return !other.walk.has_nulls && run->count > 0 &&
               ((run->is_ragged && run->walk.has_nulls) ||
                other.count >= run->count + TELLING_COUNT);
    return !other.walk.has_nulls || run->walk.stop != KRYO_CUT;
}

/* For the block's first run. Gives NULL if nothing points to one. */
static const char *other_setting(const struct run *run, const struct row_reader *reader,
                                 struct kryo_window window)
{
    if (run->walk.stop >= KRYO_FOREIGN_CLASS && run->count == 0)
        return NULL;
    if (run->is_doubtful ||
        fits_better(run, reader, window, (struct kryo_dialect){.has_varints = true}))
        return "spark.kryo.unsafe=false";
    bool may_be_shifted =
        run->walk.depends_on_registered && run->count > 0 && (run->is_ragged || !run->is_alive);
    for (unsigned count = 1; may_be_shifted && count <= MOST_REGISTERED; count++)
        if (fits_better(run, reader, window, (struct kryo_dialect){.registered = count}))
            return "classes registered with Kryo";
    for (int i = 0; i < 2 && !run->is_alive; i++)
        if (fits_better(run, reader, window, (struct kryo_dialect){.has_varints = i, true}))
            return "spark.kryo.referenceTracking=false";
    return NULL;
}

/* Whether the objects before a flaw are too many to be chance. */
static bool is_telling(const struct run *run, const struct row_reader *reader)
{
    if (run->is_alive || run->walk.stop >= KRYO_FOREIGN_CLASS)
        return true;
    return run->size >= TELLING_SIZE &&
           (run->count >= TELLING_COUNT || reader->is_compressed || run->walk.stop == KRYO_CUT);
}

/* ---- Recognising ---- */

/* Measures the block's first run, and tells whether to believe it. */
static bool is_believable(struct row_reader *reader, struct run *run)
{
    struct kryo_window window = kryo_look(reader, RUN_SIZE);
    measure_best(run, reader, window, (struct kryo_dialect){.line = SPARK_4},
                 &(enum spark_line){SPARK_LINES});
    return is_telling(run, reader) && !other_setting(run, reader, window);
}

static int recognise_objects(struct row_reader *reader)
{
    struct run run;
    return is_believable(reader, &run);
}

static bool is_row_size(uint32_t size)
{
    return size % 8 == 0 && size <= LARGEST_ROW;
}

/* Whether the block starts with a row's size, which leads to its end or to another such size. */
static bool could_be_row(struct row_reader *reader, uint32_t size)
{
    if (!is_row_size(size))
        return false;
    size_t end = ROW_LENGTH_SIZE + (size_t)size;
    struct kryo_window window = kryo_look(reader, end + ROW_LENGTH_SIZE);
    if (window.bytes.size < end + ROW_LENGTH_SIZE)
        return window.bytes.size == end || !window.is_last;
    return is_row_size(be32dec(window.bytes.start + end));
}

/*
 * A shuffle of Spark SQL starts with its first row's size. That starts like a null key, or from
 * 16 MiB on like a class's tag, and the zeros in the row pass for more nulls.
 */
static int recognise_pairs(struct row_reader *reader)
{
    struct bytes head = kryo_look(reader, ROW_LENGTH_SIZE).bytes;
    uint32_t size = head.size >= ROW_LENGTH_SIZE ? be32dec(head.start) : 0;
    if (size <= UINT16_MAX)
        return 0;
    struct run run;
    bool is_kryo = is_believable(reader, &run);
    if (is_kryo && run.is_alive && run.count > 0 && !run.has_ragged_keys)
        return 1;
    if (could_be_row(reader, size))
        return 0;
    if (size >> 24 == KRYO_NULL)
        return is_kryo && run.is_alive;
    /* What decompresses is not encrypted, which leaves little else. */
    return is_kryo || reader->is_compressed;
}

/* ---- Reading ---- */

static int check_first(struct row_reader *reader, const struct run *run, struct kryo_window window)
{
    const char *setting = other_setting(run, reader, window);
    if (setting)
        return row_reader_refuse(reader, "it %sseems written with %s, and cannot be read",
                                 run->is_alive ? "" : "is damaged, or ", setting);
    if (is_telling(run, reader))
        return 0;
    return row_reader_refuse(
        reader, "%s, or the block is %sin " OTHER_SETTINGS,
        run->walk.stop == KRYO_CUT ? "an object is cut short" : run->walk.flaw,
        reader->is_compressed ? "" : "encrypted (spark.io.encryption.enabled), or ");
}

static int read_run(struct row_reader *reader, enum spark_line *line, struct bytes *record)
{
    struct run run;
    bool is_broadcast = reader->block_kind == BFS_KIND_BROADCAST;
    struct kryo_window window = kryo_look(reader, RUN_SIZE);
    if (window.bytes.size == 0 && window.is_last)
        return is_broadcast ? row_reader_refuse(reader, "the broadcast is cut short") : 0;
    int error = 0;
    while (!error) {
        measure_best(&run, reader, window, (struct kryo_dialect){.line = SPARK_4}, line);
        if (run.walk.has_configuration)
            error = row_reader_guard(reader, SECRET_HADOOP_CONFIGURATION);
        else if (is_broadcast)
            error = row_reader_guard(reader, secret_within(window.bytes));
        if (run.count > 0 || !run.is_alive || window.is_stuck)
            break;
        window = kryo_look(reader, 2 * window.bytes.size);
    }
    if (!error && reader->offset == 0)
        error = check_first(reader, &run, window);
    if (error)
        return error;
    if (run.count == 0 && run.walk.stop == KRYO_NONSENSE)
        return row_reader_refuse(reader, "%s, or the block is in " OTHER_SETTINGS, run.walk.flaw);
    if (run.count == 0)
        return kryo_refuse_walk(reader, &run.walk);
    *record = (struct bytes){window.bytes.start, run.size};
    row_reader_take(reader, run.size);
    return 1;
}

/* The line only narrows what the bytes allow, so a restart without it gives the same records. */
static int read_objects(struct row_reader *reader, struct bytes *records, int most)
{
    (void)most;
    if (reader->block_kind == BFS_KIND_BROADCAST && reader->offset > 0)
        return kryo_expect_end(reader);
    if (!reader->state) {
        enum spark_line *line = malloc(sizeof *line);
        if (!line)
            return -ENOMEM;
        *line = SPARK_LINES;
        reader->state = line;
        reader->free_state = free;
    }
    return read_run(reader, reader->state, records);
}

/* ---- Spelling ---- */

/* Each takes an object or a pair from the walk, and appends to the walk's `out`. */
typedef bool item_speller(struct kryo_walk *walk);

static bool spell_object(struct kryo_walk *walk)
{
    bool is_good = kryo_walk_top(walk);
    put_byte(walk->out, '\n');
    return is_good;
}

static bool spell_pair(struct kryo_walk *walk)
{
    put_byte(walk->out, '[');
    kryo_walk_top(walk);
    put_byte(walk->out, ',');
    bool is_good = kryo_walk_top(walk);
    put_bytes(walk->out, "]\n", 2);
    return is_good;
}

/* A line with the key, and after that line the pair's size as a uint32_t. */
static bool spell_key(struct kryo_walk *walk)
{
    struct builder *out = walk->out;
    size_t start = kryo_walk_offset(walk);
    if (!spell_object(walk))
        return false;
    walk->out = NULL;
    bool is_good = kryo_walk_top(walk);
    walk->out = out;
    put_bytes(out, &(uint32_t){(uint32_t)(kryo_walk_offset(walk) - start)}, sizeof(uint32_t));
    return is_good;
}

static bool spell(struct kryo_walk *walk, struct builder *out, struct bytes record,
                  enum spark_line line, item_speller *spell_item)
{
    size_t start = out->size;
    bool is_good = true;
    kryo_walk_start(walk, record, (struct kryo_dialect){.line = line}, out);
    while (is_good && walk->in.rest.size > 0)
        is_good = spell_item(walk);
    kryo_walk_free(walk);
    if (!is_good)
        out->size = start;
    out->has_failed |= walk->stop == KRYO_NO_MEMORY;
    return is_good;
}

static int put_run(struct builder *out, struct bytes record, item_speller *spell_item)
{
    struct kryo_walk newer;
    struct kryo_walk older;
    size_t start = out->size;
    bool fits_newer = spell(&newer, out, record, SPARK_4, spell_item);
    size_t middle = out->size;
    bool fits_older = newer.depends_on_line && spell(&older, out, record, SPARK_3, spell_item);
    if (out->has_failed || fits_newer != fits_older)
        return 0;
    if (!fits_newer) {
        bool is_older = newer.depends_on_line && newer.stop != KRYO_BEYOND_LIMIT &&
                        (older.stop == KRYO_BEYOND_LIMIT || older.stopped_at > newer.stopped_at);
        const struct kryo_walk *walk = is_older ? &older : &newer;
        return error_explain(-EBADMSG, "%s",
                             walk->stop == KRYO_CUT ? "an object is damaged" : walk->flaw);
    }
    bool agree = bytes_equal((struct bytes){out->start + start, middle - start},
                             (struct bytes){out->start + middle, out->size - middle});
    out->size = middle;
    return agree ? 0
                 : error_explain(-EBADMSG, "Spark 3 and Spark 4 would read different objects here, "
                                           "and the block does not say which of them wrote it");
}

static int put_objects(const struct row_format *format, struct builder *out, struct bytes record)
{
    (void)format;
    return put_run(out, record, spell_object);
}

static int put_pairs(const struct row_format *format, struct builder *out, struct bytes record)
{
    (void)format;
    return put_run(out, record, spell_pair);
}

static int visit_pairs(struct bytes record, struct pair_visitor *visitor)
{
    struct builder *keys = &visitor->keys;
    keys->size = 0;
    int error = put_run(keys, record, spell_key);
    if (error || keys->has_failed)
        return error ? error : -ENOMEM;
    for (const uint8_t *key = keys->start; key < keys->start + keys->size;) {
        const uint8_t *end = rawmemchr(key, '\n');
        uint32_t size;
        memcpy(&size, end + 1, sizeof size);
        visitor->visit(visitor->context,
                       &(struct pair){{key, (size_t)(end - key)}, size, .tag = PAIR_NO_TAG});
        key = end + 1 + sizeof size;
    }
    return 0;
}

const struct row_kind kryo_objects_kind = {
    .name = "objects in Kryo",
    .content = "JVM objects",
    .blocks = BLOCKS_OF(RDD) | BLOCKS_OF(BROADCAST),
    .recognise = recognise_objects,
    .read = read_objects,
    .put = put_objects,
};

const struct row_kind kryo_pairs_kind = {
    .name = "an RDD's keys and values in Kryo",
    .content = "JVM objects",
    .recognise = recognise_pairs,
    .read = read_objects,
    .put = put_pairs,
    .visit_pairs = visit_pairs,
};

const struct row_kind kryo_doubtful_kind = {
    .name = "a cached partition or a broadcast's value",
    .blocks = BLOCKS_OF(RDD) | BLOCKS_OF(BROADCAST),
    .read = read_objects,
    .put = put_objects,
};
