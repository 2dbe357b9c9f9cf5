/* libbsd's expand_number takes neither 1.5G nor 2GiB, and strtod rounds and follows the locale. */
#include "base/quantity.h"

#include <bsd/libutil.h>
#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"
#define SPACES " \t\r\n"

/* The digits on each side of a decimal point. */
struct decimal {
    const char *whole;
    size_t whole_length;
    const char *fraction;
    size_t fraction_length;
};

/* Returns what follows the number. */
static const char *scan_decimal(const char *text, struct decimal *number)
{
    number->whole = text;
    number->whole_length = strspn(text, DIGITS);
    text += number->whole_length;
    number->fraction = *text == '.' ? text + 1 : text;
    number->fraction_length = strspn(number->fraction, DIGITS);
    return number->fraction + number->fraction_length;
}

static bool is_zero(const struct decimal *number)
{
    return strspn(number->whole, "0") == number->whole_length &&
           strspn(number->fraction, "0") == number->fraction_length;
}

static bool skip_letter(const char **text, char lower_case)
{
    bool is_there = tolower((unsigned char)**text) == lower_case;

    *text += is_there;
    return is_there;
}

/* Returns what follows the unit, which may be absent. */
static const char *scan_size_unit(const char *text, uint64_t *unit)
{
    static const char prefixes[] = "kmgtpe";

    *unit = 1;
    for (unsigned i = 0; prefixes[i] && *unit == 1; i++)
        if (skip_letter(&text, prefixes[i]))
            *unit = UINT64_C(1) << (10 * (i + 1));
    if (*unit > 1)
        skip_letter(&text, 'i');
    skip_letter(&text, 'b');
    return text;
}

/* Multiplies exactly and rounds down. With `unit` at most 2^60, ten of them fit in 64 bits. */
static int scale(const struct decimal *number, uint64_t unit, uint64_t *product)
{
    uint64_t whole = 0;
    uint64_t fraction = 0;

    for (size_t i = 0; i < number->whole_length; i++) {
        if (whole > INT64_MAX / 10)
            return -ERANGE;
        whole = (whole * 10) + (uint64_t)(number->whole[i] - '0');
    }
    for (size_t i = number->fraction_length; i > 0; i--)
        fraction = (((uint64_t)(number->fraction[i - 1] - '0') * unit) + fraction) / 10;
    if (whole > (INT64_MAX - fraction) / unit)
        return -ERANGE;
    *product = (whole * unit) + fraction;
    return 0;
}

int quantity_parse_count(const char *text, uint64_t *count)
{
    struct decimal number;
    uint64_t unit = 0;

    text = scan_decimal(text + strspn(text, SPACES), &number);
    text = scan_size_unit(text + strspn(text, SPACES), &unit);
    if (text[strspn(text, SPACES)] || number.whole_length + number.fraction_length == 0)
        return -EINVAL;
    /* "1.5" has lost its unit, and "4.096" may mean four thousand. */
    if (unit == 1 && number.fraction_length > 0)
        return -EDOM;
    return scale(&number, unit, count);
}

static bool is_bare_number(const char *text)
{
    return text[strspn(text, DIGITS "." SPACES)] == '\0';
}

int quantity_parse_size(const char *text, uint64_t *bytes)
{
    const uint64_t least_without_unit = UINT64_C(1) << 20;
    uint64_t count = 0;
    int error = quantity_parse_count(text, &count);

    if (error < 0)
        return error;
    if (count > 0 && count < least_without_unit && is_bare_number(text))
        return -EDOM;
    *bytes = count;
    return 0;
}

int quantity_parse_percent(const char *text, double *percent)
{
    const uint64_t parts_in_one = 1000000;
    struct decimal number;
    uint64_t parts = 0;

    text = scan_decimal(text + strspn(text, SPACES), &number);
    text += strspn(text, SPACES);
    if (!skip_letter(&text, '%') || text[strspn(text, SPACES)] ||
        number.whole_length + number.fraction_length == 0)
        return -EINVAL;
    if (scale(&number, parts_in_one, &parts) < 0 || parts > 100 * parts_in_one)
        return -ERANGE;
    *percent = (double)parts / (double)parts_in_one;
    return 0;
}

static bool is_word(const char *text, size_t length, const char *word)
{
    return strlen(word) == length && strncasecmp(word, text, length) == 0;
}

/* Returns what follows the unit. `*milliseconds` is zero if it is none that we know. */
static const char *scan_time_unit(const char *text, uint64_t *milliseconds)
{
    static const struct {
        const char *spellings[5];
        uint64_t milliseconds;
    } units[] = {
        {{"ms", "msec", "millis", "millisecond", "milliseconds"}, 1},
        {{"s", "sec", "secs", "second", "seconds"}, 1000},
        {{"m", "min", "mins", "minute", "minutes"}, 60000},
        {{"h", "hr", "hrs", "hour", "hours"}, 3600000},
        {{"d", "day", "days"}, 86400000},
        {{"w", "week", "weeks"}, 604800000},
    };
    size_t length = 0;

    while (isalpha((unsigned char)text[length]))
        length++;
    *milliseconds = 0;
    for (size_t unit = 0; unit < sizeof units / sizeof *units; unit++)
        for (size_t i = 0; i < 5 && units[unit].spellings[i]; i++)
            if (is_word(text, length, units[unit].spellings[i]))
                *milliseconds = units[unit].milliseconds;
    return text + length;
}

int quantity_parse_milliseconds(const char *text, uint64_t *milliseconds)
{
    uint64_t total = 0;

    text += strspn(text, SPACES);
    do {
        struct decimal number;
        uint64_t unit = 1000;
        uint64_t part = 0;

        text = scan_decimal(text, &number);
        text += strspn(text, SPACES);
        bool has_unit = *text != '\0';
        if (has_unit)
            text = scan_time_unit(text, &unit);
        if (unit == 0 || number.whole_length + number.fraction_length == 0)
            return -EINVAL;
        if (!has_unit && !is_zero(&number))
            return -EDOM;
        if (scale(&number, unit, &part) < 0 || part > INT64_MAX - total)
            return -ERANGE;
        total += part;
        text += strspn(text, SPACES);
    } while (*text);
    *milliseconds = total;
    return 0;
}

int quantity_parse_duration(const char *text, uint64_t *seconds)
{
    uint64_t milliseconds = 0;
    int error = quantity_parse_milliseconds(text, &milliseconds);

    if (error == 0)
        *seconds = (milliseconds + 999) / 1000;
    return error;
}

int quantity_parse_truth(const char *text, size_t length, bool *truth)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};

    /* strchr finds a terminator too, which some programs count in the length. */
    while (length > 0 && strchr(SPACES, text[length - 1]))
        length--;
    for (; length > 0 && isspace((unsigned char)*text); length--)
        text++;
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        if (is_word(text, length, words[i])) {
            *truth = i % 2 == 1;
            return 0;
        }
    }
    return -EINVAL;
}

struct size_text size_text(uint64_t bytes)
{
    struct size_text size;
    /* humanize_number picks the smallest unit that fits, so the buffer sets the precision. */
    humanize_number(size.text, sizeof size.text, bytes > INT64_MAX ? INT64_MAX : (int64_t)bytes, "",
                    HN_AUTOSCALE, HN_B | HN_NOSPACE | HN_DECIMAL);
    return size;
}
