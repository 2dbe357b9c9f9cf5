#include "spark/sql/zone.h"

#include "base/calendar.h"
#include "base/file_io.h"
#include "base/installed.h"
#include "spark/sql/scan.h"
#include "spark/sql/spelling.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_FILE_BYTES = 16384,
    MOST_NAME_BYTES = 64,
    HOUR = 3600,
    CYCLE_YEARS = 400, /* after which dates fall on the same days of the week again */
    TYPE_BYTES = 6,
};

#define CYCLE_SECONDS (INT64_C(146097) * SECONDS_PER_DAY)
#define FAR_FUTURE (INT64_C(1) << 40)

struct transition {
    int64_t instant;
    int32_t offset;
};

struct zone {
    const struct transition *transitions; /* in order; the first is at INT64_MIN */
    size_t count;
    int64_t cycle_end; /* from here on, the last cycle repeats */
};

static void add_transition(struct builder *all, int64_t instant, int32_t offset)
{
    put_bytes(all, &(struct transition){instant, offset}, sizeof(struct transition));
}

/* "[+-]h[:mm[:ss]]". */
static int32_t take_duration(struct cursor *in)
{
    int sign = scan_sign(in);
    int64_t seconds = scan_digits(in, 1, 3) * HOUR;
    for (int unit = 60; unit > 0 && scan_byte(in, ':'); unit /= 60)
        seconds += scan_digits(in, 2, 2) * unit;
    return (int32_t)(sign * seconds);
}

bool zone_parse_offset(struct bytes text, int32_t *offset)
{
    struct cursor in = cursor_over(text);
    *offset = 0;
    if (scan_byte(&in, 'Z'))
        return cursor_is_done(&in);
    int sign = scan_sign(&in);
    if (in.rest.size == text.size)
        return false;
    int64_t minutes = scan_digits(&in, 1, 2) * 60;
    if (scan_byte(&in, ':') || in.rest.size > 0)
        minutes += scan_digits(&in, 2, 2);
    *offset = (int32_t)(sign * minutes * 60);
    return cursor_is_done(&in);
}

/* ---- The rule for the years after a file's last transition: "CET-1CEST,M3.5.0,M10.5.0/3" ---- */

struct change {
    unsigned month, week, weekday; /* week 5 is the last, and Sunday is 0 */
    int32_t second;
};

static bool skip_abbreviation(struct cursor *in)
{
    size_t size = in->rest.size;
    if (scan_byte(in, '<'))
        return skip_to(in, bytes_of(">")) && scan_byte(in, '>');
    while (isalpha(scan_peek(in)))
        take_u8(in);
    return in->rest.size < size;
}

static unsigned take_after(struct cursor *in, uint8_t mark)
{
    scan_expect(in, mark);
    return (unsigned)scan_digits(in, 1, 2);
}

static struct change take_change(struct cursor *in)
{
    struct change change;
    scan_expect(in, ',');
    change.month = take_after(in, 'M');
    change.week = take_after(in, '.');
    change.weekday = take_after(in, '.');
    change.second = scan_byte(in, '/') ? take_duration(in) : 2 * HOUR;
    if (change.month < 1 || change.month > 12 || change.week < 1 || change.week > 5)
        cursor_fail(in);
    return change;
}

static int64_t local_time_of(struct change change, int64_t year)
{
    int64_t first = days_of_date((struct date){year, change.month, 1});
    int64_t day = first + floor_mod(change.weekday - (first + 4), 7) + 7L * (change.week - 1);
    if (date_of_days(day).month != change.month)
        day -= 7;
    return day * SECONDS_PER_DAY + change.second;
}

/* Adds a whole cycle of transitions after `last`, if the clocks still change. */
static void follow_rule(struct cursor *in, int64_t last, struct builder *all, struct zone *zone)
{
    if (!skip_abbreviation(in))
        return;
    int32_t offsets[2] = {-take_duration(in)}; /* in winter and in summer */
    if (!skip_abbreviation(in))
        return;
    offsets[1] = scan_peek(in) == ',' ? offsets[0] + HOUR : -take_duration(in);
    struct change ends[2]; /* of winter and of summer */
    ends[0] = take_change(in);
    ends[1] = take_change(in);
    int64_t first_year = date_of_days(last / SECONDS_PER_DAY).year;
    for (int64_t year = first_year; !in->has_failed && year <= first_year + CYCLE_YEARS + 1; year++)
        for (int i = 0, season = ends[1].month < ends[0].month; i < 2; i++, season = !season) {
            int64_t instant = local_time_of(ends[season], year) - offsets[season];
            if (instant > last)
                add_transition(all, instant, offsets[!season]);
        }
    zone->cycle_end = last + CYCLE_SECONDS;
}

/* ---- The file ---- */

struct table {
    struct bytes instants, indexes, types;
};

/* A file has its table twice: with times of 4 bytes, and then with times of 8. */
static struct table take_table(struct cursor *in, uint64_t width)
{
    if (!bytes_start_with(take_bytes(in, 20), bytes_of("TZif")))
        cursor_fail(in);
    uint64_t flags = take_unsigned(in, 4);
    flags += take_unsigned(in, 4);
    uint64_t leap_seconds = take_unsigned(in, 4);
    uint64_t transitions = take_unsigned(in, 4);
    uint64_t types = take_unsigned(in, 4);
    uint64_t letters = take_unsigned(in, 4);
    struct table table;
    table.instants = take_bytes(in, transitions * width);
    table.indexes = take_bytes(in, transitions);
    table.types = take_bytes(in, types * TYPE_BYTES);
    take_bytes(in, letters + leap_seconds * (width + 4) + flags);
    return table;
}

