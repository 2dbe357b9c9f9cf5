/* The classes that stand for one number, text or time, and those that only wrap a value. */
#include "base/decimal.h"
#include "java/time.h"
#include "spark/sql/spelling.h"
#include "spark/values/jvm_speller.h"

#include <endian.h>

static bool put_field(struct speller *speller, struct known_object object)
{
    struct java_value value = java_get(speller->graph, object.ref, object.known->field);
    if (value.type)
        jvm_put_value(speller, value);
    return value.type;
}

/* The first field unless that is null, as it is where the second says the same in less room. */
static bool put_either_field(struct speller *speller, struct known_object object)
{
    struct java_value value = java_get(speller->graph, object.ref, object.known->field);
    if (!java_ref_in(value))
        value = java_get(speller->graph, object.ref, object.known->second_field);
    if (value.type)
        jvm_put_value(speller, value);
    return value.type;
}

static bool put_null(struct speller *speller, struct known_object object)
{
    (void)object;
    put_string(speller->out, "null");
    return true;
}

static struct cursor extra_of(const struct speller *speller, struct known_object object)
{
    return cursor_over(java_extra_data(speller->graph, object.ref, object.class));
}

/* Scala 2.13 writes a proxy in place of an `object`, which is spelled as Scala 2.12's is. */
static bool put_module(struct speller *speller, struct known_object object)
{
    struct bytes name = java_module_name(speller->graph, object.ref);
    const struct known_class *known = jvm_find_scalar(name);
    known = known ? known : jvm_find_collection(name);
    if (known && name.start[name.size - 1] == '$')
        return known->put(speller, (struct known_object){object.ref, object.class, known});
    put_string(speller->out, "{\"@class\":");
    jvm_put_text(speller, name);
    put_byte(speller->out, '}');
    return true;
}

static bool put_utf8_string(struct speller *speller, struct known_object object)
{
    struct cursor in = extra_of(speller, object);
    json_put_text(speller->out, take_blob(&in));
    return cursor_is_done(&in);
}

static bool put_uuid_object(struct speller *speller, struct known_object object)
{
    int64_t high;
    int64_t low;
    if (!java_get_integer(speller->graph, object.ref, "mostSigBits", &high) ||
        !java_get_integer(speller->graph, object.ref, "leastSigBits", &low))
        return false;
    uint64_t words[] = {htobe64((uint64_t)high), htobe64((uint64_t)low)};
    put_byte(speller->out, '"');
    put_uuid(speller->out, (struct bytes){(const uint8_t *)words, sizeof words});
    put_byte(speller->out, '"');
    return true;
}

/* ---- Numbers ---- */

/* Inlined, its buffer would be part of each level of nesting. */
__attribute__((noinline)) static bool put_unscaled(struct speller *speller, java_ref integer,
                                                   int64_t scale)
{
    uint8_t positive[DECIMAL_MAX_BYTES];
    int64_t sign;
    struct bytes magnitude =
        java_bytes(speller->graph, java_get_ref(speller->graph, integer, "magnitude"));
    if (!java_get_integer(speller->graph, integer, "signum", &sign) || !magnitude.start ||
        magnitude.size >= sizeof positive)
        return false;
    positive[0] = 0;
    memcpy(positive + 1, magnitude.start, magnitude.size);
    speller->steps += magnitude.size * magnitude.size / 64;
    if (sign < 0)
        put_byte(speller->out, '-');
    return put_big_scaled(speller->out, (struct bytes){positive, magnitude.size + 1},
                          (int32_t)scale, DECIMAL_PLAIN);
}

static bool put_big_integer(struct speller *speller, struct known_object object)
{
    return put_unscaled(speller, object.ref, 0);
}

static bool put_big_decimal(struct speller *speller, struct known_object object)
{
    int64_t scale;
    return java_get_integer(speller->graph, object.ref, "scale", &scale) &&
           put_unscaled(speller, java_get_ref(speller->graph, object.ref, "intVal"), scale);
}

