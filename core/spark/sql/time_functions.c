/* Functions of dates, which count days since 1970, and of timestamps, which count microseconds. */
#include "base/calendar.h"
#include "spark/sql/function.h"

#include <strings.h>
#include <sys/param.h>

enum part {
    YEAR,
    QUARTER,
    MONTH,
    WEEK,
    DAY,
    HOUR,
    MINUTE,
    SECOND,
    DAY_OF_YEAR,
    DAY_FROM_SUNDAY,
    DAY_FROM_MONDAY,
};

static const int64_t micros_in[] = {[HOUR] = 3600 * MICROS_PER_SECOND,
                                    [MINUTE] = 60 * MICROS_PER_SECOND,
                                    [SECOND] = MICROS_PER_SECOND};

/* The first day of the year, quarter, month or week. 1970 began on a Thursday. */
static int64_t first_day(int64_t days, enum part part)
{
    if (part >= WEEK)
        return part == WEEK ? days - floor_mod(days + 3, 7) : days;
    struct date date = date_of_days(days);
    unsigned months = part == YEAR ? 12 : part == QUARTER ? 3 : 1;
    return days_of_date((struct date){date.year, date.month - (date.month - 1) % months, 1});
}

static bool part_of_date(const struct call *call)
{
    int64_t days = integer_at(call, 0);
    int64_t thursday = first_day(days, WEEK) + 3; /* its year is the week's */
    switch (call->node->variant) {
    case YEAR:
        return give_integer(call, date_of_days(days).year);
    case QUARTER:
        return give_integer(call, (date_of_days(days).month + 2) / 3);
    case MONTH:
        return give_integer(call, date_of_days(days).month);
    case WEEK:
        return give_integer(call, (thursday - first_day(thursday, YEAR)) / 7 + 1);
    case DAY:
        return give_integer(call, date_of_days(days).day);
    case DAY_OF_YEAR:
        return give_integer(call, days - first_day(days, YEAR) + 1);
    case DAY_FROM_SUNDAY:
        return give_integer(call, floor_mod(days + 4, 7) + 1);
    default:
        return give_integer(call, floor_mod(days + 3, 7));
    }
}

static bool part_of_time(const struct call *call)
{
    int64_t micros = floor_mod(local_at(call, 0), MICROS_PER_DAY);
    return give_integer(call, micros / micros_in[call->node->variant] % 60);
}

/* The variant is the sign of the second argument. */
static bool add_days(const struct call *call)
{
    return give_integer(call, (int64_t)(call->arguments[0].word +
                                        (uint64_t)call->node->variant * call->arguments[1].word));
}

static int64_t last_of_month(int64_t days)
{
    return first_day(first_day(days, MONTH) + 31, MONTH) - 1;
}

static bool last_day(const struct call *call)
{
    return give_integer(call, last_of_month(integer_at(call, 0)));
}

/* A day that the new month lacks becomes its last. */
static bool add_months(const struct call *call)
{
    struct date date = date_of_days(integer_at(call, 0));
    int64_t months = date.year * 12 + date.month - 1 + integer_at(call, 1);
    int64_t first =
        days_of_date((struct date){floor_div(months, 12), (unsigned)floor_mod(months, 12) + 1, 1});
    return give_integer(call, MIN(first + date.day - 1, last_of_month(first)));
}

/* The variant comes as the index of the unit's argument, and becomes the unit. */
static bool prepare_truncation(struct sql_program *node, struct arena *arena)
{
    static const struct {
        const char *name;
        enum part part;
    } units[] = {{"year", YEAR},    {"yyyy", YEAR}, {"yy", YEAR},   {"quarter", QUARTER},
                 {"month", MONTH},  {"mon", MONTH}, {"mm", MONTH},  {"week", WEEK},
                 {"day", DAY},      {"dd", DAY},    {"hour", HOUR}, {"minute", MINUTE},
                 {"second", SECOND}};
    (void)arena;
    struct bytes name = node->arguments[node->variant].constant.bytes;
    for (size_t i = 0; i < sizeof units / sizeof *units; i++)
        if (strlen(units[i].name) == name.size &&
            strncasecmp(units[i].name, (const char *)name.start, name.size) == 0) {
            node->variant = (int)units[i].part;
            return true;
        }
    return false;
}

static bool truncate_date(const struct call *call)
{
    enum part part = call->node->variant;
    return part > WEEK ? give_null(call) : give_integer(call, first_day(integer_at(call, 0), part));
}

