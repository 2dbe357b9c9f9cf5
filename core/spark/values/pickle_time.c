/*
 * Dates and times as isoformat() spells them, and a timedelta as an ISO 8601 duration.
 *
 *     date      year (2) | month | day
 *     time      hour | minute | second | microseconds (3)
 *     datetime  a date and a time
 *
 * Numbers are big-endian. The top bit of a time's hour, or of a datetime's month, is `fold`: of two
 * moments at which the clocks showed this, it is the later.
 */
#include "base/cursor.h"
#include "java/time.h"
#include "spark/sql/spelling.h"
#include "spark/values/pickle_writer.h"

enum {
    DATE_SIZE = 4,
    TIME_SIZE = 6,
    FOLD = 0x80,
    NANOS_PER_MICRO = 1000,
    MAX_DELTA_DAYS = 999999999
};

#define MICROS_PER_DAY (SECONDS_PER_DAY * MICROS_PER_SECOND)

static void put_clock(struct builder *out, int64_t micros)
{
    uint32_t fraction = (uint32_t)(micros % MICROS_PER_SECOND);
    put_time_of_day(out, (uint32_t)(micros / MICROS_PER_SECOND));
    put_fraction(out, fraction * NANOS_PER_MICRO, fraction > 0 ? 6 : 0);
}

static bool put_packed_date(struct builder *out, const uint8_t *bytes)
{
    struct date date = {bytes[0] << 8 | bytes[1], bytes[2] & ~FOLD, bytes[3]};
    return java_put_local_date(out, date);
}

static bool put_packed_time(struct builder *out, const uint8_t *bytes)
{
    int64_t hour = bytes[0] & ~FOLD;
    int64_t micros = bytes[3] << 16 | bytes[4] << 8 | bytes[5];
    if (hour >= 24 || bytes[1] >= 60 || bytes[2] >= 60 || micros >= MICROS_PER_SECOND)
        return false;
    put_clock(out, (((hour * 3600) + (bytes[1] * 60L) + bytes[2]) * MICROS_PER_SECOND) + micros);
    return true;
}

/* A timedelta's arguments are days, and then seconds and microseconds that are not negative. */
static bool read_delta(struct py_value arguments, int64_t *seconds, int64_t *micros)
{
    if (!PY_IS_TUPLE_OF(arguments, PY_INT, PY_INT, PY_INT))
        return false;
    int64_t days = arguments.items[0].number;
    int64_t second = arguments.items[1].number;
    *micros = arguments.items[2].number;
    if (days < -MAX_DELTA_DAYS || days > MAX_DELTA_DAYS || second < 0 ||
        second >= SECONDS_PER_DAY || *micros < 0 || *micros >= MICROS_PER_SECOND)
        return false;
    *seconds = (days * SECONDS_PER_DAY) + second;
    return true;
}

static bool put_delta(struct builder *out, int64_t seconds, int64_t micros)
{
    put_byte(out, '"');
    bool is_valid = java_put_duration(out, seconds, micros * NANOS_PER_MICRO);
    put_byte(out, '"');
    return is_valid;
}

/* In microseconds, if the pickle has it. pytz stores the one that holds at this time. */
static bool read_offset(struct py_value zone, enum py_meaning owner, int64_t *offset)
{
    enum py_meaning meaning = py_meaning_of(zone);
    if (meaning == PY_UNKNOWN)
        return false;
    struct py_value first = py_item(zone.call->arguments, 0);
    struct py_value second = py_item(zone.call->arguments, 1);
    int64_t seconds = 0;
    int64_t micros = 0;
    if (meaning == PY_PYTZ_ZONE && owner == PY_DATETIME && second.kind == PY_INT)
        seconds = second.number;
    else if (meaning != PY_PYTZ_UTC &&
             (meaning != PY_TIMEZONE || py_meaning_of(first) != PY_TIMEDELTA ||
              !read_delta(first.call->arguments, &seconds, &micros)))
        return false;
    if (seconds <= -SECONDS_PER_DAY || seconds >= SECONDS_PER_DAY)
        return false;
    *offset = (seconds * MICROS_PER_SECOND) + micros;
    return true;
}