static bool put_scala_big_int(struct speller *speller, struct known_object object)
{
    java_ref of_scala_2_12 = java_get_ref(speller->graph, object.ref, "bigInteger");
    return of_scala_2_12 ? put_unscaled(speller, of_scala_2_12, 0)
                         : put_either_field(speller, object);
}

static bool put_spark_decimal(struct speller *speller, struct known_object object)
{
    int64_t unscaled;
    int64_t scale;
    if (java_get_ref(speller->graph, object.ref, object.known->field))
        return put_field(speller, object);
    if (!java_get_integer(speller->graph, object.ref, "longVal", &unscaled) ||
        !java_get_integer(speller->graph, object.ref, "_scale", &scale))
        return false;
    put_scaled(speller->out, unscaled, (int32_t)scale, DECIMAL_PLAIN);
    return true;
}

/* ---- java.util.Date, and java.sql's classes below it ---- */

static bool put_old_date(struct speller *speller, struct known_object object)
{
    struct cursor in = extra_of(speller, object);
    int64_t millis = take_i64(&in);
    int64_t nanos;
    bool is_valid = cursor_is_done(&in);
    put_byte(speller->out, '"');
    if (java_is_a(speller->graph, object.ref, "java.sql.Date"))
        java_put_jdbc_date(speller->out, millis);
    else if (java_is_a(speller->graph, object.ref, "java.sql.Time"))
        java_put_jdbc_time(speller->out, millis);
    else if (java_get_integer(speller->graph, object.ref, "nanos", &nanos))
        is_valid &= java_put_jdbc_timestamp(speller->out, millis, nanos);
    else
        java_put_date(speller->out, millis);
    put_byte(speller->out, '"');
    return is_valid;
}

/* ---- java.time, whose classes all write a java.time.Ser: a byte for the class, and its value ----
 */

enum time_class {
    TIME_DURATION = 1,
    TIME_INSTANT,
    TIME_LOCAL_DATE,
    TIME_LOCAL_TIME,
    TIME_LOCAL_DATE_TIME,
    TIME_ZONED_DATE_TIME,
    TIME_ZONE_REGION,
    TIME_ZONE_OFFSET,
    TIME_OFFSET_TIME,
    TIME_OFFSET_DATE_TIME,
    TIME_YEAR,
    TIME_YEAR_MONTH,
    TIME_MONTH_DAY,
    TIME_PERIOD
};

static bool put_local_date(struct builder *out, struct cursor *in)
{
    struct date date = {.year = take_i32(in)};
    date.month = take_u8(in);
    date.day = take_u8(in);
    return java_put_local_date(out, date);
}

/* Where all after it is zero, a number is inverted and ends the time. */
static bool put_local_time(struct builder *out, struct cursor *in)
{
    unsigned parts[3] = {0};
    bool has_ended = false;
    for (size_t i = 0; i < 3 && !has_ended; i++) {
        uint8_t part = take_u8(in);
        has_ended = part >= 0x80;
        parts[i] = has_ended ? part ^ 0xffU : part;
    }
    return java_put_local_time(out, (struct local_time){parts[0], parts[1], parts[2],
                                                        has_ended ? 0 : (uint32_t)take_i32(in)});
}

static bool put_local_date_time(struct builder *out, struct cursor *in)
{
    bool is_valid = put_local_date(out, in);
    put_byte(out, 'T');
    return is_valid && put_local_time(out, in);
}

/* In quarters of an hour, or else 127 and then in seconds. */
static bool put_offset(struct builder *out, struct cursor *in)
{
    int64_t quarters = as_signed(take_u8(in), 1);
    return java_put_offset(out, quarters == INT8_MAX ? take_i32(in) : quarters * 900);
}

static bool put_region(struct builder *out, struct cursor *in)
{
    struct bytes name = take_utf(in);
    for (size_t i = 0; i < name.size; i++)
        json_put_character(out, name.start[i]);
    return true;
}

static bool put_zone(struct builder *out, struct cursor *in)
{
    uint8_t class = take_u8(in);
    if (class != TIME_ZONE_REGION) {
        size_t start = out->size;
        bool is_valid = class == TIME_ZONE_OFFSET && put_offset(out, in);
        out->size = start; /* It only repeats the offset. */
        return is_valid;
    }
    put_byte(out, '[');
    put_region(out, in);
    put_byte(out, ']');
    return true;
}