static bool truncate_time(const struct call *call)
{
    enum part part = call->node->variant;
    int64_t local = local_at(call, 1);
    if (part > DAY)
        return give_integer(
            call, (int64_t)(call->arguments[1].word - (uint64_t)floor_mod(local, micros_in[part])));
    uint64_t day = (uint64_t)first_day(floor_div(local, MICROS_PER_DAY), part);
    return give_local(call, (int64_t)(day * MICROS_PER_DAY));
}

/* For both, the variant is the number of microseconds in the unit. */
static bool from_count(const struct call *call)
{
    return give_integer(call, (int64_t)(call->arguments[0].word * (uint64_t)call->node->variant));
}

static bool to_count(const struct call *call)
{
    return give_integer(call, floor_div(integer_at(call, 0), call->node->variant));
}

static bool give_formatted(const struct call *call, int64_t local)
{
    size_t start = call->room->size;
    return put_by_pattern(call->room, text_at(call, 1), local) && give_built(call, start);
}

static bool format_time(const struct call *call)
{
    return give_formatted(call, local_at(call, 0));
}

static bool format_seconds(const struct call *call)
{
    return give_formatted(call, zone_to_local(call->node->zone, (int64_t)(call->arguments[0].word *
                                                                          MICROS_PER_SECOND)));
}

/* The variant is the number of microseconds in the result's unit. */
static bool parse_time(const struct call *call)
{
    int64_t local;
    bool is_valid;
    if (!parse_by_pattern(text_at(call, 0), text_at(call, 1), &local, &is_valid))
        return false;
    return is_valid ? give_integer(call, floor_div(zone_to_instant(call->node->zone, local),
                                                   call->node->variant))
                    : give_null(call);
}

static bool prepare_zone(struct sql_program *node, struct arena *arena)
{
    node->zone = zone_load(node->arguments[1].constant.bytes, arena);
    return node->zone != NULL;
}

static bool from_utc(const struct call *call)
{
    return give_integer(call, zone_to_local(call->node->zone, integer_at(call, 0)));
}

static bool to_utc(const struct call *call)
{
    return give_local(call, integer_at(call, 0));
}

const struct function time_functions[] = {
    {"year", "d", 'i', part_of_date, .variant = YEAR},
    {"quarter", "d", 'i', part_of_date, .variant = QUARTER},
    {"month", "d", 'i', part_of_date, .variant = MONTH},
    {"weekofyear", "d", 'i', part_of_date, .variant = WEEK},
    {"day", "d", 'i', part_of_date, .variant = DAY},
    {"dayofmonth", "d", 'i', part_of_date, .variant = DAY},
    {"dayofyear", "d", 'i', part_of_date, .variant = DAY_OF_YEAR},
    {"dayofweek", "d", 'i', part_of_date, .variant = DAY_FROM_SUNDAY},
    {"weekday", "d", 'i', part_of_date, .variant = DAY_FROM_MONDAY},
    {"hour", "t.", 'i', part_of_time, .variant = HOUR},
    {"minute", "t.", 'i', part_of_time, .variant = MINUTE},
    {"second", "t.", 'i', part_of_time, .variant = SECOND},
    {"date_add", "dl", 'd', add_days, .variant = 1},
    {"date_sub", "dl", 'd', add_days, .variant = -1},
    {"datediff", "dd", 'i', add_days, .variant = -1},
    {"date_diff", "dd", 'i', add_days, .variant = -1},
    {"add_months", "di", 'd', .apply = add_months},
    {"last_day", "d", 'd', .apply = last_day},
    {"trunc", "ds", 'd', truncate_date, 1, .prepare = prepare_truncation},
    {"date_trunc", "st.", 't', truncate_time, 0, .prepare = prepare_truncation},
    {"timestamp_seconds", "l", 't', from_count, .variant = MICROS_PER_SECOND},
    {"timestamp_millis", "l", 't', from_count, .variant = 1000},
    {"timestamp_micros", "l", 't', from_count, .variant = 1},
    {"unix_seconds", "t", 'l', to_count, .variant = MICROS_PER_SECOND},
    {"unix_millis", "t", 'l', to_count, .variant = 1000},
    {"unix_timestamp", "ts.", 'l', to_count, .variant = MICROS_PER_SECOND},
    {"unix_timestamp", "ss.", 'l', parse_time, .variant = MICROS_PER_SECOND},
    {"gettimestamp", "ss.", 't', parse_time, .variant = 1},
    {"date_format", "ts.", 's', .apply = format_time},
    {"from_unixtime", "ls.", 's', .apply = format_seconds},
    {"from_utc_timestamp", "ts", 't', from_utc, .prepare = prepare_zone},
    {"to_utc_timestamp", "ts", 't', to_utc, .prepare = prepare_zone},
    {.name = NULL},
};