static void put_offset(struct builder *out, int64_t micros)
{
    put_byte(out, micros < 0 ? '-' : '+');
    put_clock(out, micros < 0 ? -micros : micros);
    if (micros % (60 * MICROS_PER_SECOND) == 0 && !out->has_failed)
        out->size -= strlen(":00");
}

/* Leaves the string open. */
static bool put_local(struct builder *out, enum py_meaning meaning, struct bytes packed)
{
    size_t date_size = meaning == PY_TIME ? 0 : DATE_SIZE;
    size_t time_size = meaning == PY_DATE ? 0 : TIME_SIZE;
    put_byte(out, '"');
    if (packed.size != date_size + time_size ||
        (date_size > 0 && !put_packed_date(out, packed.start)))
        return false;
    if (meaning == PY_DATETIME)
        put_byte(out, 'T');
    return time_size == 0 || put_packed_time(out, packed.start + date_size);
}

/* The offset of such a zone follows from rules that are not in the pickle. */
static bool put_with_zone(struct pickle_writer *writer, const struct py_name *class,
                          struct bytes packed, struct py_value zone)
{
    py_open_named(writer, "@class", class);
    put_string(writer->out, ",\"local\":");
    if (!put_local(writer->out, class->meaning, packed))
        return false;
    bool is_later = packed.start[class->meaning == PY_TIME ? 0 : 2] & FOLD;
    put_string(writer->out, is_later ? "\",\"fold\":1" : "\",\"fold\":0");
    bool has_key = py_meaning_of(zone) == PY_ZONEINFO && zone.call->arguments.size > 0;
    py_put_member(writer, "tzinfo", has_key ? zone.call->arguments.items[0] : zone);
    put_byte(writer->out, '}');
    return true;
}

bool py_put_temporal(struct pickle_writer *writer, const struct py_call *call)
{
    enum py_meaning meaning = call->callable.name->meaning;
    int64_t seconds;
    int64_t micros = 0;
    if (meaning == PY_TIMEDELTA)
        return read_delta(call->arguments, &seconds, &micros) &&
               put_delta(writer->out, seconds, micros);

    struct py_value packed = py_item(call->arguments, 0);
    struct py_value zone = py_item(call->arguments, 1);
    bool has_zone = zone.kind > PY_NONE;
    if (packed.kind != PY_BYTES)
        return false;
    if (has_zone && !read_offset(zone, meaning, &micros))
        return put_with_zone(writer, call->callable.name, py_bytes(packed), zone);
    if (!put_local(writer->out, meaning, py_bytes(packed)))
        return false;
    if (has_zone)
        put_offset(writer->out, micros);
    put_byte(writer->out, '"');
    return true;
}

bool py_put_stored_time(struct builder *out, int64_t number, enum sql_kind kind)
{
    if (kind == SQL_DAY_TIME)
        return put_delta(out, floor_div(number, MICROS_PER_SECOND),
                         floor_mod(number, MICROS_PER_SECOND));
    bool is_date = kind == SQL_DATE && number == (int32_t)number;
    bool is_time = kind == SQL_TIME && number >= 0 && number / NANOS_PER_MICRO < MICROS_PER_DAY;
    if (!is_date && !is_time && kind != SQL_TIMESTAMP && kind != SQL_TIMESTAMP_NTZ)
        return false;
    put_byte(out, '"');
    if (is_date) {
        put_date(out, number);
    } else if (is_time) {
        put_clock(out, number / NANOS_PER_MICRO);
    } else {
        put_date(out, floor_div(number, MICROS_PER_DAY));
        put_byte(out, 'T');
        put_clock(out, floor_mod(number, MICROS_PER_DAY));
    }
    put_byte(out, '"');
    return true;
}