static int32_t offset_of_type(const struct table *table, uint64_t index)
{
    struct cursor in = cursor_over(table->types);
    take_bytes(&in, index * TYPE_BYTES);
    return take_i32(&in);
}

static bool parse_file(struct bytes file, struct builder *all, struct zone *zone)
{
    struct cursor in = cursor_over(file);
    take_table(&in, 4);
    struct table table = take_table(&in, 8);
    struct cursor instants = cursor_over(table.instants);
    int64_t last = 0;
    add_transition(all, INT64_MIN, offset_of_type(&table, 0));
    for (size_t i = 0; !in.has_failed && i < table.indexes.size; i++) {
        last = take_i64(&instants);
        add_transition(all, last, offset_of_type(&table, table.indexes.start[i]));
    }
    scan_expect(&in, '\n');
    if (last > -FAR_FUTURE && last < FAR_FUTURE)
        follow_rule(&in, last, all, zone);
    return !in.has_failed;
}

static int open_in(const char *folder, const char *below, struct bytes name)
{
    char path[PATH_MAX];
    int length =
        snprintf(path, sizeof path, "%s%s/%.*s", folder, below, (int)name.size, name.start);
    return length < PATH_MAX ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

/* The host's zones are kept up to date, but may lack Java's older names, such as US/Pacific. */
static int open_zone(struct bytes name)
{
    const char *chosen = getenv("TZDIR");
    int fd = chosen && chosen[0] ? open_in(chosen, "", name) : -1;
    if (fd < 0)
        fd = open_in("/usr", "/share/zoneinfo", name);
    return fd < 0 ? open_in(installed_prefix(), "/share/zoneinfo", name) : fd;
}

/* The name comes from a log, and must not lead out of the folder. */
static bool read_file(struct bytes name, struct builder *all, struct zone *zone)
{
    if (name.size == 0 || name.size > MOST_NAME_BYTES || memchr(name.start, '.', name.size))
        return false;
    int fd = open_zone(name);
    if (fd < 0)
        return false;
    uint8_t file[MOST_FILE_BYTES];
    ssize_t size = read_fully(fd, file, sizeof file);
    close(fd);
    return size > 0 && parse_file((struct bytes){file, (size_t)size}, all, zone);
}

/* These need no file, which a small container lacks. In Java, "GMT+8" is ahead of UTC. */
static bool read_fixed(struct bytes name, struct builder *all)
{
    int32_t offset = 0;
    if (bytes_start_with(name, bytes_of("UTC")) || bytes_start_with(name, bytes_of("GMT")))
        name = name.size > 3 ? (struct bytes){name.start + 3, name.size - 3} : bytes_of("Z");
    if (!bytes_equal(name, bytes_of("Etc/UTC")) && !zone_parse_offset(name, &offset))
        return false;
    add_transition(all, INT64_MIN, offset);
    return true;
}

const struct zone *zone_load(struct bytes name, struct arena *arena)
{
    struct builder all = {.start = NULL};
    struct zone zone = {.cycle_end = INT64_MAX};
    if ((read_fixed(name, &all) || read_file(name, &all, &zone)) && !all.has_failed)
        zone.transitions = (const void *)arena_copy(arena, all.start, all.size);
    zone.count = all.size / sizeof *zone.transitions;
    arena->has_failed |= all.has_failed;
    builder_free(&all);
    return zone.transitions ? (const void *)arena_copy(arena, &zone, sizeof zone) : NULL;
}

int32_t zone_offset_at(const struct zone *zone, int64_t instant)
{
    if (instant >= zone->cycle_end)
        instant = zone->cycle_end - CYCLE_SECONDS + (instant - zone->cycle_end) % CYCLE_SECONDS;
    const struct transition *first = zone->transitions;
    for (size_t count = zone->count; count > 1; count -= count / 2)
        first += first[count / 2].instant <= instant ? count / 2 : 0;
    return first->offset;
}

static int32_t offset_of_local(const struct zone *zone, int64_t local)
{
    int32_t before = zone_offset_at(zone, local - SECONDS_PER_DAY);
    if (zone_offset_at(zone, local - before) == before)
        return before;
    int32_t after = zone_offset_at(zone, local + SECONDS_PER_DAY);
    return zone_offset_at(zone, local - after) == after ? after : before;
}

/* A column of another type may hold any bits, so this wraps. */
static int64_t shifted(int64_t micros, int64_t seconds)
{
    return (int64_t)((uint64_t)micros + (uint64_t)seconds * MICROS_PER_SECOND);
}

int64_t zone_to_local(const struct zone *zone, int64_t instant)
{
    return shifted(instant, zone_offset_at(zone, floor_div(instant, MICROS_PER_SECOND)));
}

int64_t zone_to_instant(const struct zone *zone, int64_t local)
{
    return shifted(local, -(int64_t)offset_of_local(zone, floor_div(local, MICROS_PER_SECOND)));
}
