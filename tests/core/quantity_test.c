#include "base/quantity.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <inttypes.h>

static void expect_size(const char *text, uint64_t expected)
{
    uint64_t bytes = 1;

    cr_expect_eq(quantity_parse_size(text, &bytes), 0, "'%s' is refused", text);
    cr_expect_eq(bytes, expected, "'%s' gives %" PRIu64, text, bytes);
}

static void expect_refusal(const char *text, int error)
{
    uint64_t bytes = 0;

    cr_expect_eq(quantity_parse_size(text, &bytes), error, "'%s'", text);
}

Test(quantity, sizes_as_people_type_them)
{
    const char *two_gib[] = {"2G",  "2g",   "2GiB",    "2gb",   "2 GB",       "2Gi",
                             "02G", "2.0G", " 2G\r\n", "2048m", "2147483648", "2147483648B"};

    for (size_t i = 0; i < sizeof two_gib / sizeof *two_gib; i++)
        expect_size(two_gib[i], UINT64_C(2) << 30);
    expect_size("0", 0);
    expect_size("4k", 4096);
    expect_size("1T", UINT64_C(1) << 40);
    expect_size("1pb", UINT64_C(1) << 50);
}

Test(quantity, fractions_are_exact_and_round_down)
{
    expect_size("1.5G", UINT64_C(3) << 29);
    expect_size(".5k", 512);
    expect_size("0.1k", 102);
    expect_size("7.99999999999999999999999E", INT64_MAX);
}

Test(quantity, what_is_no_size_is_refused)
{
    const char *texts[] = {"",     " ",   "G",   ".",   ".G",     "-1",   "1,5G", "1 2",
                           "0x10", "1e3", "1GG", "1iB", "1.2.3G", "512Q", "inf",  "1G x"};

    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        expect_refusal(texts[i], -EINVAL);
}

Test(quantity, a_small_size_needs_a_unit)
{
    const char *texts[] = {"1", "512", " 20\r\n", "20.", "65536", "1048575", "1.5", "4.096"};
    uint64_t count = 0;

    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        expect_refusal(texts[i], -EDOM);
    expect_size("512B", 512);
    expect_size("1048576", 1 << 20);
    cr_expect(quantity_parse_count("512", &count) == 0 && count == 512);
}

Test(quantity, the_limit_is_that_of_a_file_size)
{
    expect_size("9223372036854775807", INT64_MAX);
    expect_refusal("9223372036854775808", -ERANGE);
    expect_refusal("18446744073709551617", -ERANGE);
    expect_refusal("8E", -ERANGE);
    expect_refusal("17179869185G", -ERANGE);
}

Test(quantity, shares_as_people_type_them)
{
    const char *texts[] = {"2.5%", " 2.5 % ", "02.50%\r\n"};
    const char *wrong[] = {"", "%", "5", "-5%", "5%%", "5,5%", "1e1%", "5M%"};
    double percent = 0;

    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        cr_expect(quantity_parse_percent(texts[i], &percent) == 0 && percent == 2.5, "%s",
                  texts[i]);
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++)
        cr_expect_eq(quantity_parse_percent(wrong[i], &percent), -EINVAL, "%s", wrong[i]);
    cr_expect_eq(quantity_parse_percent("100%", &percent), 0);
    cr_expect_eq(quantity_parse_percent("100.01%", &percent), -ERANGE);
}

Test(quantity, durations_as_people_type_them)
{
    static const struct {
        const char *text;
        uint64_t seconds;
    } cases[] = {
        {"0", 0},       {"0.0", 0},     {"90s", 90},     {"30m", 1800},    {"30min", 1800},
        {"1H", 3600},   {"1.5h", 5400}, {"1h30m", 5400}, {"1h 30m", 5400}, {" 2 days\n", 172800},
        {"1w", 604800}, {"500ms", 1},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        uint64_t seconds = UINT64_MAX;
        cr_assert_eq(quantity_parse_duration(cases[i].text, &seconds), 0, "%s", cases[i].text);
        cr_assert_eq(seconds, cases[i].seconds, "%s", cases[i].text);
    }
}

Test(quantity, a_duration_needs_a_unit)
{
    static const char *const texts[] = {"7", " 7\r\n", "86400", "0.5", "0.0001", "1h30"};
    uint64_t seconds;
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        cr_expect_eq(quantity_parse_duration(texts[i], &seconds), -EDOM, "%s", texts[i]);
}

Test(quantity, what_is_no_duration)
{
    static const char *const texts[] = {"", "h", "-1h", "1 2", "1,5h", "1month", "1:30"};
    uint64_t seconds;
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        cr_assert_eq(quantity_parse_duration(texts[i], &seconds), -EINVAL, "%s", texts[i]);
    cr_assert_eq(quantity_parse_duration("99999999999999999w", &seconds), -ERANGE);
}