static bool put_year_month(struct builder *out, struct cursor *in)
{
    struct date date = {.year = take_i32(in), .day = 1};
    date.month = take_u8(in);
    if (!java_put_local_date(out, date) || out->has_failed)
        return false;
    out->size -= strlen("-01");
    return true;
}

static bool put_period(struct builder *out, struct cursor *in)
{
    put_byte(out, 'P');
    size_t start = out->size;
    for (const char *unit = "YMD"; *unit; unit++) {
        int32_t amount = take_i32(in);
        if (amount != 0 || (*unit == 'D' && out->size == start)) {
            put_decimal(out, amount);
            put_byte(out, (unsigned)*unit);
        }
    }
    return true;
}

static bool put_seconds(struct builder *out, struct cursor *in,
                        bool (*put)(struct builder *, int64_t, int64_t))
{
    int64_t seconds = take_i64(in);
    return put(out, seconds, take_i32(in));
}

static bool put_time_text(struct builder *out, struct cursor *in)
{
    switch (take_u8(in)) {
    case TIME_DURATION:
        return put_seconds(out, in, java_put_duration);
    case TIME_INSTANT:
        return put_seconds(out, in, java_put_instant);
    case TIME_LOCAL_DATE:
        return put_local_date(out, in);
    case TIME_LOCAL_TIME:
        return put_local_time(out, in);
    case TIME_LOCAL_DATE_TIME:
        return put_local_date_time(out, in);
    case TIME_ZONED_DATE_TIME:
        return put_local_date_time(out, in) && put_offset(out, in) && put_zone(out, in);
    case TIME_ZONE_REGION:
        return put_region(out, in);
    case TIME_ZONE_OFFSET:
        return put_offset(out, in);
    case TIME_OFFSET_TIME:
        return put_local_time(out, in) && put_offset(out, in);
    case TIME_OFFSET_DATE_TIME:
        return put_local_date_time(out, in) && put_offset(out, in);
    case TIME_YEAR:
        put_decimal(out, take_i32(in));
        return true;
    case TIME_YEAR_MONTH:
        return put_year_month(out, in);
    case TIME_PERIOD:
        return put_period(out, in);
    default:
        return false;
    }
}

static bool put_time(struct speller *speller, struct known_object object)
{
    struct cursor in = extra_of(speller, object);
    put_byte(speller->out, '"');
    bool is_valid = put_time_text(speller->out, &in);
    put_byte(speller->out, '"');
    return is_valid && cursor_is_done(&in);
}

static const struct known_class scalars[] = {
    {"scala.None$", .put = put_null},
    {"scala.runtime.ModuleSerializationProxy", .put = put_module},
    {"scala.math.BigDecimal", .put = put_field, .field = "bigDecimal"},
    {"scala.math.BigInt", .put = put_scala_big_int, .field = "_bigInteger", "_long"},
    {"scala.Enumeration$Val", .put = put_either_field, .field = "name", "i"},
    {"scala.Symbol", .put = put_field, .field = "name"},
    {"java.math.BigDecimal", .put = put_big_decimal},
    {"java.math.BigInteger", .put = put_big_integer},
    {"java.time.Ser", .put = put_time},
    {"java.util.Date", .put = put_old_date},
    {"java.util.UUID", .put = put_uuid_object},
    {"java.util.concurrent.atomic.AtomicInteger", .put = put_field, .field = "value"},
    {"java.util.concurrent.atomic.AtomicLong", .put = put_field, .field = "value"},
    {"org.apache.spark.api.java.Optional", .put = put_field, .field = "value"},
    {"org.apache.spark.sql.types.Decimal", .put = put_spark_decimal, .field = "decimalVal"},
    {"org.apache.spark.unsafe.types.UTF8String", .put = put_utf8_string},
};

const struct known_class *jvm_find_scalar(struct bytes name)
{
    return jvm_find_in(scalars, sizeof scalars / sizeof *scalars, name);
}
